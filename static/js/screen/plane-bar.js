import { html } from "../../vendor/preact.js";
import { percent, plural } from "../format-text.js";
import { aimedPlane, goToPlane, objectNoun, planeActions, rowLength } from "../planes.js";
import { store } from "../store.js";
import { alongTime, link } from "../tools/link.js";
import { activeTool } from "../tools/tool.js";
import { ActionButton } from "../ui/action.js";
import { Button, IconButton, Segmented, Slider, Spinner, setter } from "../ui/controls.js";

/** @import { Action } from "../ui/action.js" */
/** @import { Image } from "../types.js" */

/** @type {Record<string, string>} */
const NAMES = { time: "Frame", separate: "Page" };

/**
 * One axis of a stack, with a mark on each position that holds work.
 * @param {{name: string, at: number, count: number, marked: number[], steps: Action[], onMove: (at: number) => void}} props
 */
function Axis({ name, at, count, marked, steps, onMove }) {
  const mark = (/** @type {number} */ each) =>
    html`<i style=${{ left: `${(100 * each) / (count - 1)}%` }} />`;
  return html`<div class="axis">
    <span class="number" style=${{ minWidth: `${7 + 2 * String(count).length}ch` }}>
      <span class="muted">${name}</span> ${at + 1}<span class="muted"> / ${count}</span>
    </span>
    <${ActionButton} action=${steps[0]} />
    <div class="marked-slider">
      <div class="marks" aria-hidden="true">${[...new Set(marked)].map(mark)}</div>
      <${Slider} aria-label=${`${name} ${at + 1} of ${count}`} min="0" max=${count - 1} value=${at} onInput=${onMove} />
    </div>
    <${ActionButton} action=${steps[1]} />
  </div>`;
}

/** @param {{image: Image}} props */
function Linking({ image }) {
  const [stack, job] = [store.stack.value, store.linkingJob.value];
  if (job) {
    return html`<${Spinner} /><span class="number">Linking ${percent(job.progress)}</span>
      <${IconButton} icon="X" label="Stop linking. What is done is kept." onClick=${store.stopLinking} />`;
  }
  if (!stack || !(store.modelId.value || image.stack_outlines)) return null;
  if (stack.is_current) return html`<span class="number">${plural(stack.count, objectNoun.value)}</span>`;
  return html`<${Button} kind="quiet" icon="Link" onClick=${store.linkStack}
    tip="Find the objects of every plane, and join them">${stack.key ? "Link again" : "Link all planes"}<//>`;
}

/** The bar over a stack that moves through its planes. */
export function PlaneBar() {
  const image = store.image.value;
  if (!image || image.planes < 2 || image.plane < 0) return null;
  const { previous, next, earlier, later } = planeActions;
  const [plane, length, pages] = [aimedPlane.value, rowLength.value, store.stack.value?.pages ?? "z"];
  const [row, place] = [Math.floor(plane / length), plane % length];
  const worked = image.annotated_planes.filter(
    (each) => each >= 0 && !(store.history.value && each === image.plane),
  );
  if (store.annotations.value.size) worked.push(image.plane);
  const inRow = worked.map((each) => each - row * length).filter((each) => each >= 0 && each < length);
  return html`<div class="stage-bar planes floating" role="group" aria-label="Planes">
    <div class="grow">
      <${Axis} name=${NAMES[pages] ?? "Plane"} at=${place} count=${length} marked=${inRow} steps=${[previous, next]}
        onMove=${(/** @type {number} */ at) => goToPlane(row * length + at)} />
      ${
        pages === "both" &&
        html`<${Axis} name="Frame" at=${row} count=${image.planes / length} steps=${[earlier, later]}
          marked=${worked.map((each) => Math.floor(each / length))}
          onMove=${(/** @type {number} */ at) => goToPlane(at * length + place)} />`
      }
    </div>
    ${
      pages === "both" && activeTool.value === link
        ? html`<${Segmented} label="Links to edit" value=${alongTime.value} options=${[[false, "In z"], [true, "In time"]]}
            onChange=${setter(alongTime)} />`
        : html`<div class="linking"><${Linking} image=${image} /></div>`
    }
  </div>`;
}
