import { html, signal } from "../../../vendor/preact.js";
import { plural } from "../../format.js";
import { guidance } from "../../guidance.js";
import { finished } from "../../jobs.js";
import { openImage } from "../../route.js";
import { store } from "../../store.js";
import { start } from "../../training.js";
import { Section } from "../../ui/blocks.js";
import { Button } from "../../ui/controls.js";
import { JobProgress } from "../../ui/job-progress.js";
import { toast } from "../../ui/toasts.js";
import { activeTab } from "../tabs.js";

/** As in edgewise/reviewing/survey.py: among fewer images, none is ever called unusual. */
const FEWEST_TO_COMPARE = 4;

/** The model and the images of this tab's last run. */
const segmented = signal(/** @type {{modelId?: number, images: string} | null} */ (null));

const imageIds = () => String(store.images.value?.map(({ id }) => id));

/** The job waits for the full model, so it may use a later one than is on show. */
async function segmentAll() {
  const images = imageIds();
  const job = await finished(await start("segment"));
  if (!job) return;
  segmented.value = { modelId: job.result?.model_id, images };
  if (activeTab.peek() !== "Model")
    toast("All images are segmented. The Model tab lists any that look unusual.");
}

export function SegmentAll() {
  const job = store.status.value?.jobs.find(({ kind }) => kind === "segment");
  const names = new Map(store.images.value?.map(({ id, name }) => [id, name]));
  const unusual = guidance.value?.unusual.filter(({ image_id }) => names.has(image_id)) ?? [];
  const allUsual = names.size >= FEWEST_TO_COMPARE && !unusual.length;
  const done =
    !job && segmented.value?.modelId === store.modelId.value && segmented.value.images === imageIds();
  return html`<${Section} title="All images">
    ${
      job
        ? html`<${JobProgress} job=${job} label="Segmenting all images" />`
        : html`<${Button} icon="Play" onClick=${segmentAll}>Segment all images<//>`
    }
    ${done && html`<p>Segmented ${plural(names.size, "image")}. ${allUsual && "None looks unusual."}</p>`}
    ${
      unusual.length > 0 &&
      html`<p class="muted">These look unusual, and are worth a look:</p>
      <ul>${unusual.map(
        ({
          image_id: id,
          reason,
        }) => html`<li><button type="button" class="item" onClick=${() => openImage(id)}>
          <p class="truncate">${names.get(id)}</p><small>${reason}</small>
        </button></li>`,
      )}</ul>`
    }
  <//>`;
}
