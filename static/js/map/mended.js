import { computed, effect } from "../../vendor/preact.js";
import { api, imagePath, pause } from "../api.js";
import { refresher } from "../store/refresher.js";
import { store } from "../store.js";
import { toFeature } from "./coordinates.js";
import { layers } from "./layers.js";
import { addOverlay } from "./map.js";
import { colorOf, colorsObjects } from "./object-colors.js";
import { COLORS, lineStyle } from "./styles.js";

/** @import { Outlined } from "../store/stack.js" */

/** They are worked out for a plane that the user stays on. */
const DWELL_MS = 250;

/** Show the objects that the planes round the open one add to it or reshape, as they are measured. */
export function showMended() {
  const source = addOverlay([]);
  const loader = refresher(async (cancelled) => {
    await pause(DWELL_MS);
    /** @type {{sections: Outlined[]}} */
    const { sections } = await api.get(imagePath(store.image.peek(), "sections/mended"), {}, cancelled);
    for (const section of sections) {
      const feature = toFeature(section.geometry);
      const color = colorsObjects.peek() ? colorOf(section) : COLORS.proposal;
      feature.setStyle(lineStyle(color, { width: 1.4, dash: [9, 3, 1, 3], fill: 0.1 }));
      source.addFeature(feature);
    }
  });
  const isWanted = computed(() => store.stack.value?.is_current && layers.proposals.shown.value);
  effect(() => {
    store.planeKey.value;
    colorsObjects.value;
    if (!source.isEmpty()) source.clear();
    if (store.linkingKey.value && store.modelId.value && isWanted.value) loader.refresh();
    return loader.cancel;
  });
}
