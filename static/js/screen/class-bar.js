import { html } from "../../vendor/preact.js";
import { askForClass, chooseClass, selectedObjects } from "../class-actions.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";
import { ClassDot } from "../ui/class-dot.js";
import { Button, IconButton } from "../ui/controls.js";

/** @import { ObjectClass } from "../types.js" */

/** The classes over the image: the one to trace with, or with a selection the one to give it. */
export function ClassBar() {
  if (!store.showsClasses.value) return null;
  const selected = selectedObjects();
  const learned = store.classes.value.filter(({ threshold }) => !threshold);
  if (!learned.length) return null;
  const shown = new Set(selected.length ? selected.map(store.learnedClass) : [store.pen.value]);
  const none = learned.length > 1 ? "Automatic" : "No class";

  /** @param {ObjectClass | undefined} own */
  function chip(own) {
    const tracing = own ? `Trace “${own.name}”` : "Trace without choosing a class";
    const giving = own
      ? `Give the selection this class${selected.some(isProposal) ? ", and accept it" : ""}`
      : "Take the class away";
    return html`<${Button} key=${own?.id} kind="quiet" aria-pressed=${shown.size === 1 && shown.has(own)}
      tip=${selected.length ? giving : tracing} onClick=${() => chooseClass(own)}>
      <${ClassDot} colour=${own?.colour} /><span class="truncate">${own?.name ?? none}</span>
      ${own?.key && html`<kbd aria-hidden="true">${own.key}</kbd>`}
    <//>`;
  }
  return html`<div class="stage-bar class-bar floating" role="group" aria-label="Classes">
    <span class="muted">${selected.length ? "Set to" : "Trace"}</span>
    ${[...learned, undefined].map(chip)}
    <${IconButton} icon="Plus" label="Add a class" onClick=${askForClass} />
  </div>`;
}
