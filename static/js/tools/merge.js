import { correcting } from "./correcting.js";

/** @type {import("./tool.js").Tool} */
export const merge = {
  label: "Merge",
  icon: "Combine",
  key: "M",
  hint: "Drag through the pieces that are one object.",
  activate: correcting("merge"),
};
