import { effect, signal } from "../../vendor/preact.js";
import { store } from "../store.js";
import { stroking } from "./strokes.js";

const PAINTING_MS = 60;

/** While a stroke is dragged, snapped and painted. */
const penBusy = signal(false);
effect(() => {
  if (stroking.value === "drag") {
    penBusy.value = true;
    return;
  }
  if (store.unsaved.value.length && !store.outbox.problem.value) return;
  const timer = setTimeout(() => {
    penBusy.value = false;
  }, PAINTING_MS);
  return () => clearTimeout(timer);
});

/**
 * A signal that follows `source`, but not while the pen is busy: drawing what a new model found would slow the stroke.
 * @template T @param {import("@preact/signals").ReadonlySignal<T>} source
 */
export function deferWhileDrawing(source) {
  const shown = signal(source.peek());
  effect(() => {
    if (!penBusy.value) shown.value = source.value;
  });
  return shown;
}
