/** @import { Box, Geometry, Point } from "./types.js" */

/** The Euclidean distance between two points. @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** The distance along a line to each of its points. @param {Point[]} points */
function arcLengths(points) {
  let sum = 0;
  return points.map((point, i) => {
    sum += i ? distance(points[i - 1], point) : 0;
    return sum;
  });
}

/** The length of a line. @param {Point[]} points */
export const lengthOf = (points) => arcLengths(points)[points.length - 1];

/**
 * The point of some lines that is nearest to `target`. It lies on `points`, between `index` and the vertex before.
 * @param {Point[][]} lines @param {Point} target
 */
export function nearestOn(lines, target) {
  let best = { points: lines[0], index: 0, point: target, apart: Infinity };
  for (const points of lines) {
    for (let index = 1; index < points.length; index++) {
      const [[x, y], [toX, toY]] = [points[index - 1], points[index]];
      const [dx, dy] = [toX - x, toY - y];
      const along = ((target[0] - x) * dx + (target[1] - y) * dy) / (dx ** 2 + dy ** 2 || 1);
      const share = Math.min(Math.max(along, 0), 1);
      const point = [x + share * dx, y + share * dy];
      if (distance(point, target) < best.apart)
        best = { points, index, point, apart: distance(point, target) };
    }
  }
  return best;
}

/** A GeoJSON LineString. @param {Point[]} points @returns {import("./types.js").Line} */
export const line = (points) => ({ type: "LineString", coordinates: points });

/** A GeoJSON Polygon of one ring. @param {Point[]} points Not yet closed. @returns {Geometry} */
export const polygon = (points) => ({ type: "Polygon", coordinates: [[...points, points[0]]] });

/** A box as a GeoJSON Polygon. @param {Box} box */
export const boxArea = ([left, top, right, bottom]) =>
  polygon([
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ]);

/** The centroid of an area. @param {Geometry} area @returns {Point} */
export function centroidOf(area) {
  const parts = area.type === "MultiPolygon" ? area.coordinates : [linesOf(area)];
  let [total, x, y] = [0, 0, 0];
  for (const [index, ring] of parts.flatMap((rings) => [...rings.entries()])) {
    const sides = ring
      .slice(1)
      .map((b, i) => ({ a: ring[i], b, cross: ring[i][0] * b[1] - b[0] * ring[i][1] }));
    const sign = Math.sign(sides.reduce((sum, { cross }) => sum + cross, 0)) * (index ? -1 : 1);
    for (const { a, b, cross } of sides) {
      total += sign * cross;
      x += sign * cross * (a[0] + b[0]);
      y += sign * cross * (a[1] + b[1]);
    }
  }
  return [x / (3 * total), y / (3 * total)];
}

/** Every ring of an area, or the line itself. @param {Geometry} geometry @returns {Point[][]} */
export function linesOf(geometry) {
  if (geometry.type === "LineString") return [geometry.coordinates];
  return geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat();
}

/**
 * A geometry with `change` applied to each of its rings or lines.
 * @param {Geometry} geometry @param {(points: Point[]) => Point[]} change @returns {Geometry}
 */
export function mapLines(geometry, change) {
  if (geometry.type === "LineString") return line(change(geometry.coordinates));
  if (geometry.type === "Polygon") return { type: "Polygon", coordinates: geometry.coordinates.map(change) };
  return { type: "MultiPolygon", coordinates: geometry.coordinates.map((part) => part.map(change)) };
}

/** The bounding box of some points, widened by `margin`. @param {Point[]} points @returns {Box} */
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

/** The bounding box of a geometry. @param {Geometry} geometry */
export const boundsOf = (geometry) => boxOf(linesOf(geometry).flat());

/** The centre of a box. @param {Box} box @returns {Point} */
export const middleOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];

/** Whether two boxes intersect. @param {Box} a @param {Box} b */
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

/** Whether one box contains another. @param {Box} outer @param {Box} inner */
export const covers = (outer, inner) =>
  outer[0] <= inner[0] && outer[1] <= inner[1] && outer[2] >= inner[2] && outer[3] >= inner[3];

/** Two thirds of a circle leave a gap of 0.41 times their length. */
const WIDEST_GAP = 0.41;

/** Whether a stroke comes most of the way back to its start. @param {Point[]} points */
export function comesBack(points) {
  return distance(points[0], points[points.length - 1]) < WIDEST_GAP * lengthOf(points);
}

/**
 * Move one vertex by `shift`. Those within `reach` of it along the line follow, less and less.
 * @param {Point[]} points A ring repeats its first point. @param {number} index @param {Point} shift @param {number} reach
 */
export function pullVertex(points, index, shift, reach) {
  const along = arcLengths(points);
  const total = along[along.length - 1];
  const closed = distance(points[0], points[points.length - 1]) === 0;
  const radius = closed ? Math.min(reach, total / 4) : reach;
  return points.map(([x, y], i) => {
    const apart = Math.abs(along[i] - along[index]);
    const share = Math.min((closed ? Math.min(apart, total - apart) : apart) / radius, 1);
    const weight = (1 + Math.cos(Math.PI * share)) / 2;
    return [x + weight * shift[0], y + weight * shift[1]];
  });
}
