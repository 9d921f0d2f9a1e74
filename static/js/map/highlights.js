import { computed, effect } from "../../vendor/preact.js";
import { store } from "../store.js";
import { toFeature, toImage, toMap, toMapGeometry } from "./coordinates.js";
import { overlaysHidden } from "./layers.js";
import { addLiveOverlay, calm } from "./map.js";
import { addSketch } from "./pen-line.js";
import { COLORS, hairStyle, lineStyle } from "./styles.js";

const SETTLE_MS = 240;
/** More selected shapes than this are drawn as hairlines. */
const FEW = 200;

/** Highlight the selected shapes on the map. */
export function showSelection() {
  const [plain, dashed] = [undefined, [6, 5]].map((dash) =>
    lineStyle(COLORS.selected, { width: 2.5, dash, fill: 0.14 }),
  );
  const hair = hairStyle(COLORS.selected, 0.3);
  const shown = computed(() => (overlaysHidden.value ? [] : store.selection.value));
  addLiveOverlay(plain, () =>
    shown.value.map(({ geometry, origin }) => {
      const feature = toFeature(geometry);
      feature.setStyle(shown.value.length > FEW ? hair : origin === "proposed" ? dashed : plain);
      return feature;
    }),
  );
}

/** Let a stroke glide onto the outline that it was snapped to, and fade there. */
export function showSettling() {
  effect(() => {
    const [shape, ...others] = store.justSnapped.value;
    if (!shape?.tracing || others.length || calm.matches) return;
    const outline = toMapGeometry(shape.geometry);
    const from = shape.tracing.coordinates;
    const to = from.map((point) => toImage(outline.getClosestPoint(toMap(point))));
    const settled = new AbortController();
    const show = addSketch(COLORS.tracing, settled.signal);
    const start = performance.now();
    function step() {
      const time = (performance.now() - start) / SETTLE_MS;
      if (time >= 1) return settled.abort();
      const eased = 1 - (1 - time) ** 3;
      show(
        from.map(([x, y], i) => [x + eased * (to[i][0] - x), y + eased * (to[i][1] - y)]),
        1 - time ** 3,
      );
      requestAnimationFrame(step);
    }
    step();
  });
}
