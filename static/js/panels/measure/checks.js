import { html, signal } from "../../../vendor/preact.js";
import { plural, whole } from "../../format-text.js";
import { frame, startChecking, stopChecking } from "../../review/spot-check.js";
import { store } from "../../store.js";
import { Button, Icon, Select, setter, TaskButton } from "../../ui/controls.js";
import { askToConfirm } from "../../ui/dialog.js";
import { JobProgress } from "../../ui/job-progress.js";
import { Disclosure } from "../../ui/panel-blocks.js";
import { grade, rounded } from "./numbers.js";
import { table } from "./small-table.js";

/** @import { CheckedNumber, Pool, Summary } from "./types.js" */

/** The wanted half-width of the intervals, in percent. */
const precision = signal("5");
/** Half a bar's track stands for this share of the number. */
const TRACK = 0.4;
const HEADLINES = ["count", "d50", "g_planimetric"];

/** One of a pool's corrected numbers. @param {Pool} pool @param {string} name */
export const checkedNumber = (pool, name) => pool.checked.find((number) => number.name === name);

/** @param {{name: string}} number */
const formatOf = ({ name }) => ({ count: whole, g_planimetric: grade })[name] ?? rounded;

/** A corrected number as text. @param {CheckedNumber} number */
export const checkedValue = (number) => formatOf(number)(number.value);

/** Its interval, which may be open at either end. @param {Pick<CheckedNumber, "name" | "low" | "high">} number */
export function intervalOf(number) {
  const [{ low, high }, format] = [number, formatOf(number)];
  if (low === null) return high === null ? "too few objects" : `up to ${format(high)}`;
  return high === null ? `${format(low)} or more` : `${format(low)} to ${format(high)}`;
}

/** An interval on a fixed scale, so that it is seen to narrow. The tick is the number as found. @param {{number: CheckedNumber}} props */
function Bar({ number }) {
  const { name, label, unit, found, value, low, high } = number;
  /** A step of G doubles the grains. @param {number} at */
  const place = (at) => {
    const share = name === "g_planimetric" ? (at - value) * Math.LN2 : at / value - 1;
    return Math.min(Math.max(50 + (50 * (share || 0)) / TRACK, 0), 100);
  };
  const [left, right] = [place(low ?? -Infinity), place(high ?? Infinity)];
  return html`<div class="checked-number">
    <span class="muted">${label}, 95%</span>
    <span class="number">${intervalOf(number)} ${unit}</span>
    <div class="interval" aria-hidden="true">
      <span style=${{ left: `${left}%`, width: `${right - left}%` }} />
      ${found !== null && html`<i style=${{ left: `${place(found)}%` }} data-tip="As found: ${formatOf(number)(found)}" />`}
    </div>
  </div>`;
}

/** @param {{summary: Summary}} props */
function Outlook({ summary }) {
  const frames = summary.frames_for[precision.value];
  const options = Object.keys(summary.frames_for).map((percent) => [percent, `±${percent}%`]);
  const hasGrains = summary.overall.checked.some(({ name }) => name === "g_planimetric");
  const numbers = hasGrains ? "the count, D50 and grains per mm²" : "the count and D50";
  return html`<div class="row outlook">
    <${Select} aria-label="Wanted precision" value=${precision.value} options=${options}
      onChange=${setter(precision)} />
    <span>on ${numbers} ${frames ? `takes about ${plural(frames, "more frame")}` : "is reached"}.</span>
  </div>`;
}

/** The groups that have no checked numbers yet, although all images together have. @param {Summary} summary */
function shortGroups({ groups }) {
  const short = groups.filter(({ coverage }) => coverage.missing > 0);
  if (!short.length) return null;
  const frames = short.reduce((sum, { coverage }) => sum + coverage.missing, 0);
  const who = short.length > 1 ? `${short.length} groups are` : `“${short[0].name}” is`;
  return html`<small>${who} not checked yet: that takes at least ${plural(frames, "more frame")}.</small>`;
}

