import { viewport } from "./map.js";

/** Fingers pan and zoom, but a touch beside a pen, or during a stroke, is a resting hand: nothing hears of it. */
export function ignoreRestingHand() {
  /** The ids of the touches that the map is following. @type {Set<number>} */
  const fingers = new Set();
  let pressed = false;

  /** The hand may have landed before the pen came. OpenLayers listens for its lifting on the document. */
  function liftFingers() {
    for (const pointerId of fingers) {
      document.dispatchEvent(new PointerEvent("pointerup", { pointerId, pointerType: "touch" }));
    }
    fingers.clear();
  }

  /** @param {PointerEvent} event */
  function follow(event) {
    const { type, pointerId, pointerType, buttons, target } = event;
    const onMap = target instanceof Node && viewport.contains(target);
    if (pointerType !== "touch") {
      pressed = onMap && buttons !== 0;
      if (pressed || pointerType === "pen") liftFingers();
    } else if (onMap) {
      if (type === "pointerdown" && !pressed) fingers.add(pointerId);
      if (!fingers.has(pointerId)) event.stopPropagation();
    }
    if (type === "pointerup" || type === "pointercancel") fingers.delete(pointerId);
  }

  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) {
    addEventListener(type, follow, { capture: true });
  }
}
