import { whole } from "../../format-text.js";

export const UNITS = document.body.dataset.units?.split(" ") ?? [];

/** Options for a unit menu, which also hold any other unit that is in use. @param {(string | null)[]} others */
export const unitOptions = (...others) =>
  [...new Set([...UNITS, ...others])].filter(Boolean).map((unit) => [unit, unit]);

/** The columns of objects.csv that describe a shape: each one's label, and the power of length in its unit. @type {Record<string, [string, number]>} */
export const SHAPES = {
  area: ["Area", 2],
  equivalent_diameter: ["Diameter", 1],
  major_axis: ["a-axis", 1],
  minor_axis: ["b-axis", 1],
  max_feret: ["Max Feret", 1],
  min_feret: ["Min Feret", 1],
  perimeter: ["Perimeter", 1],
  circularity: ["Circularity", 0],
  solidity: ["Solidity", 0],
  angle: ["Angle", 0],
};

const THREE_DIGITS = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});

/** A measured value, to the digits of the charts and the report. @param {number | null | undefined} value */
export function rounded(value) {
  if (value == null) return "–";
  return Math.abs(value) < 100 ? THREE_DIGITS.format(value) : whole(value);
}

/** A grain size number as text. @param {number | null | undefined} value */
export const grade = (value) => value?.toFixed(2) ?? "–";
