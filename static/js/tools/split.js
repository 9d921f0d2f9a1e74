import { correcting } from "./correcting.js";

/** @type {import("./tool.js").Tool} */
export const split = {
  label: "Split",
  icon: "Scissors",
  slot: [1, 2],
  key: "S",
  hint: "Draw across an object to cut it in two. The cut finds the boundary, unless you hold Alt.",
  activate: correcting("split"),
};
