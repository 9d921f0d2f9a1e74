import { correcting } from "./correcting.js";
import { selectAt } from "./select.js";

/** @type {import("./tool.js").Tool} */
export const redraw = {
  label: "Redraw a stretch",
  icon: "PenLine",
  slot: [1, 4],
  key: "R",
  hint: "Start on an outline, draw where it should run, and end on it. A neighbour's shared edge moves too.",
  activate: correcting("redraw", selectAt),
};
