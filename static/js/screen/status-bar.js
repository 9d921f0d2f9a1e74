import { computed, html } from "../../vendor/preact.js";
import { api, imagePath, pause } from "../api.js";
import { figure, percent, plural } from "../format-text.js";
import { cancelJob, isActive } from "../jobs.js";
import { cursor, zoom } from "../map/map.js";
import { store } from "../store.js";
import { Icon, IconButton, Spinner } from "../ui/controls.js";
import { useLoaded } from "../ui/use-loaded.js";

const VALUE_DELAY_MS = 70;
const LONGEST_BAR = 110;
/** @type {Record<string, string>} */
const JOB_NAMES = {
  snap: "Snapping",
  segment: "Segmenting all images",
  export: "Exporting",
  training_set: "Making the training set",
  export_image: "Exporting",
  link: "Linking planes",
  archive: "Archiving",
  measure: "Measuring",
  weights: "Downloading SAM",
  check: "Drawing the frames",
};

const pixel = computed(() => {
  const image = store.image.value;
  const [x, y] = (cursor.value ?? [-1, -1]).map(Math.floor);
  return image && x >= 0 && y >= 0 && x < image.width && y < image.height ? `${x}, ${y}` : null;
});

function Position() {
  const at = pixel.value;
  const image = store.image.value;
  /** @type {{data?: {values: (number | null)[]}, loading: boolean}} */
  const { data, loading } = useLoaded(
    async (signal) => {
      await pause(VALUE_DELAY_MS);
      const [x, y] = at?.split(", ") ?? [];
      return at && api.get(imagePath(image, "value"), { x, y }, signal);
    },
    [at, store.planeKey.value],
  );
  if (!at) return html`<span class="grow">${image && `${image.width} × ${image.height} px`}</span>`;
  const values =
    !loading && data?.values.map((value) => (value === null ? "NaN" : figure(value))).join("  ·  ");
  return html`<span class="row position"><${Icon} name="Crosshair" />${at}</span>
    <span class="grow truncate">${values && `Value ${values}`}</span>`;
}

function ScaleBar() {
  if (!store.image.value) return null;
  const { x: size, unit } = store.image.value.pixel_size ?? { x: 1, unit: "px" };
  const longest = (LONGEST_BAR / zoom.value) * size;
  const power = 10 ** Math.floor(Math.log10(longest));
  const length = power * ([5, 2].find((step) => step * power <= longest) ?? 1);
  return html`<span class="row">
    <span class="scale-bar" style=${{ width: `${(length / size) * zoom.value}px` }} />${figure(length)} ${unit}
  </span>`;
}

function Jobs() {
  return store.status.value?.jobs
    .filter(({ kind }) => kind in JOB_NAMES)
    .map(
      (job) => html`<span class="row"><${Spinner} />${JOB_NAMES[job.kind]} ${percent(job.progress)}
        <${IconButton} icon="X" label="Cancel" onClick=${() => cancelJob(job)} /></span>`,
    );
}

/** @param {string} text */
const working = (text) => html`<span class="row"><${Spinner} />${text}</span>`;

/** What the model is doing. */
function Activity() {
  const { model, revision, training, auto_train: learning } = store.status.value ?? {};
  if (isActive(training)) return working(training?.kind === "train_full" ? "Refining the model" : "Learning");
  if (store.segmenting.value) return working("Finding objects");
  if (training?.state === "failed")
    return html`<span class="row warning"><${Icon} name="TriangleAlert" />Learning failed: see the Model tab</span>`;
  const readiness = model?.revision === revision ? "Model up to date" : "Model ready";
  const state = !learning ? "Learning paused" : model?.quick ? "Preview model ready" : readiness;
  return html`<span class="row"><${Icon} name="Sparkles" />${model ? state : "No model yet"}</span>`;
}

function Saving() {
  const count = store.outbox.entries.value.length;
  const problem = store.outbox.problem.value ?? store.trouble.value;
  if (problem) {
    const cause = problem.status ? problem.message : "No connection to the server";
    const text = count ? `${plural(count, "unsaved edit")}, kept in this browser · ${cause}` : cause;
    return html`<span class="row warning"><${Icon} name="CloudOff" /><span class="truncate">${text}</span></span>`;
  }
  return html`<span class="row saved">${count ? html`<${Spinner} />Saving` : html`<${Icon} name="Check" class="good" />Saved`}</span>`;
}

/** The footer: position, scale, jobs, and the state of model and saving. */
export const StatusBar = () => html`<footer class="status-bar">
  <${Position} /><${ScaleBar} /><span class="divider" /><${Jobs} /><${Activity} />
  <span class="row" role="status" aria-label="Saving"><${Saving} /></span>
</footer>`;
