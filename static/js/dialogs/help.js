import { html } from "../../vendor/preact.js";
import { keyCaps } from "../ui/action.js";
import { Icon } from "../ui/controls.js";
import { Dialog, dialog } from "../ui/dialog.js";

/** @import { Action } from "../ui/action.js" */

const GESTURES = [
  { label: "Keep a stroke as drawn", icon: "PenLine", keys: ["hold Alt"] },
  { label: "Add to the selection", icon: "MousePointerClick", keys: ["Shift+click"] },
  { label: "Pan", icon: "Hand", keys: ["Space or middle drag"] },
  { label: "Zoom", icon: "Search", keys: ["wheel or pinch"] },
];

/** @param {string[]} keys */
const shortcut = (keys) => (keys.length > 2 ? `${keys[0]} to ${keys.at(-1)}` : keyCaps(keys[0]));

/** Open the help, with the shortcuts of `actions`. @param {Record<string, Action[]>} actions */
export function showHelp(actions) {
  const { Tools, Editing, Viewing, ...special } = actions;
  const groups = { Tools, "Mouse and pen": GESTURES, Editing, Viewing, ...special };
  dialog.value = html`<${Dialog} title="How Edgewise works" wide>
    <p class="muted">
      Draw roughly round a few objects, and each stroke snaps onto the boundary. The model learns by itself and
      proposes the rest. Accept, reject or fix its proposals; each verdict teaches it. Then check a few frames
      in the Measure tab, and export.
    </p>
    <div class="shortcuts">
      ${Object.entries(groups).map(
        ([group, members]) => html`<section><h3>${group}</h3><ul>
          ${members.map(
            ({ label, icon, keys }) => html`<li class="row">
              <${Icon} name=${icon} class="muted" /><span class="grow">${label}</span>${keys.length > 0 && html`<kbd>${shortcut(keys)}</kbd>`}
            </li>`,
          )}
        </ul></section>`,
      )}
    </div>
  <//>`;
}
