import { boundsOf, boxOf, contains, distance, line, meets } from "../geometry.js";
import { layers } from "../map/layers.js";
import { drawnProposals } from "../map/shapes.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";
import { selectAt } from "./select.js";

/** The share of a proposal's width that a stroke must run in it, so that grazing it does nothing. */
const CROSSING = 0.4;

/** The proposals on show that a stroke runs through. @param {import("../types.js").Point[]} points */
function crossedBy(points) {
  const around = boxOf(points);
  const steps = points.slice(1).flatMap((to, i) => {
    const [from, length] = [points[i], distance(points[i], to)];
    const count = Math.min(Math.ceil(length), 50);
    const at = (/** @type {number} */ k) =>
      from.map((start, axis) => start + ((to[axis] - start) * (k + 0.5)) / count);
    return Array.from({ length: count }, (_, k) => ({ point: at(k), length: length / count }));
  });
  return [...(layers.proposals.shown.peek() ? drawnProposals.peek().values() : [])].filter(({ geometry }) => {
    const box = boundsOf(geometry);
    if (!meets(box, around)) return false;
    const run = steps.reduce((sum, { point, length }) => sum + (contains(geometry, point) ? length : 0), 0);
    return run > CROSSING * Math.min(box[2] - box[0], box[3] - box[1]);
  });
}

/** @type {import("./tool.js").Tool} */
export const background = {
  label: "Background stroke",
  icon: "Brush",
  slot: [0, 4],
  key: "B",
  hint: "Scribble where there is no object. Proposals that you strike through are rejected.",
  activate: (signal) =>
    captureStrokes(signal, {
      color: COLORS.background,
      onClick: selectAt,
      onStroke(points) {
        const crossed = crossedBy(points);
        return store.submit({
          label: "Background stroke",
          created: [
            { geometry: line(points), kind: "background", origin: "as_drawn" },
            ...crossed.map(({ geometry }) => ({ geometry, origin: /** @type {const} */ ("rejected") })),
          ],
          consumed: crossed.map(({ id }) => id),
        });
      },
    }),
};
