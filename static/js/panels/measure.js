import { html, signal, useEffect, useState } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { plural } from "../format-text.js";
import { downloadResult, finished } from "../jobs.js";
import { checksRevision, frame } from "../review/spot-check.js";
import { store } from "../store.js";
import { Button, Segmented, Spinner } from "../ui/controls.js";
import { JobProgress } from "../ui/job-progress.js";
import { Disclosure, Empty, Note, Section } from "../ui/panel-blocks.js";
import { useLoaded } from "../ui/use-loaded.js";
import { CheckedNumbers, SpotCheck } from "./measure/checks.js";
import { useChoices } from "./measure/choices.js";
import { ClassNumbers } from "./measure/classes.js";
import { useMarks } from "./measure/map-marks.js";
import { enqueue } from "./measure/request-queue.js";
import { Distribution, GrainSize, Overview } from "./measure/results.js";
import { Rules } from "./measure/rules.js";
import { Scale } from "./measure/scale.js";
import { Spacing, StackList, StackOverview, StackResults, stackFiles } from "./measure/stack.js";
import { ImageTable, ObjectTable } from "./measure/tables.js";

/** @import { Measurements } from "./measure/types.js" */

const allImages = signal(false);
const onePlane = signal(false);

const FILES = [
  ["report.html", "Report", "One HTML file with overlays, charts, tables and methods"],
  ["objects.csv", "Objects", "A CSV with one row per object"],
  ["images.csv", "Images", "A CSV with one row per image"],
  ["groups.csv", "Groups", "A CSV of pooled results"],
  ["classes.csv", "Classes", "A CSV with one row per class and group"],
  ["checks.csv", "Checks", "A CSV of the checked numbers and group differences, with intervals"],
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
  const isStack = image.planes > 1 && image.plane >= 0;
  const isWhole = isStack && !all && !onePlane.value;
  // A whole stack's numbers are the same from plane to plane.
  const shown = isWhole ? { id: image.id, plane: 0 } : image;
  const path = all
    ? `/projects/${image.project_id}/measurements`
    : imagePath(shown, "measurements", { all_planes: isWhole });
  const status = store.status.value;
  const job = store.jobOf("measure");
  // While the user checks, the numbers follow the frames and not each edit, and never wait to be asked for.
  const checking = all && Boolean(frame.value);
  const edits = all
    ? checking || status?.revision
    : isWhole
      ? `${image.revision} ${store.linkingKey.value}`
      : store.revision.value;
  const learned = store.showsClasses.value && !checking && status?.revision;
  const query = checking ? { wait: "true" } : {};
  const {
    data,
    error = noChoices,
    loading,
  } = useLoaded(
    async (cancelled) =>
      choices && { path, answer: /** @type {Measurements} */ (await api.get(path, query, cancelled)) },
    [path, choices, edits, status?.images_revision, learned, store.modelId.value, runs, checksRevision.value],
  );
  const measured = data?.path === path ? data.answer : null;
  const summary = measured?.summary;
  const stacks = measured?.stack ? [measured.stack] : (measured?.stacks ?? []);
  useMarks(measured?.marks);

  const reload = () => setRuns((count) => count + 1);
  // The job may date from before this tab was opened.
  useEffect(() => {
    if (job && measured?.pending) return reload;
  }, [job?.id, Boolean(measured?.pending)]);

  /** @param {string} [file] */
  async function run(file) {
    const wanted = all ? { file } : { image_ids: [image.id], plane: shown.plane, all_planes: isWhole, file };
    const started = await enqueue(() => api.post(`/projects/${image.project_id}/measure`, wanted));
    await (file ? downloadResult : finished)(started);
    reload();
  }

  const progress = job && html`<${JobProgress} job=${job} label="Measuring" />`;

  function headline() {
    if (error) return html`<${Note} warning>${error.message}<//>`;
    if (!measured) return html`<p class="row muted"><${Spinner} />Measuring…</p>`;
    const preview = status?.auto_train && status.model?.quick;
    if (measured.stack && summary?.overall.counts.found)
      return html`<${StackOverview} stack=${measured.stack} preview=${preview} />`;
    if (summary)
      return html`${all && stacks.length > 0 && html`<${StackList} stacks=${stacks} beside=${measured.images.length} />`}
      <${Overview} summary=${summary} preview=${preview} label=${stacks.length && !measured.images?.length ? "Sections" : undefined}>
        ${(all ? measured.images.length > 0 : !isStack) && html`<${SpotCheck} summary=${summary} isProject=${all} onStart=${() => (allImages.value = true)} />`}
      <//>`;
    const why = isWhole
      ? `All ${plural(image.planes, "plane")} are to be measured with the latest model and edits.`
      : "This image is large, so it is measured when you ask.";
    return html`<p class="muted">
        ${all ? `${plural(measured.pending, "image")} to measure with the latest model and edits.` : why}
      </p>
      ${progress || html`<${Button} kind="primary" icon="Play" onClick=${() => run()}>Measure<//>`}`;
  }

  const scopes = [...(isStack ? ["This stack", "This plane"] : ["This image"]), "All images"];
  const scope = scopes[all ? scopes.length - 1 : Number(isStack && !isWhole)];
  /** @param {string} chosen */
  function chooseScope(chosen) {
    allImages.value = chosen === "All images";
    onePlane.value = chosen === "This plane";
  }

  const [report, ...tables] = FILES;
  const files = [report, ...stackFiles(stacks), ...tables]
    .filter(([file]) => file !== "checks.csv" || summary?.overall.coverage.checked)
    .filter(([file]) => file !== "classes.csv" || Number(summary?.classes.length) > 1);
  /** @param {string[]} entry */
  const fileButton = ([
    file,
    label,
    tip,
  ]) => html`<${Button} tip=${tip} disabled=${Boolean(job)} onClick=${() => run(file)}
    ...${file === report[0] ? { kind: "primary", icon: "FileText" } : { icon: "Table" }}>${label}<//>`;
  const parts = { summary, options: choices?.options, choose };
  const flat = html`<${GrainSize} ...${parts} /><${Distribution} ...${parts} />`;
  return html`<div class="measure" aria-busy=${loading}>
    <div class="section stack">
      <${Segmented} label="What to measure" value=${scope} options=${scopes.map((each) => [each, each])} onChange=${chooseScope} />
      ${headline()}
    </div>
    ${summary && html`<${ClassNumbers} summary=${summary} /><${CheckedNumbers} summary=${summary} />`}
    <${Scale} key=${image.id} image=${image} />
    ${isStack && html`<${Spacing} image=${image} />`}
    ${choices && html`<${Rules} ...${parts} proposals=${choices.proposals} image=${image} />`}
    ${
      summary &&
      summary.overall.counts.found > 0 &&
      html`${measured.stack && html`<${StackResults} stack=${measured.stack} isShown=${choices?.proposals} />`}
        ${
          measured.stack && measured.stack.pages !== "separate"
            ? html`<${Disclosure} title="Sections of all planes, in 2D"><div class="sections-2d">${flat}</div><//>`
            : flat
        }
        ${all ? measured.images.length > 0 && html`<${ImageTable} measured=${measured} />` : !isWhole && html`<${ObjectTable} measured=${measured} />`}
        <${Section} title="Download for ${scope.toLowerCase()}">
          <div class="measure-files">
            ${files.map(fileButton)}
          </div>
          ${progress}
        <//>`
    }
  </div>`;
}
