import { html } from "../../../vendor/preact.js";
import { plural } from "../../format-text.js";
import { colorsObjects } from "../../map/object-colors.js";
import { goToPlane, objectNoun } from "../../planes.js";
import { store } from "../../store.js";
import { Button, Checkbox, Field, Segmented, Select, setter } from "../../ui/controls.js";
import { Note, Section } from "../../ui/panel-blocks.js";

/** @import { Image } from "../../types.js" */

const PROJECTION = -1;
/** @type {Record<string, string>} */
const AXES = {
  Z: "planes",
  T: "times",
  I: "planes",
  Q: "planes",
  C: "channels",
  S: "channels",
  Y: "rows",
  X: "columns",
};

const PAGES = { z: "planes along z", time: "time points", separate: "unrelated images" };

/** @param {string} axes */
const spell = (axes) => [...axes].map((axis) => AXES[axis] ?? axis).join(", ");

/** @param {number} plane */
const planeName = (plane) => (plane === PROJECTION ? "the projection" : `plane ${plane + 1}`);

/** @param {Image} image @param {object} fields @param {(other: Image) => boolean} isAlike */
function offerForAlike(image, fields, isAlike) {
  const alike = (store.images.value ?? []).filter(isAlike);
  const apply = () => store.updateImages([image, ...alike], fields);
  return (
    alike.length > 0 &&
    html`<${Button} onClick=${apply}>Use for ${plural(alike.length, "other image")} too<//>`
  );
}

/** @param {{image: Image}} props */
function Planes({ image }) {
  const { plane, planes, default_plane: usual, annotated_planes: annotated } = image;
  const others = annotated.filter((each) => each !== plane);
  const isAlike = (/** @type {Image} */ other) =>
    other.id !== image.id && other.planes > Math.max(plane, 1) && other.default_plane !== plane;
  const projected = plane === PROJECTION;
  return html`<${Segmented} label="Show" value=${projected} options=${[[false, "One plane"], [true, "Maximum projection"]]}
      onChange=${(/** @type {boolean} */ all) => goToPlane(all ? PROJECTION : Math.floor(planes / 2))} />
    ${!projected && html`<${Checkbox} checked=${colorsObjects.value} onChange=${setter(colorsObjects)}>One colour for each ${objectNoun.value}<//>`}
    ${
      others.length > 0 &&
      html`<${Field} label="Also traced">
      <${Select} value=${null} options=${[[null, plural(others.length, "other plane")], ...others.map((each) => [each, `Go to ${planeName(each)}`])]} onChange=${goToPlane} />
    <//>`
    }
    <small>Trace on any plane. This stack opens on ${planeName(usual)}, and is measured ${usual === PROJECTION ? "there, as one flat image" : "through all its planes"}.</small>
    ${plane !== usual && html`<${Button} onClick=${() => store.updateImages([image], { plane })}>Use ${planeName(plane)} instead<//>`}
    ${offerForAlike(image, { plane }, isAlike)}`;
}

/** @param {{image: Image}} props */
function Pages({ image }) {
  const stack = store.stack.value;
  if (!stack || stack.pages === "both") return null;
  const automatic = stack.guessed
    ? `Guessed: ${PAGES[stack.pages]}`
    : stack.unstated
      ? "Guess from the objects"
      : "As the file says";
  const isAlike = (/** @type {Image} */ other) =>
    other.planes > 1 && other.info.axes === image.info.axes && other.pages !== image.pages;
  return html`<${Field} label="Pages are">
      <${Select} value=${image.pages} options=${[[null, automatic], ...Object.entries(PAGES)]}
        onChange=${(/** @type {string | null} */ pages) => store.updateImage(image.id, { pages })} />
    <//>
    ${image.pages && offerForAlike(image, { pages: image.pages }, isAlike)}`;
}

/** @param {{image: Image}} props */
function Axes({ image }) {
  const { axes, axes_choices: choices, axes_guessed: guessed } = image.info;
  const options = [...new Set([axes, ...choices])].map((choice) => [choice, spell(choice)]);
  const isAlike = (/** @type {Image} */ other) =>
    other.info.axes_guessed && other.info.axes !== axes && other.info.axes_choices.includes(axes);
  return html`${guessed && !image.pages && html`<${Note} warning>The file does not say what its axes are, so this is a guess.<//>`}
    <${Field} label="Axes">
      <${Select} value=${axes} options=${options} onChange=${(/** @type {string} */ chosen) => store.updateImage(image.id, { axes: chosen })} />
    <//>
    ${image.axes && offerForAlike(image, { axes }, isAlike)}`;
}

/** The controls for which of a file's pixels are worked on. Nothing, for a plain picture. */
export function Stack() {
  const image = store.image.value;
  const hasAxes = image?.info.axes_guessed || image?.axes;
  if (!image || !(hasAxes || image.planes > 1)) return null;
  return html`<${Section} title="Stack">
    ${hasAxes && html`<${Axes} image=${image} />`}
    ${image.planes > 1 && html`<${Pages} image=${image} /><${Planes} image=${image} />`}
  <//>`;
}
