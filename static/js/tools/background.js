import { line } from "../geometry.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";
import { selectAt } from "./select.js";

/** @type {import("./tool.js").Tool} */
export const background = {
  label: "Background stroke",
  icon: "Brush",
  slot: [0, 4],
  key: "B",
  hint: "Scribble where there is no object, above all where the model sees one.",
  activate: (signal) =>
    captureStrokes(signal, {
      color: COLORS.background,
      onClick: selectAt,
      onStroke: (points) =>
        store.submit({
          label: "Background stroke",
          created: [{ geometry: line(points), kind: "background", origin: "as_drawn" }],
        }),
    }),
};
