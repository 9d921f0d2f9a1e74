import { html, useState } from "../../vendor/preact.js";
import { api } from "../api.js";
import { formOf } from "../files.js";
import { plural } from "../format.js";
import { finished } from "../jobs.js";
import { store } from "../store.js";
import { Note } from "../ui/blocks.js";
import { Button, Checkbox, Radios, TaskButton } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";
import { toast } from "../ui/toasts.js";

/** @import { Picked } from "../files.js" */

const MODES = [
  [
    "auto",
    "Go by the format",
    "Masks are finished, other shapes are rough, and an Edgewise export stays as it was.",
  ],
  ["rough", "Rough tracings", "Snap them onto the true boundaries. The originals are kept."],
  ["finished", "Finished outlines", "Keep them exactly as they are."],
];

/** @param {{projectId: number, files: Picked[]}} props */
function Import({ projectId, files }) {
  const [mode, setMode] = useState("auto");
  const [here, setHere] = useState(false);
  const [problem, setProblem] = useState("");
  const image = store.image.value;

  /** @param {{images: number, annotations: number, unpaired: string[], notes: string[], job: import("../types.js").Job | null}} result */
  function report({ images, annotations, unpaired, notes, job }) {
    const strays = unpaired.length
      ? `No image matches ${unpaired.slice(0, 3).join(", ")}${unpaired.length > 3 ? ` and ${unpaired.length - 3} more` : ""}.`
      : "";
    if (!images) return setProblem(strays || "These files hold no shapes.");
    closeDialog();
    toast(
      [`Imported ${plural(annotations, "shape")} on ${plural(images, "image")}.`, ...notes.slice(0, 3)].join(
        " ",
      ),
    );
    if (strays) toast(strays, { error: true });
    store.refresh();
    if (job) finished(job);
  }

  const run = () =>
    api
      .post(
        `/projects/${projectId}/imports`,
        formOf(files, { mode, ...(here && { image_id: String(image?.id) }) }),
      )
      .then(report, (error) => setProblem(error.message));

  const footer = html`<${Button} onClick=${closeDialog}>Cancel<//><${TaskButton} kind="primary" autofocus onClick=${run}>Import<//>`;
  return html`<${Dialog} title=${`Import ${files.length === 1 ? files[0].file.name : plural(files.length, "annotation file")}`} footer=${footer}>
    <${Radios} label="What the shapes are" value=${mode} options=${MODES} onChange=${setMode} />
    ${
      image &&
      html`<${Checkbox} checked=${here} onChange=${setHere}>
      <span class="truncate">Put them on the open image, instead of pairing by file name</span>
    <//>`
    }
    ${problem && html`<div role="alert"><${Note} warning><strong>Nothing was imported</strong><p>${problem}</p><//></div>`}
  <//>`;
}

/** @param {number} projectId @param {Picked[]} files */
export function showImport(projectId, files) {
  dialog.value = html`<${Import} projectId=${projectId} files=${files} />`;
}
