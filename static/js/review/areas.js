import { linesOf } from "../geometry.js";

/** @import { Box, Geometry, Point } from "../types.js" */

/** @param {Point[]} points @returns {Box} */
export function boxOf(points, margin = 0) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x);
    bottom = Math.max(bottom, y);
  }
  return [left - margin, top - margin, right + margin, bottom + margin];
}

/** @param {Box} a @param {Box} b */
export const meets = (a, b) => a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];

/** Whether a point lies in an area, by the number of edges to its right. @param {Geometry} area @param {Point} point */
export function contains(area, [x, y]) {
  if (area.type === "LineString") return false;
  let inside = false;
  for (const ring of linesOf(area)) {
    for (let i = 1; i < ring.length; i++) {
      const [a, b] = [ring[i - 1], ring[i]];
      if (a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) * (b[0] - a[0])) / (b[1] - a[1])) inside = !inside;
    }
  }
  return inside;
}
