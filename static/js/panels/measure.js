import { html, signal, useEffect, useState } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { plural } from "../format-text.js";
import { downloadResult, finished } from "../jobs.js";
import { checksRevision, frame } from "../review/spot-check.js";
import { store } from "../store.js";
import { Button, Segmented, Spinner } from "../ui/controls.js";
import { JobProgress } from "../ui/job-progress.js";
import { Empty, Note, Section } from "../ui/panel-blocks.js";
import { useLoaded } from "../ui/use-loaded.js";
import { CheckedNumbers, SpotCheck } from "./measure/checks.js";
import { useChoices } from "./measure/choices.js";
import { useMarks } from "./measure/map-marks.js";
import { enqueue } from "./measure/request-queue.js";
import { Distribution, GrainSize, Overview } from "./measure/results.js";
import { Rules } from "./measure/rules.js";
import { Scale } from "./measure/scale.js";
import { ImageTable, ObjectTable } from "./measure/tables.js";

/** @import { Measurements } from "./measure/types.js" */

const allImages = signal(false);

const SCOPES = [
  [false, "This image"],
  [true, "All images"],
];
const FILES = [
  ["report.html", "Report", "FileText", "One HTML file with overlays, charts, tables and methods"],
  ["objects.csv", "Objects", "Table", "A CSV with one row per object"],
  ["images.csv", "Images", "Table", "A CSV with one row per image"],
  ["groups.csv", "Groups", "Table", "A CSV of pooled results"],
  [
    "checks.csv",
    "Checks",
    "Table",
    "A CSV of the checked numbers and the differences between groups, with intervals",
  ],
];

/** The Measure tab. */
export function MeasurePanel() {
  const image = store.image.value;
  if (!image) {
    return html`<${Empty} icon="Ruler" title="Nothing to measure" text="Add an image and trace a few objects." />`;
  }
  return html`<${Measuring} key=${image.project_id} image=${image} />`;
}

/** @param {{image: import("../types.js").Image}} props */
function Measuring({ image }) {
  const { choices, choose, error: noChoices } = useChoices(image.project_id);
  const [runs, setRuns] = useState(0);
  const all = allImages.value;
  const path = all ? `/projects/${image.project_id}/measurements` : imagePath(image, "measurements");
  const status = store.status.value;
  const job = status?.jobs.find(({ kind }) => kind === "measure");
  // While the user checks, the numbers follow the frames and not each edit, and never wait to be asked for.
  const checking = all && Boolean(frame.value);
  const edits = all ? checking || status?.revision : store.revision.value;
  const query = checking ? { wait: "true" } : {};
  const {
    data,
    error = noChoices,
    loading,
  } = useLoaded(
    async (cancelled) =>
      choices && { path, answer: /** @type {Measurements} */ (await api.get(path, query, cancelled)) },
    [path, choices, edits, status?.images_revision, store.modelId.value, runs, checksRevision.value],
  );
  const measured = data?.path === path ? data.answer : null;
  const summary = measured?.summary;
  useMarks(measured?.marks);

  const reload = () => setRuns((count) => count + 1);
  // The job may date from before this tab was opened.
  useEffect(() => {
    if (job && measured?.pending) return reload;
  }, [job?.id, Boolean(measured?.pending)]);

  /** @param {string} [file] */
  async function run(file) {
    const wanted = all ? { file } : { image_ids: [image.id], plane: image.plane, file };
    const started = await enqueue(() => api.post(`/projects/${image.project_id}/measure`, wanted));
    await (file ? downloadResult : finished)(started);
    reload();
  }

  const progress = job && html`<${JobProgress} job=${job} label="Measuring" />`;

  function headline() {
    if (error) return html`<${Note} warning>${error.message}<//>`;
    if (!measured) return html`<p class="row muted"><${Spinner} />Measuring…</p>`;
    if (summary)
      return html`<${Overview} summary=${summary} preview=${status?.auto_train && status.model?.quick}>
        <${SpotCheck} summary=${summary} isProject=${all} onStart=${() => (allImages.value = true)} />
      <//>`;
    return html`<p class="muted">
        ${all ? `${plural(measured.pending, "image")} to measure with the latest model and edits.` : "This image is large, so it is measured when you ask."}
      </p>
      ${progress || html`<${Button} kind="primary" icon="Play" onClick=${() => run()}>Measure<//>`}`;
  }

  const parts = { summary, options: choices?.options, choose };
  return html`<div class="measure" aria-busy=${loading}>
    <div class="section stack">
      <${Segmented} label="What to measure" value=${all} options=${SCOPES}
        onChange=${(/** @type {boolean} */ chosen) => (allImages.value = chosen)} />
      ${headline()}
    </div>
    ${summary && html`<${CheckedNumbers} summary=${summary} />`}
    <${Scale} key=${image.id} image=${image} />
    ${choices && html`<${Rules} ...${parts} proposals=${choices.proposals} image=${image} />`}
    ${
      summary &&
      summary.overall.counts.found > 0 &&
      html`<${GrainSize} ...${parts} />
        <${Distribution} ...${parts} />
        ${all ? html`<${ImageTable} measured=${measured} />` : html`<${ObjectTable} measured=${measured} />`}
        <${Section} title="Download for ${all ? "all images" : "this image"}">
          <div class="measure-files">
            ${FILES.filter(([file]) => file !== "checks.csv" || summary.overall.coverage.checked).map(
              ([file, label, icon, tip], index) => html`<${Button} kind=${index ? "" : "primary"} icon=${icon}
                tip=${tip} disabled=${Boolean(job)} onClick=${() => run(file)}>${label}<//>`,
            )}
          </div>
          ${progress}
        <//>`
    }
  </div>`;
}
