import { html } from "../../../vendor/preact.js";
import { percent, whole } from "../../format-text.js";
import { Checkbox, Field, Select } from "../../ui/controls.js";
import { Note, Section, Stat } from "../../ui/panel-blocks.js";
import { checkedNumber, checkedValue, intervalOf } from "./checks.js";
import { grade, rounded } from "./numbers.js";
import { table } from "./small-table.js";

/** @import { Choose, GrainNumber, Options, Pool, Summary } from "./types.js" */
/** @typedef {{summary: Summary, options: Options, choose: Choose}} Parts */

const SIZES = [
  ["equivalent_diameter", "Equivalent diameter"],
  ["minor_axis", "b-axis"],
  ["min_feret", "Minimum Feret"],
];
const WEIGHTS = [
  ["number", "Number"],
  ["area", "Area"],
  ["volume", "Volume"],
];
export const PREVIEW = "These numbers are from a preview of the model, and will change when it is refined.";
const REMOVALS = { removed_border: "on the border", removed_small: "too small", removed_large: "too large" };

/** @param {Pool["d_values"][number] | undefined} value */
const flagged = (value) => `${rounded(value?.size)}${value?.too_small ? "†" : ""}`;

/** Whether a note explains the mark on a D value. It is shown beside those that have it. @param {string} note */
const isFootnote = (note) => note.startsWith("†");

/** @param {Pool} pool */
const median = (pool) => flagged(pool.d_values.find((value) => value.percent === 50));

/** @param {string} number @param {string} unit */
export const withUnit = (number, unit) => html`${number} <small>${unit}</small>`;

/** The server draws these and escapes their text. @param {string | null} svg */
export const chart = (svg) =>
  svg && html`<div class="measure-chart" dangerouslySetInnerHTML=${{ __html: svg }} />`;

/**
 * The counts and main figures of a measurement.
 * @param {{summary: Summary, preview: boolean, children: unknown, label?: string}} props `preview` is whether the model in use is a quick one.
 */
export function Overview({ summary, preview, children, label = "Objects" }) {
  const { overall, unit, weight } = summary;
  const { counts } = overall;
  if (!counts.found) {
    return html`<p class="muted">No objects yet. Trace a few, and they and all that the model finds are measured here.</p>`;
  }
  const removed = Object.entries(REMOVALS).flatMap(([name, why]) =>
    counts[name] ? `${whole(counts[name])} ${why}` : [],
  );
  const notes = summary.notes.filter((note) => !isFootnote(note) || median(overall).endsWith("†"));
  if (preview && counts.model_only && !overall.checked.length) notes.unshift(PREVIEW);
  const grains = summary.gives_grain_size && overall.grain_size;
  /** The checked number, if there is one. @param {string} name @param {string} found */
  const best = (name, found) => {
    const number = checkedNumber(overall, name);
    return number ? checkedValue(number) : found;
  };
  return html`<div class="stats">
      <${Stat} label=${label} value=${best("count", whole(counts.counted))} />
      <${Stat} label="D50 by ${weight}" value=${withUnit(best("d50", median(overall)), unit)} />
      ${
        grains
          ? html`<${Stat} label="G, planimetric" value=${best("g_planimetric", grade(grains.planimetric.number))} />`
          : html`<${Stat} label="Mean area" value=${withUnit(best("mean_area", rounded(summary.mean_area)), `${unit}²`)} />`
      }
    </div>
    ${children}
    <p class="muted">
      ${overall.checked.length > 0 && "As found: "}${whole(counts.reviewed)} reviewed, ${whole(counts.model_only)} the model’s alone.
      ${counts.on_border > 0 && ` ${whole(counts.on_border)} cut by the border.`}
      ${removed.length > 0 && ` Removed: ${removed.join(", ")}.`}
      ${` ${percent(overall.unresolved)} of the area is in no object.`}
    </p>
    ${notes.length > 0 && html`<${Note} warning>${notes.map((note) => html`<p>${note}</p>`)}<//>`}`;
}

