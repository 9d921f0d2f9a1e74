import { closeAlongBorder } from "../close-along-border.js";
import { comesBack, line, polygon } from "../geometry.js";
import { zoom } from "../map/map.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";
import { selectAt } from "./select.js";

/** @import { Point } from "../types.js" */
/** @import { Tool } from "./tool.js" */

/** Returns a function that closes a stroke round an object which a border of the open image cuts. */
export function borderCloser() {
  const image = /** @type {import("../types.js").Image} */ (store.image.peek());
  const regions = [...store.annotations.peek().values()].filter(({ kind }) => kind === "excluded");
  const where = { image, excluded: regions.map(({ geometry }) => geometry), zoom: zoom.peek() };
  return (/** @type {Point[]} */ points) => closeAlongBorder(points, where);
}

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

/**
 * Saves a stroke as an object if the user closed it, if it runs from border to border, or if `isRound` says so.
 * @param {(points: Point[]) => boolean} isRound
 * @returns {import("../map/strokes.js").StrokeHandlers["onStroke"]}
 */
const tracing =
  (isRound) =>
  (points, { altKey, closed }) => {
    const cut = closed ? null : borderCloser()(points);
    return addTracing(cut ?? points, { closed: closed || Boolean(cut) || isRound(points), asDrawn: altKey });
  };

/** Save a stroke as closed or open, by its shape. */
const traceEither = tracing(comesBack);

/** Save a stroke as an object, however wide its gap. */
export const traceClosed = tracing((points) => points.length > 2);

/** @type {Tool} */
export const trace = {
  label: "Trace",
  icon: "Lasso",
  slot: [0, 1],
  key: "T",
  hint: "Draw roughly round an object. Hold Alt to keep the stroke as drawn. Click an object to select it.",
  activate: (signal) =>
    captureStrokes(signal, { color: COLORS.tracing, onStroke: traceEither, onClick: selectAt }),
};

/** @type {Tool} */
export const tracePoints = {
  label: "Trace point by point",
  icon: "Waypoints",
  slot: [0, 2],
  key: "P",
  hint: "Click round an object, then click the first point or press Enter.",
  activate: (signal) => captureStrokes(signal, { color: COLORS.tracing, onStroke: traceClosed }),
};

/** @type {Tool} */
export const traceOpen = {
  label: "Trace a piece of boundary",
  icon: "Spline",
  slot: [0, 3],
  key: "L",
  hint: "Draw along any stretch of boundary. It need not close.",
  activate: (signal) =>
    captureStrokes(signal, {
      color: COLORS.tracing,
      onStroke: (points, { altKey }) => addTracing(points, { closed: false, asDrawn: altKey }),
    }),
};
