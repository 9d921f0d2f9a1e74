// Objects that the image's edge, or an excluded region, cuts.
import { comesBack, contains, distance, lengthOf, linesOf, nearestOn } from "./geometry.js";

/** @import { Geometry, Point } from "./types.js" */

/**
 * @typedef {object} Landing Where a stroke's end meets a border.
 * @property {Point} point
 * @property {number} inset How far the end stops short of it; negative if it runs past.
 * @property {0 | 1} [axis] The coordinate that is fixed along it, for an edge of the image.
 */

/** A stroke that stops this many pixels short of a border, in the image or on the screen, was meant to reach it. */
const REACH = 8;

/**
 * Each border, as a function that gives a point's landing on it.
 * @param {{width: number, height: number}} image @param {Geometry[]} excluded @returns {((end: Point) => Landing)[]}
 */
function bordersOf({ width, height }, excluded) {
  /** @param {Geometry} region @returns {(end: Point) => Landing} */
  const rim = (region) => (end) => {
    const { point, apart } = nearestOn(linesOf(region), end);
    return contains(region, end) ? { point: end, inset: -apart } : { point, inset: apart };
  };
  return [
    ([x, y]) => ({ point: [Math.min(x, 0), y], inset: x, axis: 0 }),
    ([x, y]) => ({ point: [x, Math.min(y, 0)], inset: y, axis: 1 }),
    ([x, y]) => ({ point: [Math.max(x, width), y], inset: width - x, axis: 0 }),
    ([x, y]) => ({ point: [x, Math.max(y, height)], inset: height - y, axis: 1 }),
    ...excluded.map(rim),
  ];
}

/** The way from one landing to another by the corner between their edges, if they have one. @param {Landing} a @param {Landing} b */
function roundCorner(a, b) {
  if (a.axis === undefined || b.axis === undefined || a.axis === b.axis) return null;
  const [side, top] = a.axis === 0 ? [a, b] : [b, a];
  return [a.point, [side.point[0], top.point[1]], b.point];
}

/** About how far the missing part of a stroke would bulge past its ends, were the object round. @param {Point[]} points */
function bulge(points) {
  const gap = distance(points[0], points[points.length - 1]);
  return (Math.PI * gap ** 2) / (4 * (lengthOf(points) + gap));
}

/**
 * A stroke that goes from a border round an object and back, closed along that border or round the image's corner.
 * Null for any other stroke, such as one round a whole object that only lies near a border.
 * @param {Point[]} points @param {{image: {width: number, height: number}, excluded: Geometry[], zoom: number}} where
 */
export function closeAlongBorder(points, { image, excluded, zoom }) {
  if (points.length < 3) return null;
  const reach = Math.max(REACH, REACH / zoom);
  const borders = bordersOf(image, excluded);
  const [lasts, firsts] = [points[points.length - 1], points[0]].map((end) =>
    borders
      .map((border) => ({ border, ...border(end) }))
      .filter(({ border, inset }) => inset < reach && points.some((each) => border(each).inset > inset + 2)),
  );
  const ways = lasts.flatMap((last) =>
    firsts.flatMap((first) => {
      const isOne = last.border === first.border;
      const way = isOne ? [last.point, first.point] : roundCorner(last, first);
      const short = Math.max(last.inset, 0) + Math.max(first.inset, 0);
      const isWhole = comesBack(points) && short / 2 > 1 + bulge(points) / (isOne ? 1 : 2);
      return way && !isWhole ? { way, short } : [];
    }),
  );
  const [best] = ways.sort((a, b) => a.short - b.short || a.way.length - b.way.length);
  return best ? [...points, ...best.way] : null;
}
