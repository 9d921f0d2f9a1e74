import { html, useState } from "../../vendor/preact.js";
import { api } from "../api.js";
import { formOf } from "../file-picking.js";
import { fewNotes, plural, some, whole } from "../format-text.js";
import { finished } from "../jobs.js";
import { store } from "../store.js";
import { Button, Checkbox, Radios, TaskButton } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";
import { Refusal } from "../ui/panel-blocks.js";
import { toast } from "../ui/toasts.js";

/** @import { Picked } from "../file-picking.js" */

/**
 * @typedef {object} Imported
 * @property {number} images
 * @property {number} annotations
 * @property {number} repeated
 * @property {number} replaced
 * @property {Record<string, number>} other_planes
 * @property {string[]} unpaired
 * @property {string[]} notes
 * @property {import("../types.js").Job | null} job
 */

/** @typedef {{question: string, choices: [string, string][]}} Question What the server asks about a mask. */

const MODES = [
  ["finished", "Finished outlines", "Keep them exactly as they are."],
  ["rough", "Rough tracings", "Snap them onto the boundaries. The originals are kept."],
];
const EXISTING = [
  ["add", "Add to the outlines", "An object that is outlined already gets the imported outline instead."],
  ["replace", "Replace the outlines", "The images that get shapes keep only those objects."],
];

/** @param {Imported} imported */
function summary({ images, annotations, repeated, replaced, other_planes: planes, notes }) {
  const stacks = (store.images.peek() ?? []).filter(({ id }) => id in planes).map(({ name }) => name);
  return [
    `Imported ${plural(annotations - repeated, "shape")} on ${plural(images, "image")}.`,
    repeated && `${whole(repeated)} ${repeated === 1 ? "was" : "were"} there already.`,
    replaced && `Replaced ${plural(replaced, "earlier shape")}.`,
    stacks.length && `On ${some(stacks)} they lie on another plane than was shown.`,
    fewNotes(notes),
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {{projectId: number, files: Picked[]}} props */
function Import({ projectId, files }) {
  const [mode, setMode] = useState("finished");
  const [existing, setExisting] = useState("add");
  const [complete, setComplete] = useState(false);
  const [here, setHere] = useState(false);
  const [asked, setAsked] = useState(/** @type {Question | null} */ (null));
  const [mask, setMask] = useState("auto");
  const [problem, setProblem] = useState("");
  const image = store.image.value;
  const hasOutlines =
    store.images.value?.some((each) => each.annotated_planes.length) || store.annotations.value.size;

  /** @param {Imported} imported */
  function report(imported) {
    const strays = imported.unpaired.length ? `No image matches ${some(imported.unpaired)}.` : "";
    if (!imported.images) return setProblem(strays || "These files hold no shapes.");
    closeDialog();
    toast(summary(imported));
    if (strays) toast(strays, { error: true });
    if (image && image.id in imported.other_planes) store.showPlane(imported.other_planes[image.id]);
    store.refresh();
    if (imported.job) finished(imported.job);
  }

  /** @param {import("../api.js").ApiError} error */
  function refuse({ message, detail }) {
    if (detail?.choices) setAsked(detail);
    setProblem(detail?.choices ? "" : message);
  }

  function run() {
    const where = image && { [here ? "image_id" : "open_image_id"]: image.id, plane: image.plane };
    const form = formOf(files, { mode, existing, complete, mask, ...where });
    return api.post(`/projects/${projectId}/imports`, form).then(report, refuse);
  }

  const footer = html`<${Button} onClick=${closeDialog}>Cancel<//>
    <${TaskButton} kind="primary" autofocus disabled=${asked && mask === "auto"} onClick=${run}>Import<//>`;
  const title = `Import ${files.length === 1 ? files[0].file.name : plural(files.length, "annotation file")}`;
  if (asked && !problem)
    return html`<${Dialog} title=${title} footer=${footer}>
      <p role="alert">${asked.question} What are the objects${files.length > 1 ? " in these masks" : ""}?</p>
      <${Radios} label="What the objects are" value=${mask} options=${asked.choices} onChange=${setMask} />
    <//>`;
  return html`<${Dialog} title=${title} footer=${footer}>
    <h3>The shapes are</h3>
    <${Radios} label="What the shapes are" value=${mode} options=${MODES} onChange=${setMode} />
    ${
      Boolean(hasOutlines) &&
      html`<h3>Where an image has outlines</h3>
        <${Radios} label="Where an image has outlines" value=${existing} options=${EXISTING} onChange=${setExisting} />`
    }
    <${Checkbox} checked=${complete} onChange=${setComplete}>They outline every object: mark the images complete<//>
    ${image && html`<${Checkbox} checked=${here} onChange=${setHere}>Put them on the open image, instead of pairing by name<//>`}
    ${problem && html`<${Refusal}><strong>Nothing was imported</strong><p>${problem}</p><//>`}
  <//>`;
}

/** Open the dialog that imports annotation files. @param {number} projectId @param {Picked[]} files */
export function showImport(projectId, files) {
  dialog.value = html`<${Import} projectId=${projectId} files=${files} />`;
}