/** The size distribution, with its D-values. @param {Parts} props */
export function Distribution({ summary, options, choose }) {
  const { overall, groups, unit, weight } = summary;
  const fit = overall.rosin_rammler;
  const isChecked = overall.checked.length > 0;
  const header = ["Passing", `${isChecked ? "As found" : "Unchecked"} (${unit})`];
  if (isChecked || overall.shows_sampling) header.push(isChecked ? "Checked" : "Sampling alone");
  const values = overall.d_values.map((value) => {
    const number = checkedNumber(overall, `d${value.percent}`);
    const sampling =
      value.low && !isChecked ? `${rounded(value.low)} – ${rounded(value.high)}` : "too few objects";
    const last = number
      ? html`<strong>${checkedValue(number)}</strong><small>${intervalOf(number)}</small>`
      : sampling;
    return [`D${value.percent} by ${weight}`, flagged(value), last].slice(0, header.length);
  });
  const byGroup = groups.map((pool) => [pool.name, whole(pool.counts.counted), median(pool)]);
  return html`<${Section} title="Size distribution${isChecked ? ", as found" : ""}">
    <${Field} label="Size">
      <${Select} value=${options.size} options=${SIZES} onChange=${(/** @type {string} */ size) => choose({ size })} />
    <//>
    <${Field} label="Weight by">
      <${Select} value=${options.weight} options=${WEIGHTS} onChange=${(/** @type {string} */ weight) => choose({ weight })} />
    <//>
    ${chart(summary.histogram)}
    ${chart(summary.cumulative_curve)}
    ${values.length ? table(header, values) : html`<p class="muted">The rules leave no objects to take sizes from.</p>`}
    ${summary.notes.filter(isFootnote).map((note) => html`<small>${note}</small>`)}
    ${
      fit &&
      html`<small>Rosin-Rammler: x<sub>c</sub> = ${rounded(fit.size)} ${unit}, n = ${rounded(fit.uniformity)},
        ${` R² = ${fit.r_squared.toFixed(2)}`}</small>`
    }
    ${byGroup.length > 0 && table([isChecked ? "Group, as found" : "Group", "Objects", `D50 by ${weight}`], byGroup)}
  <//>`;
}

/** The grain size numbers, where they apply. @param {Parts} props */
export function GrainSize({ summary, choose }) {
  const found = summary.gives_grain_size && summary.overall.grain_size;
  const hasIntervals = found && found.planimetric.fields > 1 && summary.overall.shows_sampling;
  const header = ["Method", "G", ...(hasIntervals ? ["Between fields"] : []), "%RA"];
  /** @param {string} name @param {GrainNumber | null} number */
  const row = (name, number) => [
    name,
    grade(number?.number),
    ...(hasIntervals
      ? [number && number.fields > 1 ? intervalOf({ ...number, name: "g_planimetric" }) : "–"]
      : []),
    number?.relative_accuracy?.toFixed(1) ?? "–",
  ];
  const byGroup = summary.groups.map(({ name, grain_size: size }) => [
    name,
    grade(size?.planimetric.number),
    grade(size?.intercept?.number),
  ]);
  return html`<${Section} title="Grain size${summary.overall.checked.length ? ", as found" : ""}">
    <${Checkbox} checked=${summary.gives_grain_size} onChange=${(/** @type {boolean} */ on) => choose({ grain_size: on })}>
      G by the formulas of ASTM E112
    <//>
    ${
      found &&
      html`${table(header, [row("Planimetric", found.planimetric), row("Intercept", found.intercept)])}
        <small>
          ${found.grains.toLocaleString("en")} grains on ${percent(found.share)} of the area, ${rounded(found.planimetric.value)} per mm².
          ${found.intercept && ` ${found.hits.toLocaleString("en")} hits, mean intercept ${rounded(1000 * found.intercept.value)} µm.`}
          ${found.planimetric.fields < 2 ? " An interval and %RA need two or more images." : " %RA is the spread between fields, and covers no errors of the model."}
        </small>
        ${byGroup.length > 0 && table(["Group", "Planimetric", "Intercept"], byGroup)}`
    }
  <//>`;
}
