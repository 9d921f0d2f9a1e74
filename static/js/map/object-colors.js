// An object's colour: that of its class, or in a stack its own through all the planes.
import { computed, effect, signal } from "../../vendor/preact.js";
import { store } from "../store.js";

/** @import { Section } from "../store/stack.js" */
/** @import { Shape } from "../types.js" */

/** For a proposal that the planes round it do not bear out, and that is not counted. */
const DROPPED = "#8d929c";
const NO_CLASS = "#e9ebef";
const HUES = 24;

/** Every second one is paler, which tells neighbouring hues apart. */
const PALETTE = Array.from({ length: HUES }, (_, step) => {
  const lightness = step % 2 ? 0.79 : 0.65;
  const channel = (/** @type {number} */ offset) => {
    const turn = (offset + (12 * step) / HUES) % 12;
    const value = lightness - (1 - lightness) * Math.max(-1, Math.min(turn - 3, 9 - turn, 1));
    return (256 + Math.round(255 * value)).toString(16).slice(1);
  };
  return `#${[0, 8, 4].map(channel).join("")}`;
});

export const colorsObjects = signal(true);
effect(() => {
  colorsObjects.value = !store.showsClasses.value;
});

/** The colour of a section's object. @param {Section} section */
export const colorOf = ({ number, hue }) => (number ? PALETTE[Math.floor(hue * HUES) % HUES] : DROPPED);

/** Links are edited in these colours, whatever is chosen. */
export const editsLinks = signal(false);

const isShown = computed(
  () => (colorsObjects.value || editsLinks.value) && store.stack.value?.pages !== "separate",
);

/** The way from a shape to its object's colour, if it has one. */
export const objectColor = computed(() => {
  const sectionOf = isShown.value ? store.sectionOf.value : null;
  const byClass = store.showsClasses.value && store.classesShown.value;
  return (/** @type {Shape} */ shape) => {
    const section = sectionOf?.(shape);
    if (section) return colorOf(section);
    return byClass ? (store.classOf(shape)?.colour ?? NO_CLASS) : undefined;
  };
});
