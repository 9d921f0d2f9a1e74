import { html } from "../../../vendor/preact.js";
import { percent, plural } from "../../format-text.js";
import { score } from "../../guidance.js";
import { store } from "../../store.js";
import { Section, Stat } from "../../ui/panel-blocks.js";

/** @import { Score } from "../../types.js" */

const PLOT = { left: 34, right: 280, top: 8, bottom: 88 };

/** The share found, with its 95% interval, against the outlines learned from. @param {{curve: Score[]}} props */
function Curve({ curve }) {
  const points = [...new Map(curve.map((point) => [point.outlines, point])).values()].sort(
    (a, b) => a.outlines - b.outlines,
  );
  if (points.length < 2) return null;
  const [first, last] = [points[0], points[points.length - 1]];
  /** @param {Score} point */
  const x = ({ outlines }) =>
    PLOT.left + ((PLOT.right - PLOT.left) * (outlines - first.outlines)) / (last.outlines - first.outlines);
  /** @param {number} share */
  const y = (share) => PLOT.bottom - share * (PLOT.bottom - PLOT.top);
  /** @param {"share" | "low" | "high"} field */
  const trace = (field) => points.map((point) => `${x(point)},${y(point[field])}`);
  const label = `Objects found went from ${percent(first.share)} at ${first.outlines} outlines to ${percent(last.share)} at ${last.outlines}`;
  return html`<svg class="curve" viewBox="0 0 286 106" role="img" aria-label=${label}>
    ${[0, 0.5, 1].map(
      (share) => html`<line x1=${PLOT.left} x2=${PLOT.right} y1=${y(share)} y2=${y(share)} />
        <text x=${PLOT.left - 6} y=${y(share) + 3} text-anchor="end">${percent(share)}</text>`,
    )}
    <polygon points=${[...trace("low"), ...trace("high").reverse()].join(" ")} />
    <polyline points=${trace("share").join(" ")} />
    <circle cx=${x(last)} cy=${y(last.share)} r="3" />
    <text x=${PLOT.left} y="103">${first.outlines}</text>
    <text x=${PLOT.right} y="103" text-anchor="end">${plural(last.outlines, "outline")}</text>
  </svg>`;
}

/** The model's held-out score, with its history and advice. */
export function HeldOutScore() {
  if (!score.value) return null;
  const { latest, curve, headline, advice } = score.value;
  const { model, auto_train: learning } = store.status.value ?? {};
  const isOwn = latest?.version_id === model?.scores?.version_id;
  // The answer for a version that was just restored or uploaded is still on its way.
  if (latest && !isOwn && !learning) return null;
  return html`<${Section} title="On objects that it has not seen">
    ${
      latest &&
      html`<strong class="headline">${headline}</strong>
      ${!isOwn && html`<small>By an earlier version, of ${plural(latest.outlines, "outline")}.</small>`}
      <div class="stats">
        <${Stat} label="found" value=${percent(latest.share)} />
        ${latest.overlap !== null && html`<${Stat} label="overlap" value=${percent(latest.overlap)} />`}
        ${latest.false_objects !== null && html`<${Stat} label=${`false, of ${latest.checked}`} value=${latest.false_objects} />`}
      </div>`
    }
    <${Curve} curve=${curve} />
    <p class="muted">${advice}</p>
  <//>`;
}
