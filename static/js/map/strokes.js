import { signal as createSignal } from "../../vendor/preact.js";
import { comesBack } from "../geometry.js";
import { captureInput, near, pointOf, viewport } from "./map.js";
import { addSketch } from "./pen-line.js";

/** @import { Point } from "../types.js" */

/** In screen pixels. */
const CLICK_RADIUS = 4;
const CLOSING_RADIUS = 9;
const POINT_SPACING = 1.5;

/** The stroke under way: being dragged, being clicked point by point, or none. */
export const stroking = createSignal(/** @type {"drag" | "points" | null} */ (null));

/** Takes back the last point of the stroke under way, if there is one. Until it ends, that is what Undo does. */
export const takeBackPoint = createSignal(/** @type {(() => void) | null} */ (null));

/**
 * @typedef {object} StrokeHandlers
 * @property {string} color
 * @property {(points: Point[], how: {altKey: boolean, shiftKey: boolean, closed: boolean}) => unknown} onStroke
 *   Gets at least two points. `closed` means that the user clicked the first point again.
 * @property {(point: Point, event: PointerEvent) => boolean} [onClick]
 *   Returns whether it used the click. If not, the click starts a stroke made point by point.
 * @property {(points: Point[]) => Point[]} [sketch] What to show of a stroke, if not its points.
 */

/** Whether a drag went round something, and was more than a shaky click. @param {Point[]} points */
const isLoop = (points) =>
  points.some((point) => !near(point, points[0], CLOSING_RADIUS)) && comesBack(points);

/**
 * Let the user draw by dragging, or point by point, until `signal` aborts. Enter or a double click ends a
 * stroke, Backspace or Undo takes back a point, and Esc gives up.
 * @param {AbortSignal} signal @param {StrokeHandlers} handlers
 */
export function captureStrokes(signal, { color, onStroke, onClick, sketch = (points) => points }) {
  const show = addSketch(color, signal);
  /** @type {Point[]} */
  let points = [];
  /** @type {Point | null} */
  let pressedAt = null;
  let dragged = false;
  /** How many points there were when the pointer went down. */
  let earlier = 0;

  function reset() {
    points = [];
    pressedAt = null;
    stroking.value = takeBackPoint.value = null;
    show([]);
  }

  function takeBack() {
    points.pop();
    if (points.length) show(points);
    else reset();
  }

  /** @param {{altKey: boolean, shiftKey: boolean}} event */
  function finish({ altKey, shiftKey }, closed = false) {
    const drawn = points;
    if (drawn.length > 1) onStroke(drawn, { altKey, shiftKey, closed });
    reset();
  }

  /** @param {PointerEvent} event */
  function press(event) {
    pressedAt = pointOf(event);
    dragged = false;
    earlier = points.length;
  }

  /** @param {PointerEvent} event */
  function move(event) {
    if (pressedAt && !dragged && !near(pressedAt, pointOf(event), CLICK_RADIUS)) {
      dragged = true;
      points.push(pressedAt);
      stroking.value ??= "drag";
      takeBackPoint.value = takeBack;
    }
    if (pressedAt && dragged) {
      // A pen reports several positions a frame.
      for (const point of [...(event.getCoalescedEvents?.() ?? []), event].map(pointOf)) {
        if (!near(point, points[points.length - 1], POINT_SPACING)) points.push(point);
      }
    }
    if (points.length) show(sketch([...points, pointOf(event)]));
  }

  /** @param {PointerEvent} event */
  function release(event) {
    const point = pressedAt;
    pressedAt = null;
    if (!point) return;
    if (stroking.peek() === "drag") return finish(event);
    if (dragged && earlier === 1 && isLoop(points.slice(1))) {
      points.shift(); // A stray click must not swallow the tracing that follows it.
      return finish(event);
    }
    if (dragged) return;
    if (!points.length && onClick?.(point, event)) return;
    if (points.length > 1 && near(point, points[points.length - 1], CLICK_RADIUS)) return finish(event);
    if (points.length > 2 && near(point, points[0], CLOSING_RADIUS)) return finish(event, true);
    if (points.length === 1 && near(point, points[0], CLICK_RADIUS)) return reset();
    points.push(point);
    stroking.value = "points";
    takeBackPoint.value = takeBack;
    show([...points, point]);
  }

  /** @param {KeyboardEvent} event */
  function key(event) {
    if (!points.length) return;
    if (event.key === "Enter") finish(event);
    else if (event.key === "Escape") reset();
    else if (event.key === "Backspace") takeBack();
    else return;
    event.preventDefault();
  }

  captureInput(signal, { press, move, release, key });
  viewport.addEventListener("pointercancel", ({ pointerType }) => pointerType === "touch" || reset(), {
    signal,
  });
  signal.addEventListener("abort", reset);
}
