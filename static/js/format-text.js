/** A count with separators: "2,000". @param {number} count */
export const whole = (count) => Math.round(count).toLocaleString("en");

/** A count with its noun: "1 image", "2,000 images". @param {number} count @param {string} noun */
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A share as a whole percentage: "42%". @param {number} share From 0 to 1. */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A number as text: whole ones in full, others to four digits. @param {number} value */
export const figure = (value) => String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));

/** A timestamp as text: the time if it was today, or else the day. @param {string} timestamp */
export function moment(timestamp) {
  const date = new Date(timestamp);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { dateStyle: "medium" });
}

/** The first few names, and how many more there are. @param {string[]} names */
export const some = (names) =>
  `${names.slice(0, 3).join(", ")}${names.length > 3 ? ` and ${whole(names.length - 3)} more` : ""}`;

/** The first few notes, and how many more there are. @param {string[]} notes @param {string} whereElse The rest are to be found. */
export function fewNotes(notes, whereElse = "") {
  const more = notes.length > 3 ? ` And ${plural(notes.length - 3, "more note")}${whereElse}.` : "";
  return notes.slice(0, 3).join(" ") + more;
}
