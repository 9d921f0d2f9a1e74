import { boundsOf, boxOf, line, meets } from "../geometry.js";
import { toFeature } from "../map/coordinates.js";
import { addLiveOverlay, zoom } from "../map/map.js";
import { drawnProposals } from "../map/shapes.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS, lineStyle } from "../map/styles.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";

/** @import { Correction, Point } from "../types.js" */

/** In image pixels: how far from a stroke the server looks for objects. */
const REACH = 10;

/**
 * The proposals on show round a stroke, and their neighbours. A highlighted one may be from an earlier model.
 * @param {Point[]} points
 */
function proposalsNear(points) {
  const highlighted = new Map(
    store.selection
      .peek()
      .filter(isProposal)
      .map((shape) => [shape.id, shape]),
  );
  const shapes = [
    ...new Map([...drawnProposals.peek(), ...highlighted, ...store.annotations.peek()]).values(),
  ]
    .filter(({ kind }) => kind === "object")
    .map((shape) => ({ shape, box: boundsOf(shape.geometry) }));
  const drawn = boxOf(points, REACH);
  const touched = shapes
    .filter(({ box }) => meets(box, drawn))
    .flatMap(({ box }) => [box.slice(0, 2), box.slice(2)]);
  const around = boxOf([...points, ...touched], REACH);
  return shapes
    .filter(({ shape, box }) => isProposal(shape) && meets(box, around))
    .map(({ shape }) => ({
      id: shape.id,
      geometry: shape.geometry,
      highlighted: highlighted.has(shape.id),
      class_id: store.learnedClass(shape)?.id,
    }));
}

/** Save a correction as one undo step. @param {Correction["tool"]} tool @param {Point[]} stroke @param {{altKey: boolean}} keys */
export async function correct(tool, stroke, { altKey }) {
  const selected = store.selection.peek().map(({ id }) => id);
  const proposals = proposalsNear(stroke);
  const correction = {
    tool,
    stroke,
    proposals,
    selected: selected[0],
    class_id: store.pen.peek()?.id,
    snap: !altKey,
    zoom: zoom.peek(),
  };
  if (await store.correct(correction))
    store.select(store.selection.peek().filter(({ id }) => !selected.includes(id)));
}

/** Show the strokes of the corrections that the server has yet to work out. */
export function showWaitingCorrections() {
  addLiveOverlay(lineStyle(COLORS.tracing, { width: 2 }), () =>
    store.unsaved.value.flatMap(({ body }) =>
      body.correction ? toFeature(line(body.correction.stroke)) : [],
    ),
  );
}

/**
 * The `activate` of a tool whose strokes are corrections.
 * @param {Correction["tool"]} tool
 * @param {import("../map/strokes.js").StrokeHandlers["onClick"]} [onClick]
 * @returns {import("./tool.js").Tool["activate"]}
 */
export const correcting = (tool, onClick) => (signal) =>
  captureStrokes(signal, {
    color: COLORS.tracing,
    onClick,
    onStroke: (points, keys) => correct(tool, points, keys),
  });
