import { correct, correcting } from "./correcting.js";

/** @type {import("./tool.js").Tool} */
export const hole = {
  label: "Hole",
  icon: "Donut",
  slot: [1, 5],
  key: "O",
  hint: "Draw round a hole in an object. Click in a hole to fill it.",
  activate: correcting("hole", (point, keys) => {
    correct("hole", [point], keys);
    return true;
  }),
};
