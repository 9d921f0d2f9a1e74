import { VectorSource } from "../../vendor/ol.js";
import { computed, effect, signal } from "../../vendor/preact.js";

/** @param {string} label @param {boolean} visible @param {number} opacity */
function layerSetting(label, visible, opacity = 1) {
  const on = signal(visible);
  return {
    label,
    visible: on,
    opacity: signal(opacity),
    shown: computed(() => on.value && !overlaysHidden.value),
  };
}

export const overlaysHidden = signal(false);
/** What is found is tinted, so that what was missed stands out. */
export const filled = signal(true);
export const byDirection = signal(false);

/** What the user can show over the image, from the top down. */
export const layers = {
  outlines: layerSetting("Outlines", true),
  tracings: layerSetting("Tracings", true, 0.8),
  proposals: layerSetting("Proposals", true),
  regions: layerSetting("Background and regions", true),
  grid: layerSetting("Grid", false, 0.8),
  correctedGrid: layerSetting("Corrected grid", false, 0.8),
  boundaries: layerSetting("Detected boundaries", true, 0.5),
  doubt: layerSetting("Doubt", false, 0.7),
};

export const gridsVisible = computed(() => layers.grid.visible.value || layers.correctedGrid.visible.value);

/**
 * Stack a map layer in its place, and let it follow its setting. An empty one is hidden, or it would be
 * blended into every frame.
 * @template {import("ol/layer/Layer.js").default} T
 * @param {keyof typeof layers} name @param {T} layer @param {unknown} source Where its features are, if it has any.
 */
export function bindLayer(name, layer, source = layer.getSource()) {
  const empty = signal(source instanceof VectorSource);
  if (source instanceof VectorSource) {
    source.on("change", () => {
      empty.value = source.isEmpty();
    });
  }
  layer.setZIndex(50 - Object.keys(layers).indexOf(name));
  effect(() => {
    layer.setVisible(layers[name].shown.value && !empty.value);
    layer.setOpacity(layers[name].opacity.value);
  });
  return layer;
}
