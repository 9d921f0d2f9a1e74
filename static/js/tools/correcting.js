import { effect, signal } from "../../vendor/preact.js";
import { api, imagePath, untilAnswered } from "../api.js";
import { boxOf, line, linesOf, meets } from "../geometry.js";
import { toFeature } from "../map/coordinates.js";
import { addOverlay, zoom } from "../map/map.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS, lineStyle } from "../map/styles.js";
import { createQueue } from "../queue.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";
import { watchImage } from "./tool.js";

/** @import { Point } from "../types.js" */
/** @typedef {"split" | "merge" | "redraw" | "hole"} Correction */

/** In image pixels: how far from a stroke the server looks for objects. */
const REACH = 10;

/** Corrections go one after another, as each is worked out from what the last one left. */
const inTurn = createQueue();

/** How many are waiting for the server. Unlike the outbox's edits, they would not outlast the page. */
export const waitingCorrections = signal(0);

/** The proposals round a stroke, and their neighbours. @param {Point[]} points */
function proposalsNear(points) {
  const shapes = [...store.proposals.peek().values(), ...store.annotations.peek().values()]
    .filter(({ kind }) => kind === "object")
    .map((shape) => ({ shape, box: boxOf(linesOf(shape.geometry).flat()) }));
  const drawn = boxOf(points, REACH);
  const touched = shapes
    .filter(({ box }) => meets(box, drawn))
    .flatMap(({ box }) => [box.slice(0, 2), box.slice(2)]);
  const around = boxOf([...points, ...touched], REACH);
  return shapes
    .filter(({ shape, box }) => isProposal(shape) && meets(box, around))
    .map(({ shape: { id, geometry } }) => ({ id, geometry }));
}

/** @returns {Promise<void>} Resolves when the server has all that the user sees. */
function saved() {
  return new Promise((resolve) => {
    const stop = effect(() => {
      if (!store.outbox.entries.value.length) queueMicrotask(() => resolve(stop()));
    });
  });
}

/**
 * Have the server work out a correction, and submit it as one undo step. Until then the stroke
 * shows, on its own image.
 * @param {Correction} tool @param {Point[]} stroke @param {{altKey: boolean}} keys
 */
export function correct(tool, stroke, { altKey }) {
  const isOpen = watchImage();
  const path = imagePath(store.image.peek(), "corrections");
  const request = { tool, stroke, snap: !altKey, zoom: zoom.peek(), selected: store.selection.peek()[0]?.id };
  const plane = store.planeKey.peek();
  const hide = effect(() => {
    if (store.planeKey.value !== plane) return;
    const shown = new AbortController();
    addOverlay(lineStyle(COLORS.tracing, { width: 2 }), shown.signal).addFeature(toFeature(line(stroke)));
    return () => shown.abort();
  });

  async function run() {
    await saved();
    if (!isOpen()) return;
    const { change, consumed, reason } = await api.post(path, {
      ...request,
      proposals: proposalsNear(stroke),
    });
    if (!change) return toast(reason);
    if (!isOpen()) return;
    store.select([]);
    store.submit({ ...change, consumed });
  }
  waitingCorrections.value += 1;
  return inTurn(() => untilAnswered(run)).finally(() => {
    waitingCorrections.value -= 1;
    hide();
  });
}

/**
 * @param {Correction} tool
 * @param {import("../map/strokes.js").StrokeHandlers["onClick"]} [onClick]
 * @returns {import("./tool.js").Tool["activate"]}
 */
export const correcting = (tool, onClick) => (signal) =>
  captureStrokes(signal, {
    color: COLORS.tracing,
    onClick,
    onStroke: (points, keys) => correct(tool, points, keys),
  });
