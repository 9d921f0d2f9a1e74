/** @import { Point } from "../types.js" */

/** Each sample's step towards the anchor is a cell of a 3 × 3 block, row by row. The anchor has the middle one. */
const STAY = 4;
/** Of 255: a boundary weaker than this does not attract the cursor. */
const WEAKEST = 16;
/** In samples. */
const LONGEST_REACH = 12;

/** @param {string} base64 */
const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/**
 * The cheapest paths to one anchor, from the server's `wire` answer.
 * @param {{corner: Point, step: number, width: number, height: number, steps: string, strength: string}} answer
 */
export function wireTree({ corner, step, width, height, ...maps }) {
  const [steps, strength] = [maps.steps, maps.strength].map(bytesOf);

  /** @param {Point} point */
  const sampleAt = (point) => point.map((value, axis) => Math.round((value - corner[axis]) / step));
  /** @param {number} col @param {number} row @returns {Point} */
  const pointAt = (col, row) => [corner[0] + col * step, corner[1] + row * step];
  /** @param {number} col @param {number} row */
  const has = (col, row) => col >= 0 && row >= 0 && col < width && row < height;

  return {
    step,

    /** @param {Point} point */
    reaches: (point) => has(sampleAt(point)[0], sampleAt(point)[1]),

    /** The strongest boundary within `radius` pixels, nearer ones preferred. @param {Point} point @param {number} radius */
    cling(point, radius) {
      const [col, row] = sampleAt(point);
      const reach = Math.min(Math.ceil(radius / step), LONGEST_REACH);
      let best = { score: WEAKEST, point };
      for (let r = row - reach; r <= row + reach; r++) {
        for (let c = col - reach; c <= col + reach; c++) {
          const score = has(c, r)
            ? strength[r * width + c] * (1 - 0.3 * (Math.hypot(c - col, r - row) / reach) ** 2)
            : 0;
          if (score > best.score) best = { score, point: pointAt(c, r) };
        }
      }
      return best.point;
    },

    /** From the anchor to a point; straight, beyond the tree's edge. @param {Point} point */
    pathTo(point) {
      let [col, row] = sampleAt(point);
      const path = has(col, row) ? [] : [point];
      col = Math.min(Math.max(col, 0), width - 1);
      row = Math.min(Math.max(row, 0), height - 1);
      for (;;) {
        path.push(pointAt(col, row));
        const code = steps[row * width + col];
        if (code === STAY) return path.reverse();
        col += (code % 3) - 1;
        row += Math.floor(code / 3) - 1;
      }
    },
  };
}