const STARTING_AGAIN = {
  title: "Check the present result?",
  verb: "Start again",
  paragraphs: [
    "The checks so far stay valid as the model learns. Start again only if it has become much better: its intervals will then narrow faster.",
    "Your outlines are kept, but the frames so far will no longer count. This cannot be undone.",
  ],
};

/**
 * Whether the numbers are checked, their intervals, and the way to check them.
 * @param {{summary: Summary, isProject: boolean, onStart: () => void}} props
 */
export function SpotCheck({ summary, isProject, onStart }) {
  const { overall } = summary;
  const { checked, waiting, missing, new_images: unframed } = overall.coverage;
  const job = store.jobOf("check");
  const headlines = overall.checked.filter(({ name }) => HEADLINES.includes(name));
  /** @param {boolean} again */
  function start(again) {
    onStart();
    return startChecking(again || unframed || !isProject ? { again } : null);
  }

  function controls() {
    if (job) return html`<${JobProgress} job=${job} label="Drawing the frames" />`;
    if (frame.value) return html`<${Button} icon="X" onClick=${stopChecking.run}>Stop checking<//>`;
    if (!waiting && !unframed) return null;
    return html`<div class="row">
      <${TaskButton} kind="${headlines.length ? "" : "primary"} grow" icon="ScanSearch" onClick=${() => start(false)}
        tip="Correct a few small, random frames, and the numbers are corrected for the model’s errors">
        ${checked ? "Check more frames" : "Check this result"}
      <//>
      ${checked > 0 && html`<${Button} kind="quiet" onClick=${() => askToConfirm(STARTING_AGAIN, () => start(true))}>Start again<//>`}
    </div>`;
  }

  return html`<div class="spot-check stack ${headlines.length ? "checked" : ""}">
    <p role="status"><${Icon} name=${headlines.length ? "CircleCheck" : "CircleDashed"} /><span>${overall.status}</span></p>
    ${missing > 0 && (checked > 0 || frame.value) && html`<progress value=${checked} max=${checked + missing} aria-label="Frames until the first interval" />`}
    ${headlines.map((number) => html`<${Bar} key=${number.name} number=${number} />`)}
    ${headlines.length > 0 && html`<small>The tick on a bar is the number as it was found.</small>`}
    ${headlines.length > 0 && waiting > 0 && html`<${Outlook} summary=${summary} />`}
    ${headlines.length > 0 && shortGroups(summary)}
    ${controls()}
  </div>`;
}

/** @param {CheckedNumber[]} numbers @param {string} heading */
const numberTable = (numbers, heading) =>
  table(
    [heading, "As found", "Checked"],
    numbers.map((number) => [
      number.label,
      number.found === null ? "–" : formatOf(number)(number.found),
      html`<strong>${checkedValue(number)}</strong> ${number.unit}<small>${intervalOf(number)}</small>`,
    ]),
  );

/** Every corrected number, and the main ones of each group and of their differences. @param {{summary: Summary}} props */
export function CheckedNumbers({ summary }) {
  const { overall, groups, differences } = summary;
  if (![overall, ...groups].some(({ checked }) => checked.length)) return null;
  /** @param {CheckedNumber[]} numbers */
  const main = (numbers) =>
    numbers.filter(({ name }) =>
      [...HEADLINES, "count_per_image", "mean_size", "share", "area_fraction"].includes(name),
    );
  return html`${
    overall.checked.length > 0 &&
    html`<${Disclosure} title="All checked numbers">${numberTable(overall.checked, "With 95% intervals")}<//>`
  }
    ${
      groups.length > 0 &&
      html`<${Disclosure} title="Checked groups and their differences">
        ${groups.map(({ name, checked, status }) => (checked.length ? numberTable(main(checked), name) : html`<p><strong>${name}</strong><br />${status}</p>`))}
        ${differences.map(({ group, minus, class_name: name, numbers }) => numberTable(main(numbers), `${group} − ${minus}${name && `: ${name}`}`))}
        <small>The intervals are of these images. They do not cover how other specimens might differ.</small>
      <//>`
    }`;
}
