import { html, signal } from "../../../vendor/preact.js";
import { plural } from "../../format-text.js";
import { guidance } from "../../guidance.js";
import { finished } from "../../jobs.js";
import { start } from "../../model-actions.js";
import { openImage } from "../../route.js";
import { store } from "../../store.js";
import { Button } from "../../ui/controls.js";
import { JobProgress } from "../../ui/job-progress.js";
import { Section } from "../../ui/panel-blocks.js";
import { toast } from "../../ui/toasts.js";
import { activeTab } from "../active-tab.js";

/** As in edgewise/guidance/image_statistics.py: among fewer images, none is ever called unusual. */
const FEWEST_TO_COMPARE = 4;

/** The images of this tab's last run, and what came of it. */
const segmented = signal(
  /** @type {{images: string, result: import("../../types.js").Job["result"]} | null} */ (null),
);

const imageIds = () => String(store.images.value?.map(({ id }) => id));

/** The job waits for the full model, so it may use a later one than is on show. */
async function segmentAll() {
  const images = imageIds();
  const job = await finished(await start("segment"));
  if (!job) return;
  segmented.value = { images, result: job.result };
  if (activeTab.peek() !== "Model" && !job.result?.failed?.length)
    toast("All images are segmented. The Model tab lists any that look unusual.");
}

/** The button that segments every image, and its progress. */
export function SegmentAll() {
  const job = store.jobOf("segment");
  const names = new Map(store.images.value?.map(({ id, name }) => [id, name]));
  const unusual = guidance.value?.unusual.filter(({ image_id }) => names.has(image_id)) ?? [];
  const { images, result } = segmented.value ?? {};
  const failed = result?.failed ?? [];
  const count = names.size - failed.length;
  const allUsual = count >= FEWEST_TO_COMPARE && !unusual.length;
  const done = !job && result?.model_id === store.modelId.value && images === imageIds();
  /** @param {number} id @param {string} reason */
  const item = (id, reason) => html`<li><button type="button" class="item" onClick=${() => openImage(id)}>
    <p class="truncate">${names.get(id)}</p><small>${reason}</small>
  </button></li>`;
  return html`<${Section} title="All images">
    ${
      job
        ? html`<${JobProgress} job=${job} label="Segmenting all images" />`
        : html`<${Button} icon="Play" onClick=${segmentAll}>Segment all images<//>`
    }
    ${done && html`<p>Segmented ${failed.length ? `${count} of ` : ""}${plural(names.size, "image")}. ${allUsual && "None looks unusual."}</p>`}
    ${
      done &&
      failed.length > 0 &&
      html`<p class="warning">These could not be segmented:</p>
      <ul>${failed.map((each) => item(each.image_id, each.error))}</ul>`
    }
    ${
      unusual.length > 0 &&
      html`<p class="muted">These look unusual, and are worth a look:</p>
      <ul>${unusual.map((each) => item(each.image_id, each.reason))}</ul>`
    }
  <//>`;
}
