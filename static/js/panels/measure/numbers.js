import { whole } from "../../format-text.js";

const UNITS = document.body.dataset.units?.split(" ") ?? [];

/** Options for a unit menu, which also hold any other unit that is in use. @param {(string | null)[]} others */
export const unitOptions = (...others) =>
  [...new Set([...UNITS, ...others])].filter(Boolean).map((unit) => [unit, unit]);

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
