import { goesRound, line, polygon } from "../geometry.js";
import { zoom } from "../map/map.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";
import { selectAt } from "./select.js";

/** @import { Point } from "../types.js" */
/** @import { Tool } from "./tool.js" */

/** How near the image's edge a stroke's ends count as on it, in screen pixels. */
const EDGE = 8;

/**
 * Save a stroke as an object or, if it is open, as a piece of boundary.
 * @param {Point[]} points @param {{closed: boolean, asDrawn?: boolean}} how
 */
function addTracing(points, { closed, asDrawn }) {
  const geometry = closed ? polygon(points) : line(points);
  const kind = closed ? "object" : "boundary";
  store.select([]);
  return store.submit({
    label: "Trace",
    created: [{ geometry, kind, origin: asDrawn ? "as_drawn" : "traced", zoom: zoom.peek() }],
  });
}

/** Save a stroke as closed or open, by its shape. @param {Point[]} points @param {{altKey: boolean, closed: boolean}} how */
function traceEither(points, { altKey, closed }) {
  const image = store.image.peek();
  if (image)
    addTracing(points, { closed: closed || goesRound(points, image, EDGE / zoom.peek()), asDrawn: altKey });
}

/** Save a stroke as an object, however wide its gap. @param {Point[]} points @param {{altKey: boolean}} how */
export const traceClosed = (points, { altKey }) =>
  addTracing(points, { closed: points.length > 2, asDrawn: altKey });

/** @type {Tool} */
export const trace = {
  label: "Trace",
  icon: "Lasso",
  key: "T",
  hint: "Draw roughly round an object. Hold Alt to keep the stroke as drawn. Click an object to select it.",
  activate: (signal) =>
    captureStrokes(signal, { color: COLORS.tracing, onStroke: traceEither, onClick: selectAt }),
};

/** @type {Tool} */
export const tracePoints = {
  label: "Trace point by point",
  icon: "Waypoints",
  key: "P",
  hint: "Click round an object, then click the first point or press Enter.",
  activate: (signal) => captureStrokes(signal, { color: COLORS.tracing, onStroke: traceClosed }),
};

/** @type {Tool} */
export const traceOpen = {
  label: "Trace a piece of boundary",
  icon: "Spline",
  key: "L",
  hint: "Draw along any stretch of boundary. It need not close.",
  activate: (signal) =>
    captureStrokes(signal, {
      color: COLORS.tracing,
      onStroke: (points, { altKey }) => addTracing(points, { closed: false, asDrawn: altKey }),
    }),
};
