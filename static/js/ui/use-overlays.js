import { useLayoutEffect } from "../../vendor/preact.js";
import { overlaysHidden } from "../map/layers.js";
import { addOverlay } from "../map/map.js";

/** @import { Feature, Style } from "../../vendor/ol.js" */

/**
 * Show features on the image for as long as the component lives, unless overlays are hidden. `draw` runs
 * again when `inputs` change.
 * @param {(show: (style: Style | Style[], features: Feature[]) => void) => void} draw
 * @param {unknown[]} inputs
 */
export function useOverlays(draw, inputs) {
  const hidden = overlaysHidden.value;
  useLayoutEffect(() => {
    if (hidden) return;
    const controller = new AbortController();
    draw((style, features) => addOverlay(style, controller.signal).addFeatures(features));
    return () => controller.abort();
  }, [hidden, ...inputs]);
}
