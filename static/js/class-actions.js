import { store } from "./store.js";
import { ask } from "./ui/dialog.js";

/** @import { ObjectClass } from "./types.js" */

export const DIGITS = [..."123456789"];

/** The selected shapes that can have a class. */
export const selectedObjects = () => store.selection.value.filter(({ kind }) => kind === "object");

/** Give a class to the selection, or else pick it for tracing. @param {ObjectClass | undefined} own */
export const chooseClass = (own) =>
  selectedObjects().length ? store.giveClass(own, selectedObjects()) : store.pickClass(own);

/** Ask for a new class's name, and pick it. */
export const askForClass = () =>
  ask(
    { title: "Add a class", label: "Name, such as live, dead, pore or nucleus", verb: "Add" },
    async (name) => store.pickClass(await store.addClass({ name })),
  );

/** Whether the digits belong to the classes. The channels then need Shift. */
export const classesHaveKeys = () => store.classes.value.some(({ key, threshold }) => key && !threshold);

/** @type {import("./ui/action.js").Action} */
export const classKeys = {
  label: "Pick or give a class",
  icon: "CircleDot",
  keys: DIGITS,
  enabled: classesHaveKeys,
  run(key) {
    const own = store.classes.value.find((each) => each.key === key && !each.threshold);
    if (own) chooseClass(own);
  },
};
