import { html, signal } from "../../vendor/preact.js";
import { Button, Icon, IconButton } from "./controls.js";

/** @typedef {{text: string, error?: boolean, action?: {label: string, run: () => unknown}}} Toast */

const MS_PER_LETTER = 70;

const toasts = signal(/** @type {Toast[]} */ ([]));

/** @param {Toast} gone */
function dismiss(gone) {
  toasts.value = toasts.value.filter((other) => other !== gone);
}

/** Say something briefly, without getting in the way. @param {string} text @param {Omit<Toast, "text">} [options] */
export function toast(text, options = {}) {
  const added = { text, ...options };
  toasts.value = [...toasts.peek().filter((other) => other.text !== text), added].slice(-3);
  setTimeout(
    () => dismiss(added),
    Math.max(added.error || added.action ? 10_000 : 4000, text.length * MS_PER_LETTER),
  );
}

/** Say what was done, with a button that takes it back. @param {string} text @param {() => unknown} run */
export const offerUndo = (text, run) => toast(text, { action: { label: "Undo", run } });

/** The messages that `toast` shows. */
export function Toasts() {
  /** @param {Toast} shown */
  function act(shown) {
    dismiss(shown);
    shown.action?.run();
  }
  return html`<div class="toasts stack" role="status">
    ${toasts.value.map(
      (shown) => html`<div class="toast floating row">
        <${Icon} name=${shown.error ? "CircleAlert" : "Info"} class=${shown.error ? "danger" : "muted"} />
        <p class="grow">${shown.text}</p>
        ${shown.action && html`<${Button} onClick=${() => act(shown)}>${shown.action.label}<//>`}
        <${IconButton} icon="X" label="Dismiss" onClick=${() => dismiss(shown)} />
      </div>`,
    )}
  </div>`;
}
