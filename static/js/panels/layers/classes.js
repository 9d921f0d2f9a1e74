import { html, signal } from "../../../vendor/preact.js";
import { askForClass, DIGITS } from "../../class-actions.js";
import { whole } from "../../format-text.js";
import { store } from "../../store.js";
import { Button, Field, Icon, IconButton, Input, Segmented, Select } from "../../ui/controls.js";
import { Note, Section } from "../../ui/panel-blocks.js";
import { offerUndo } from "../../ui/toasts.js";
import { setThreshold, ThresholdEditor } from "./threshold.js";

/** @import { ObjectClass } from "../../types.js" */

/** The id of the class whose settings are open. */
const opened = signal(0);
store.projectId.subscribe(() => (opened.value = 0));

const SOURCES = [
  [false, "Examples"],
  [true, "Threshold"],
];

/** @param {ObjectClass[]} classes */
const optionsOf = (classes) => classes.map(({ id, name }) => [id, name]);

/** @param {ObjectClass} own @param {ObjectClass} [heir] */
async function remove(own, heir) {
  await store.removeClass(own.id, heir?.id);
  const done = heir
    ? `Merged “${own.name}” into “${heir.name}”.`
    : `Deleted “${own.name}”. Its outlines stay.`;
  offerUndo(done, () => store.restoreClass(own.id));
}

/** @param {{own: ObjectClass}} props */
function Settings({ own }) {
  const others = store.classes.value.filter((each) => each !== own && !each.threshold);
  const outer = others.filter((each) => !store.liesInside(each));
  const alike = others.filter((each) => store.liesInside(each) === store.liesInside(own));
  const holdsOthers = store.classes.value.some(
    (each) => each !== own && store.classById(each.inside) === own,
  );
  /** @param {keyof ObjectClass} name */
  const set = (name) => (/** @type {unknown} */ value) => store.updateClass(own.id, { [name]: value });
  return html`<div class="class-settings stack">
    <${Field} label="Name"><${Input} value=${own.name} required pattern=".*\\S.*" maxlength="200" onChange=${set("name")} /><//>
    <${Segmented} label="What sets this class" value=${Boolean(own.threshold)} options=${SOURCES}
      onChange=${(/** @type {boolean} */ ruled) => (ruled ? setThreshold(own) : set("threshold")(null))} />
    ${
      own.threshold
        ? html`<${ThresholdEditor} own=${own} />`
        : html`<${Field} label="Key">
            <${Select} value=${own.key} options=${[[null, "None"], ...DIGITS.map((key) => [key, key])]} onChange=${set("key")} />
          <//>
          ${
            outer.length > 0 &&
            !holdsOthers &&
            html`<${Field} label="Lies inside" tip="As nuclei lie in cells. The outer object keeps its whole area.">
              <${Select} value=${store.classById(own.inside)?.id ?? null} options=${[[null, "Nothing"], ...optionsOf(outer)]}
                onChange=${set("inside")} />
            <//>`
          }
          ${
            alike.length > 0 &&
            html`<${Field} label="Merge into">
              <${Select} value=${null} options=${[[null, "Choose…"], ...optionsOf(alike)]}
                onChange=${(/** @type {number | null} */ id) => id && remove(own, store.classById(id))} />
            <//>`
          }`
    }
    <${Button} icon="Trash2" onClick=${() => remove(own)}>Delete the class<//>
  </div>`;
}

/** @param {{own: ObjectClass, count: number}} props */
function Row({ own, count }) {
  const isOpen = opened.value === own.id;
  const outer = store.liesInside(own) && store.classById(own.inside);
  /** @param {{currentTarget: HTMLInputElement}} event */
  const recolour = ({ currentTarget }) => store.updateClass(own.id, { colour: currentTarget.value });
  return html`<div class="row class-row">
      <input type="color" value=${own.colour} aria-label="Colour of ${own.name}" onChange=${recolour} />
      <button type="button" class="row grow" aria-expanded=${isOpen} onClick=${() => (opened.value = isOpen ? 0 : own.id)}>
        <span class="grow truncate">${own.name}${outer && html` <small>in ${outer.name}</small>`}</span>
        <span class="number muted" data-tip="On show in this image">${whole(count)}</span>
        <${Icon} name=${isOpen ? "ChevronDown" : "ChevronRight"} class="muted" />
      </button>
    </div>
    ${isOpen && html`<${Settings} own=${own} />`}`;
}

/** The project's classes, with their settings. */
export function Classes() {
  const classes = store.classes.value;
  const add = html`<${IconButton} icon="Plus" label="Add a class" onClick=${askForClass} />`;
  if (!classes.length) return html`<${Section} title="Classes" actions=${add} />`;
  const found = store.objects.value.map(store.classOf);
  const isUntaught =
    store.showsClasses.value && !found.some(Boolean) && classes.some(({ threshold }) => !threshold);
  return html`<${Section} title="Classes" actions=${add}>
    ${classes.map((own) => html`<${Row} key=${own.id} own=${own} count=${found.filter((each) => each === own).length} />`)}
    ${isUntaught && html`<small>Select an object and press a class’s key, or pick a class and trace. Two of each are enough to start.</small>`}
    ${store.thresholdObstacle.value && html`<${Note} warning>${store.thresholdObstacle.value}<//>`}
  <//>`;
}
