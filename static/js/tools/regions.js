import { markRegionComplete } from "../dialogs/complete.js";
import { boxArea, comesBack, polygon } from "../geometry.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";

/** @import { Geometry, Point } from "../types.js" */
/** @import { Tool } from "./tool.js" */

/** A stroke that does not come back round spans a box. @param {Point[]} points @param {boolean} closed */
function areaOf(points, closed) {
  return closed || comesBack(points)
    ? polygon(points)
    : boxArea([...points[0], ...points[points.length - 1]]);
}

/** @param {"complete" | "excluded"} kind @param {(area: Geometry) => unknown} mark @returns {Tool["activate"]} */
const drawRegions = (kind, mark) => (signal) =>
  captureStrokes(signal, {
    color: COLORS[kind],
    onStroke: (points, { closed }) => mark(areaOf(points, closed)),
  });

/** @type {Tool} */
export const completeRegion = {
  label: "Complete region",
  icon: "SquareCheck",
  slot: [2, 0],
  key: "K",
  hint: "Draw round, or diagonally across, an area where every object is outlined. The rest of it is background.",
  activate: drawRegions("complete", markRegionComplete),
};

/** @type {Tool} */
export const excludedRegion = {
  label: "Excluded region",
  icon: "Ban",
  slot: [2, 1],
  key: "X",
  hint: "Draw round, or diagonally across, what learning and measuring should ignore, such as a scale bar.",
  activate: drawRegions("excluded", (geometry) =>
    store.submit({ label: "Excluded region", created: [{ geometry, kind: "excluded", origin: "as_drawn" }] }),
  ),
};
