import { toMap } from "./coordinates.js";
import { map, viewport } from "./map.js";

/** @import { Point } from "../types.js" */

/** @param {string} tag */
const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);

/**
 * A line that follows the pen, until `signal` aborts. It is no map layer, because a change to any layer
 * redraws them all.
 * @param {string} color @param {AbortSignal} signal
 * @returns {(points: Point[], opacity?: number) => void} Shows these points instead.
 */
export function addSketch(color, signal) {
  const overlay = svg("svg");
  const [rim, core] = [svg("polyline"), svg("polyline")];
  overlay.classList.add("sketch");
  core.setAttribute("stroke", color);
  overlay.append(rim, core);
  /** @type {Point[]} */
  let shown = [];

  function draw() {
    const pixels = shown.map((point) => map.getPixelFromCoordinate(toMap(point))).join(" ");
    for (const polyline of [rim, core]) polyline.setAttribute("points", pixels);
  }

  viewport.append(overlay);
  map.on("postrender", draw);
  signal.addEventListener("abort", () => {
    overlay.remove();
    map.un("postrender", draw);
  });
  return (points, opacity = 1) => {
    shown = points;
    overlay.setAttribute("stroke-opacity", String(opacity));
    draw();
  };
}
