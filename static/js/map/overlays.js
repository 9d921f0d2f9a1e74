import { effect, useLayoutEffect } from "../../vendor/preact.js";
import { overlaysHidden } from "./layers.js";
import { addOverlay } from "./map.js";

/** @import { Feature, Style } from "../../vendor/ol.js" */
/** @typedef {(show: (style: Style | Style[], features: Feature[]) => void) => unknown} Draw */

/**
 * Show features on the image unless overlays are hidden. `draw` runs again when a signal that it reads changes.
 * @param {Draw} draw @returns {() => void} Takes them away.
 */
export const drawOverlays = (draw) =>
  effect(() => {
    if (overlaysHidden.value) return;
    const controller = new AbortController();
    draw((style, features) => addOverlay(style, controller.signal).addFeatures(features));
    return () => controller.abort();
  });

/** The same for as long as a component lives, and anew when `inputs` change. @param {Draw} draw @param {unknown[]} inputs */
export const useOverlays = (draw, inputs) => useLayoutEffect(() => drawOverlays(draw), inputs);
