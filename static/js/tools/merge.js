import { correcting } from "./correcting.js";

/** @type {import("./tool.js").Tool} */
export const merge = {
  label: "Merge",
  icon: "Combine",
  slot: [1, 3],
  key: "M",
  hint: "Drag through the pieces that are one object.",
  activate: correcting("merge"),
};
