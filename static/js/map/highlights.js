import { Feature, LineString } from "../../vendor/ol.js";
import { computed, effect } from "../../vendor/preact.js";
import { store } from "../store.js";
import { toFeature, toMap, toMapGeometry } from "./coordinates.js";
import { overlaysHidden } from "./layers.js";
import { addOverlay, calm } from "./map.js";
import { COLORS, faded, hairStyle, lineStyle } from "./styles.js";

const SETTLE_MS = 320;
/** More than this at once are no longer something to watch. */
const FEW = 200;

export function showSelection() {
  const [plain, dashed] = [undefined, [6, 5]].map((dash) =>
    lineStyle(COLORS.selected, { width: 2.5, dash, fill: 0.14 }),
  );
  const hair = hairStyle(COLORS.selected, 0.3);
  const source = addOverlay(plain);
  const shown = computed(() => (overlaysHidden.value ? [] : store.selection.value));
  effect(() => {
    const features = shown.value.map(({ geometry, origin }) => {
      const feature = toFeature(geometry);
      feature.setStyle(shown.value.length > FEW ? hair : origin === "proposed" ? dashed : plain);
      return feature;
    });
    source.clear();
    source.addFeatures(features);
  });
}

/** Let each stroke glide onto the outline that it was snapped to, and fade there. */
export function showSettling() {
  const source = addOverlay([]);

  /** @param {import("../types.js").Shape} shape */
  function settle({ geometry, tracing }) {
    const outline = toMapGeometry(geometry);
    const from = tracing?.coordinates.map(toMap) ?? [];
    const to = from.map((point) => outline.getClosestPoint(point));
    const stroke = new LineString(from);
    const feature = new Feature(stroke);
    const start = performance.now();
    function step() {
      const time = (performance.now() - start) / SETTLE_MS;
      if (time >= 1) return source.removeFeature(feature);
      const eased = 1 - (1 - time) ** 3;
      stroke.setCoordinates(
        from.map(([x, y], i) => [x + eased * (to[i][0] - x), y + eased * (to[i][1] - y)]),
      );
      feature.setStyle(lineStyle(faded(COLORS.tracing, 1 - time ** 3), { width: 2 })[1]);
      requestAnimationFrame(step);
    }
    source.addFeature(feature);
    step();
  }

  effect(() => {
    const shapes = store.justSnapped.value;
    if (!calm.matches && shapes.length < FEW) shapes.forEach(settle);
  });
}
