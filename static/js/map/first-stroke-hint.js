import { Feature, LineString, Point } from "../../vendor/ol.js";
import { computed, effect } from "../../vendor/preact.js";
import { store } from "../store.js";
import { toMap } from "./coordinates.js";
import { addOverlay, calm } from "./map.js";
import { COLORS, dotStyle, lineStyle } from "./styles.js";

const LAP_MS = 2200;
const LAPS = 3;

/** A sample project's first stroke, until something is traced. */
export const hint = computed(() => {
  const given = store.project.value?.hint;
  const untouched = store.history.value && !store.annotations.value.size && !store.modelId.value;
  return untouched && given?.image_id === store.imageId.value ? given.points : null;
});

/** Show the hint as a dotted line, with a pen that goes round it a few times. */
export function showHint() {
  const source = addOverlay([
    ...lineStyle(COLORS.selected, { width: 2.5, dash: [0.1, 6] }),
    dotStyle(COLORS.tracing, 5, "#ffffff"),
  ]);
  effect(() => {
    if (!hint.value) return;
    const path = new LineString(hint.value.map(toMap));
    const pen = new Point(path.getFirstCoordinate());
    source.addFeatures([new Feature(path), new Feature(pen)]);
    const start = performance.now();
    let frame = requestAnimationFrame(function move() {
      const laps = (performance.now() - start) / LAP_MS;
      pen.setCoordinates(path.getCoordinateAt(laps % 1));
      if (laps < LAPS && !calm.matches) frame = requestAnimationFrame(move);
    });
    return () => {
      cancelAnimationFrame(frame);
      source.clear();
    };
  });
}
