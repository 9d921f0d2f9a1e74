import { effect, signal, untracked } from "../../vendor/preact.js";
import { store } from "../store.js";

/**
 * @typedef {object} Tool
 * @property {string} label
 * @property {import("../ui/controls.js").IconName} icon
 * @property {[number, number]} slot Its group in the toolbar, and its rank in that group.
 * @property {string} [key]
 * @property {string} hint How to use it, in one sentence.
 * @property {string} [cursor] A CSS cursor; a crosshair if not given.
 * @property {() => boolean} [isOffered] Whether it suits the open image; always, if not given.
 * @property {(signal: AbortSignal) => void} activate Choosing another tool or image aborts `signal`.
 */

export const activeTool = signal(/** @type {Omit<Tool, "slot"> | null} */ (null));

/** Keep the active tool at work on the open image. */
export function runTools() {
  effect(() => {
    const tool = activeTool.value;
    if (!tool || !store.planeKey.value) return;
    const controller = new AbortController();
    untracked(() => tool.activate(controller.signal));
    return () => controller.abort();
  });
}
