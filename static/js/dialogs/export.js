import { html, useState } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { plural } from "../format-text.js";
import { download, downloadResult } from "../jobs.js";
import { downloadModel } from "../model-actions.js";
import { store } from "../store.js";
import { Button, Checkbox, Radios, Segmented, TaskButton } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";
import { Note, Refusal } from "../ui/panel-blocks.js";
import { useGet } from "../ui/use-loaded.js";
import { FOR_OTHERS, MapsChoices, TRAINING_SET, TrainingSetChoices } from "./export-for-others.js";

/** @import { Job } from "../types.js" */

const RESULTS = [
  ["labels", "Labels, TIFF", "One integer per object"],
  ["png", "Labels, PNG", "The same in 16 bits"],
  ["geojson", "GeoJSON", "For QuPath and the command line"],
  ["imagej", "ImageJ ROIs", "A RoiSet for Fiji"],
  ["coco", "COCO", "Polygons and classes as JSON"],
  ["labelme", "LabelMe", "Polygons to edit elsewhere"],
  ["cvat", "CVAT XML", "Polygons and classes for CVAT"],
  ["overlay", "Overlay picture", "Coloured outlines with a scale bar"],
  ["boundaries", "Boundary map", "Where the model sees boundaries"],
];
const INNER = ["inner-labels", "Inner labels, TIFF", "The objects that lie inside others"];
const TRACKING = ["ctc", "Cell Tracking Challenge", "A mask for each frame, and the lineage"];
const WHOLES = [
  ["model", "The model", "For other projects, Python and scripts"],
  ["archive", "The whole project", "One archive for another workspace"],
];

function Export() {
  const [chosen, setFormat] = useState("labels");
  const [all, setAll] = useState(false);
  const [proposals, setProposals] = useState(true);
  const [trainingSet, setTrainingSet] = useState(TRAINING_SET);
  const [mapFile, setMapFile] = useState("onnx");
  const [job, setJob] = useState(/** @type {Job | null} */ (null));
  const [problem, setProblem] = useState("");
  const project = `/projects/${store.projectId.value}`;
  /** @type {{data?: {name: string, label: string, suffix: string | null}[]}} */
  const { data: formats = [] } = useGet("/formats");
  const further = formats.filter(({ name, suffix }) => suffix && !RESULTS.some(([known]) => known === name));
  const hasStacks = all ? store.images.value?.some(({ planes }) => planes > 1) : store.hasPlanes.value;
  const results = [
    ...RESULTS,
    ...(store.classes.value.some(store.liesInside) ? [INNER] : []),
    ...(hasStacks ? [TRACKING] : []),
    ...further.map(({ name, label, suffix }) => [name, label, suffix]),
  ];
  const options = [...results, ...WHOLES, ...FOR_OTHERS];
  const format = options.some(([name]) => name === chosen) ? chosen : "labels";
  const isResult = results.some(([name]) => name === format);

  /** @param {string} path @param {object} [body] */
  const byJob = async (path, body) => downloadResult(await api.post(path, body), setJob);

  function save() {
    if (format === "model") return downloadModel();
    if (format === "maps") return download(`${project}/model`, { format: mapFile });
    if (format === "training-set") return byJob(`${project}/training-set`, trainingSet);
    if (format === "archive") return byJob(`${project}/archive`);
    if (all) return byJob(`${project}/exports`, { formats: [format], proposals });
    const path = imagePath(store.image.value, "export", { format, proposals, all_planes: true });
    return hasStacks ? byJob(path) : download(path);
  }

  /** The dialog stays, with the user's choices, unless there is a file. Once it is closed, a failure is a toast. */
  async function run() {
    const shown = dialog.peek();
    setProblem("");
    try {
      if ((await save()) !== false && dialog.peek() === shown) closeDialog();
    } catch (error) {
      if (dialog.peek() !== shown) throw error;
      setProblem(/** @type {Error} */ (error).message);
    }
    setJob(null);
  }

  const footer = html`${job && html`<progress class="grow" value=${job.progress} aria-label="Exporting" />`}
    <${Button} onClick=${closeDialog}>Close<//>
    <${TaskButton} kind="primary" icon="Download" autofocus onClick=${run}>Download<//>`;
  const count = store.images.value?.length ?? 0;
  const scopes = [
    [false, "This image"],
    [true, count === 1 ? "The project, as a zip" : `All ${plural(count, "image")}, as a zip`],
  ];
  return html`<${Dialog} title="Export" footer=${footer} wide>
    <${Radios} label="What to export" value=${format} options=${options} onChange=${setFormat} />
    ${
      isResult &&
      html`<${Segmented} label="Images" value=${all} options=${scopes} onChange=${setAll} />
      <${Checkbox} checked=${proposals} onChange=${setProposals}>Include the proposals that nobody has reviewed<//>`
    }
    ${format === "training-set" && html`<${TrainingSetChoices} value=${trainingSet} onChange=${setTrainingSet} />`}
    ${format === "maps" && html`<${MapsChoices} value=${mapFile} onChange=${setMapFile} />`}
    ${isResult && hasStacks && html`<small>A stack is exported whole, with one number for each object or track, unless it is open on its projection. File names count planes from 0.</small>`}
    ${isResult && html`<small>Tables of sizes and the report are in the Measure tab.</small>`}
    ${store.outbox.entries.value.length > 0 && html`<${Note} warning>Some edits are not saved yet, and would be missing.<//>`}
    ${problem && html`<${Refusal}>${problem}<//>`}
  <//>`;
}

/** Open the export dialog. */
export function showExport() {
  dialog.value = html`<${Export} />`;
}
