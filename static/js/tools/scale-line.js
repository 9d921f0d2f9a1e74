import { line } from "../geometry.js";
import { toFeature } from "../map/coordinates.js";
import { addOverlay, captureInput, isDrawing, near, pointOf } from "../map/map.js";
import { COLORS, lineStyle } from "../map/styles.js";
import { store } from "../store.js";
import { activeTool } from "./tool.js";

/** @import { Point } from "../types.js" */

const LABEL = "Scale line";
/** In screen pixels. */
const SHORTEST = 6;

/**
 * Let the user draw one straight line, by a drag or two clicks, and then go back to their tool.
 * @param {(from: Point, to: Point) => void} onLine
 */
export function askForLine(onLine) {
  const previous = activeTool.peek();
  if (previous?.label === LABEL) return;
  const leave = () => {
    activeTool.value = previous;
  };

  /** @param {AbortSignal} signal */
  function activate(signal) {
    const sketch = addOverlay(lineStyle(COLORS.selected, { width: 2 }), signal);
    /** @type {Point | null} */
    let from = null;

    /** @param {PointerEvent} event */
    function press(event) {
      from ??= pointOf(event);
    }
    /** @param {PointerEvent} event */
    function move(event) {
      sketch.clear();
      if (from) sketch.addFeature(toFeature(line([from, pointOf(event)])));
    }
    /** @param {PointerEvent} event */
    function release(event) {
      const to = pointOf(event);
      if (!from || !isDrawing(event) || near(from, to, SHORTEST)) return;
      leave();
      onLine(from, to);
    }
    /** @param {KeyboardEvent} event */
    function cancel(event) {
      if (event.key !== "Escape") return;
      event.preventDefault();
      leave();
    }

    captureInput(signal, { press, move, release, key: cancel });
  }

  const hint = "Drag along something of known length, or click its two ends. Esc cancels.";
  store.select([]);
  activeTool.value = { label: LABEL, icon: "Ruler", hint, activate };
}
