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
  const label = `Traced objects found went from ${percent(first.share)} at ${first.outlines} outlines to ${percent(last.share)} at ${last.outlines}`;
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

/** The score from spot checks, which see the objects that nobody traced. @param {{checked: import("../../guidance.js").CheckedScore, advice: string}} props */
function Checked({ checked, advice }) {
  const { frames, objects, found, proposed, false_objects: wrong, models } = checked;
  return html`<${Section} title="In ${plural(frames, "random frame")}">
    <strong class="headline">${found} of ${plural(objects, "object")} found</strong>
    ${models.length > 0 && html`<small>By version ${models.join(" and ")}, before the model learned from these frames.</small>`}
    <div class="stats">
      <${Stat} label="found" value=${percent(found / objects)} />
      <${Stat} label="false, of ${proposed}" value=${wrong} />
    </div>
    <p class="muted">${advice}</p>
  <//>`;
}

/** The model's held-out score, with its history and advice. */
export function HeldOutScore() {
  if (!score.value) return null;
  const { latest, curve, headline, advice, checked } = score.value;
  const { model, auto_train: learning } = store.status.value ?? {};
  const isOwn = latest?.version_id === model?.scores?.version_id;
  const leavesOutSam = model?.description.pretrained === "used" && !model.description.built_on;
  // The answer for a version that was just restored or uploaded is still on its way.
  if (latest && !isOwn && !learning && !checked) return null;
  if (checked) return html`<${Checked} checked=${checked} advice=${advice} />`;
  return html`<${Section} title="On objects that it has not seen">
    ${
      latest &&
      html`<strong class="headline">${headline}</strong>
      ${!isOwn && html`<small>By an earlier version, of ${plural(latest.outlines, "outline")}.</small>`}
      ${leavesOutSam && html`<small>By our learner alone: this test leaves out SAM.</small>`}
      <div class="stats">
        <${Stat} label="of traced ones" value=${percent(latest.share)} />
        ${latest.overlap !== null && html`<${Stat} label="overlap" value=${percent(latest.overlap)} />`}
        ${latest.false_objects !== null && html`<${Stat} label=${`false, of ${latest.checked}`} value=${latest.false_objects} />`}
      </div>`
    }
    <${Curve} curve=${curve} />
    ${latest && html`<small>Traced objects are the easy ones: how many of all it finds is unchecked. Check the result in the Measure tab.</small>`}
    <p class="muted">${advice}</p>
  <//>`;
}
