import { CircleStyle, Fill, Stroke, Style } from "../../vendor/ol.js";

/** After Okabe and Ito, brightened for dark images. Dashes and widths repeat what the colours say. */
export const COLORS = {
  outline: "#ffe14d",
  proposal: "#4fc3ff",
  tracing: "#ff8a4c",
  boundaries: "#ff7ad9",
  grid: "#ff8a4c",
  correctedGrid: "#2fe0b0",
  doubt: "#ff5a36",
  background: "#b9a2ff",
  complete: "#2fe0b0",
  excluded: "#c9ced8",
  selected: "#ffffff",
};

/** A hex colour with an opacity added. @param {string} color As #rrggbb. @param {number} opacity */
export const faded = (color, opacity) =>
  color +
  Math.round(255 * opacity)
    .toString(16)
    .padStart(2, "0");

/**
 * A line style with a dark rim, which shows on any image.
 * @param {string} color @param {{width?: number, dash?: number[], fill?: number}} [options] `fill` is an opacity.
 */
export function lineStyle(color, { width = 1.75, dash, fill } = {}) {
  return [
    new Style({
      stroke: new Stroke({ color: "#00000066", width: width + 1.75 }),
      fill: fill ? new Fill({ color: faded(color, fill) }) : undefined,
    }),
    new Style({ stroke: new Stroke({ color, width, lineDash: dash }), zIndex: 1 }),
  ];
}

/** A dot style with a rim, which shows on any image and above any line. @param {string} color @param {number} radius */
export function dotStyle(color, radius, rim = "#000000") {
  const stroke = new Stroke({ color: rim, width: 1.5 });
  return new Style({ image: new CircleStyle({ radius, fill: new Fill({ color }), stroke }), zIndex: 2 });
}

/** A line style one pixel wide, which is many times quicker to draw. @param {string} color @param {number} [fill] */
export function hairStyle(color, fill) {
  return new Style({
    stroke: new Stroke({ color, width: 1 / devicePixelRatio, lineJoin: "bevel", lineCap: "butt" }),
    fill: fill ? new Fill({ color: faded(color, fill) }) : undefined,
  });
}
