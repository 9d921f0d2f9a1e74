import { shapeAt, shapesIn } from "../map/shapes.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";
import { dragVertices } from "./vertices.js";

/**
 * Select what is at `point`; Shift adds it or takes it out. Returns whether there was anything to do.
 * @param {import("../types.js").Point} point @param {{shiftKey: boolean}} event
 */
export function selectAt(point, { shiftKey }) {
  const shape = shapeAt(point);
  const before = store.selection.peek();
  const others = before.filter(({ id }) => id !== shape?.id);
  if (!shiftKey) store.select(shape ? [shape] : []);
  else if (shape) store.select(others.length < before.length ? others : [...others, shape]);
  return Boolean(shape || before.length);
}

/** @type {import("./tool.js").Tool} */
export const select = {
  label: "Select",
  icon: "MousePointer2",
  slot: [0, 0],
  key: "V",
  hint: "Click an object, or draw round several. Shift adds. Drag the edge of a selected one to reshape it.",
  cursor: "default",

  activate(signal) {
    dragVertices(signal);
    captureStrokes(signal, {
      color: COLORS.selected,
      onClick(point, event) {
        selectAt(point, event);
        return true;
      },
      onStroke(points, { shiftKey }) {
        const shapes = [...(shiftKey ? store.selection.peek() : []), ...shapesIn(points)];
        store.select([...new Map(shapes.map((shape) => [shape.id, shape])).values()]);
      },
    });
  },
};
