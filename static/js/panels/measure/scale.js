import { html, signal, useState } from "../../../vendor/preact.js";
import { figure, plural } from "../../format-text.js";
import { distance } from "../../geometry.js";
import { store } from "../../store.js";
import { askForLine } from "../../tools/scale-line.js";
import { Button, checkNumber, DECIMAL, Field, Input, Select } from "../../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../../ui/dialog.js";
import { Section } from "../../ui/panel-blocks.js";
import { Menu } from "../../ui/popovers.js";
import { offerUndo, toast } from "../../ui/toasts.js";
import { unitOptions } from "./numbers.js";
import { enqueue } from "./request-queue.js";

/** @import { Image, Point } from "../../types.js" */
/** @typedef {Image["pixel_size"]} Size */

const POSITIVE = { type: "number", min: 1e-12, step: "any" };

/** The unit to offer for an image that has none: the one last chosen. */
const lastUnit = signal("µm");

/** An image's pixel size as of now, which a change just sent may have altered. @param {Image} image */
const sizeOf = (image) => store.images.peek()?.find(({ id }) => id === image.id)?.pixel_size ?? null;

/** @param {Image} image @param {(size: Size) => Size} change Null goes back to the file's. */
const changeSize = (image, change) =>
  enqueue(() => store.updateImage(image.id, { pixel_size: change(sizeOf(image)) }));

/** The controls for the pixel size: from the file, typed, or from a line over a known length. @param {{image: Image}} props */
export function Scale({ image }) {
  const size = image.pixel_size;
  const unit = size?.unit ?? lastUnit.value;

  /** A square pixel stays square when its width is typed. @param {string} text */
  function typeWidth(text) {
    const x = Number(text);
    return changeSize(image, (now) =>
      x ? { x, y: now && now.x !== now.y ? now.y : x, unit: now?.unit ?? unit } : null,
    );
  }
  /** @param {string} text */
  const typeHeight = (text) => changeSize(image, (now) => now && { ...now, y: Number(text) || now.x });
  /** @param {string} chosen */
  function chooseUnit(chosen) {
    lastUnit.value = chosen;
    return changeSize(image, (now) => now && { ...now, unit: chosen });
  }

  return html`<${Section} title="Pixel size" actions=${html`<${Menu} label="Copy or reset the pixel size" items=${menu(image)} />`}>
    <div class="measure-range">
      <${Input} ...${POSITIVE} aria-label="Pixel width" placeholder="Width" value=${size && shown(size.x)} onChange=${typeWidth} />
      <span class="muted">×</span>
      <${Input} ...${POSITIVE} aria-label="Pixel height" placeholder="Height" disabled=${!size}
        value=${size && shown(size.y)} onChange=${typeHeight} />
      <${Select} aria-label="Unit of the pixel size" value=${unit} options=${unitOptions(unit)} onChange=${chooseUnit} />
    </div>
    <div class="row">
      <${Button} icon="Ruler" tip="Draw a line over a scale bar or anything of known length" onClick=${measureLine}>From a line<//>
      <${Button} icon="Images" tip="Give every image of the project this pixel size"
        onClick=${() => copy(image, store.images.value ?? [])}>Apply to all<//>
    </div>
    ${!size && html`<small>Without one, lengths are in pixels.</small>`}
    ${image.info.data_bar > 0 && html`<small>The microscope’s data bar, the last ${plural(image.info.data_bar, "row")}, is left out.</small>`}
  <//>`;
}

/** @param {number} length */
const shown = (length) => Number(length.toPrecision(6));

/** @param {Image} image */
function menu(image) {
  const images = store.images.value ?? [];
  const unset = images.filter((other) => !other.pixel_size);
  const folder = images.filter((other) => other.group === image.group);
  const disabled = !image.pixel_size;
  return [
    {
      label: "Apply to images without one",
      icon: "Images",
      disabled: disabled || !unset.length,
      run: () => copy(image, unset),
    },
    { label: "Apply to this folder", icon: "FolderOpen", disabled, run: () => copy(image, folder) },
    { label: "Reset to the file’s", icon: "RotateCcw", disabled, run: () => changeSize(image, () => null) },
  ];
}

/** Give other images this one's pixel size, with a way back. @param {Image} image @param {Image[]} targets */
async function copy(image, targets) {
  /** @param {Image} target */
  const key = (target) => JSON.stringify(target.pixel_size);
  /** @param {string} former */
  const restore = (former) =>
    store.updateImages(
      targets.filter((target) => key(target) === former),
      { pixel_size: JSON.parse(former) },
    );
  const undo = () => Promise.all([...new Set(targets.map(key))].map(restore));
  const size = await enqueue(() => sizeOf(image));
  if (!size) return toast("Give this image a pixel size first.");
  await store.updateImages(targets, { pixel_size: size });
  offerUndo(`Set the pixel size of ${plural(targets.length, "image")}.`, undo);
}

/** The line is for the image that it is drawn on, which need not be the one that was open before. */
const measureLine = () =>
  askForLine((from, to) => {
    dialog.value = html`<${KnownLength} image=${store.image.peek()} from=${from} to=${to} />`;
  });

/** @param {{image: Image, from: Point, to: Point}} props */
function KnownLength({ image, from, to }) {
  const [unit, setUnit] = useState(image.pixel_size?.unit ?? lastUnit.value);

  /** Pixels keep their proportions: one line cannot tell them. @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function finish(event) {
    event.preventDefault();
    const aspect = image.pixel_size ? image.pixel_size.y / image.pixel_size.x : 1;
    const widths = Math.hypot(to[0] - from[0], (to[1] - from[1]) * aspect);
    const x = Number(checkNumber(/** @type {HTMLInputElement} */ (event.currentTarget[0]))) / widths;
    lastUnit.value = unit;
    closeDialog();
    return changeSize(image, () => ({ x, y: x * aspect, unit }));
  }

  const footer = html`<${Button} onClick=${closeDialog}>Cancel<//>
    <${Button} kind="primary" type="submit" form="known-length">Set pixel size<//>`;
  return html`<${Dialog} title="How long is this line?" footer=${footer}>
    <form id="known-length" class="stack" onSubmit=${finish}>
      <p class="muted">It is ${figure(distance(from, to))} pixels long.</p>
      <${Field} label="Real length">
        <input ...${POSITIVE} ...${DECIMAL} required autofocus
          onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => checkNumber(event.currentTarget)} />
      <//>
      <${Field} label="Unit"><${Select} value=${unit} options=${unitOptions(unit)} onChange=${setUnit} /><//>
    </form>
  <//>`;
}
