import { computed, signal } from "../../vendor/preact.js";
import { plural } from "../format-text.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";

/** A proposal counts as confident up to this doubt. */
export const mostDoubt = signal(0.2);

export const confident = computed(() =>
  [...store.proposals.value.values()].filter(
    (shape) => Math.max(shape.doubt ?? 1, store.classDoubt(shape)) <= mostDoubt.value,
  ),
);

/** @type {import("../ui/action.js").Action} */
export const acceptConfident = {
  label: "Accept confident proposals",
  icon: "CheckCheck",
  keys: ["Shift+A"],
  enabled: () => confident.value.length > 0,
  async run() {
    const chosen = confident.value;
    if (await store.accept(chosen)) toast(`Accepted ${plural(chosen.length, "proposal")}.`);
  },
};
