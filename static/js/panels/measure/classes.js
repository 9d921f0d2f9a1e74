import { html } from "../../../vendor/preact.js";
import { whole } from "../../format-text.js";
import { store } from "../../store.js";
import { ClassDot } from "../../ui/class-dot.js";
import { Section } from "../../ui/panel-blocks.js";
import { checkedNumber, checkedValue, intervalOf } from "./checks.js";
import { rounded } from "./numbers.js";
import { table } from "./small-table.js";

/** @import { ClassPool, Summary } from "./types.js" */

/** The checked number with its interval, if there is one. @param {ClassPool} pool @param {string} name @param {string} found */
function best(pool, name, found) {
  const number = checkedNumber(pool, name);
  return number ? html`<strong>${checkedValue(number)}</strong><small>${intervalOf(number)}</small>` : found;
}

/** @param {number | null} share */
const percentage = (share) => (share === null ? "–" : (100 * share).toFixed(1));

/** @param {ClassPool} pool */
const rowOf = (pool) => [
  html`<${ClassDot} colour=${pool.colour} /> ${pool.name}`,
  best(pool, "count", whole(pool.counts.counted)),
  best(pool, "share", percentage(pool.share)),
  best(pool, "area_fraction", percentage(pool.area_fraction)),
];

/** The count, share and area fraction of each class, in all images and in each group. @param {{summary: Summary}} props */
export function ClassNumbers({ summary }) {
  const groups = [...new Set(summary.classes.map(({ group }) => group))];
  /** @param {string} name */
  const membersOf = (name) => summary.classes.filter(({ group }) => group === name);
  const pools = membersOf(groups[0]);
  if (pools.length < (store.showsClasses.value ? 1 : 2)) return null;
  const sizes = pools.map((pool) => [
    rowOf(pool)[0],
    best(pool, "d50", rounded(pool.d_values.find(({ percent }) => percent === 50)?.size)),
  ]);
  return html`<${Section} title="Classes${summary.overall.checked.length ? ", checked" : ""}">
    <div class="class-numbers stack">
      ${groups.map((name) => table([groups.length > 1 ? name : "Class", "Count", "Share, %", "Area, %"], membersOf(name).map(rowOf)))}
      ${table(["Class", `D50 by ${summary.weight} (${summary.unit})`], sizes)}
    </div>
    ${pools.map(({ name, inside, per_parent: mean }) => mean !== null && html`<small>“${name}” lies inside “${inside}”: ${rounded(mean)} per outer object.</small>`)}
  <//>`;
}
