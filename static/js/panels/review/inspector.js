// One tracing's correction, as in Horn and Berthold's Figures 2 to 4.
import { computed, html, useEffect, useLayoutEffect, useRef, useState } from "../../../vendor/preact.js";
import { imagePath } from "../../api.js";
import { percent, plural } from "../../format-text.js";
import { distance, line } from "../../geometry.js";
import { toDots, toFeature, toMap, toMapGeometry } from "../../map/coordinates.js";
import { useOverlays } from "../../map/overlays.js";
import { COLORS, dotStyle, faded, hairStyle, lineStyle } from "../../map/styles.js";
import { store } from "../../store.js";
import { Button, IconButton, Slider, Spinner } from "../../ui/controls.js";
import { Note, Section, Stat } from "../../ui/panel-blocks.js";
import { useGet } from "../../ui/use-loaded.js";

/** @import { Style } from "../../../vendor/ol.js" */
/** @import { Point, Shape } from "../../types.js" */
/**
 * @typedef {object} Inspection
 * @property {Point[][]} grid
 * @property {Point[]} curve
 * @property {number[]} confidence
 * @property {number[]} path
 * @property {number[][][]} before
 * @property {number[][][]} after
 * @property {number[]} homogeneity
 * @property {number} samples
 * @property {number} band
 * @property {boolean} closed
 */

const DOUBTFUL = 0.5;
const SHORTEST_STRETCH = 3;
const MARKER = dotStyle(COLORS.selected, 5);

/** The selected shape, if it is a single tracing. */
export const inspected = computed(() => {
  const [shape, other] = store.selection.value;
  return !other && shape?.tracing && ["traced", "snapped", "as_drawn"].includes(shape.origin) ? shape : null;
});

/** The first and last row of each run of low confidence. @param {number[]} confidence */
function doubtfulStretches(confidence) {
  /** @type {number[][]} */
  const runs = [];
  confidence.forEach((value, row) => {
    if (value >= DOUBTFUL) return;
    if (runs.at(-1)?.[1] === row - 1) runs[runs.length - 1][1] = row;
    else runs.push([row, row]);
  });
  return runs.filter(([first, last]) => last - first + 1 >= SHORTEST_STRETCH);
}

/** Draw the band, the stroke and the doubtful stretches on the image. @param {Inspection | undefined} inspection @param {Shape} shape */
function useMarksOnImage(inspection, { tracing }) {
  useOverlays(
    (show) => {
      if (!inspection || !tracing) return;
      const { grid, curve, confidence, closed } = inspection;
      /** @param {Style | Style[]} style @param {Point[][]} lines */
      const draw = (style, lines) =>
        show(
          style,
          lines.map((points) => toFeature(line(points))),
        );
      const looped = (/** @type {Point[]} */ points) => (closed ? [...points, points[0]] : points);
      draw(
        hairStyle(faded(COLORS.tracing, 0.6)),
        [0, 1].map((side) => looped(grid.map((row) => row[side]))),
      );
      draw(lineStyle(COLORS.tracing, { width: 1.5 }), [tracing.coordinates]);
      draw(lineStyle(COLORS.outline, { width: 2 }), [looped(curve)]);
      draw(
        lineStyle(COLORS.boundaries, { width: 4.5 }),
        doubtfulStretches(confidence).map(([first, last]) => curve.slice(first, last + 1)),
      );
    },
    [inspection],
  );
}

/**
 * The band laid flat, with the tracing's length running left to right and the outside on top.
 * @param {{label: string, pixels: number[][][], stroke: number[], path: number[], stretches: number[][], onPoint: (row: number) => void}} props
 */
function Unrolled({ label, pixels, stroke, path, stretches, onPoint }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const [rows, samples] = [pixels.length, pixels[0].length];
  useLayoutEffect(() => {
    const picture = new ImageData(rows, samples);
    pixels.forEach((row, x) => {
      for (const [sample, color] of row.entries())
        picture.data.set([...color, 255], 4 * ((samples - 1 - sample) * rows + x));
    });
    canvas.current?.getContext("2d")?.putImageData(picture, 0, 0);
  }, [pixels]);
  /** @param {number[]} columns */
  const points = (columns, first = 0) =>
    columns.map((column, row) => `${first + row + 0.5},${samples - 0.5 - column}`).join(" ");
  /** @param {PointerEvent & {currentTarget: Element}} event */
  function point({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    onPoint(Math.floor((rows * (clientX - left)) / width));
  }
  return html`<figure class="unrolled">
    <figcaption class="muted">${label}</figcaption>
    <canvas ref=${canvas} width=${rows} height=${samples} />
    <svg viewBox="0 0 ${rows} ${samples}" preserveAspectRatio="none" role="img" aria-label=${label}
      onPointerMove=${point} onPointerLeave=${() => onPoint(-1)}>
      <polyline points=${points(stroke)} stroke=${COLORS.tracing} />
      <polyline points=${points(path)} stroke=${COLORS.outline} />
      ${stretches.map(([first, last]) => html`<polyline class="doubtful" points=${points(path.slice(first, last + 1), first)} stroke=${COLORS.boundaries} />`)}
    </svg>
  </figure>`;
}

/** @param {{values: number[]}} props */
function Homogeneity({ values }) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const marks = values.map((value, i) => [
    44 + (236 * i) / (values.length - 1),
    48 - (40 * (value - low)) / (high - low || 1),
  ]);
  const [from, to] = [low, high].map((value) => value.toPrecision(2));
  return html`<svg class="curve" viewBox="0 0 288 68" role="img" aria-label="Homogeneity between ${from} and ${to}">
    <line x1="44" x2="280" y1="8" y2="8" /><line x1="44" x2="280" y1="48" y2="48" />
    <text x="36" y="11" text-anchor="end">${to}</text><text x="36" y="51" text-anchor="end">${from}</text>
    <polyline points=${marks.join(" ")} />
    ${marks.map(([x, y]) => html`<circle cx=${x} cy=${y} r="2.5" />`)}
    <text x="44" y="64">as drawn</text><text x="280" y="64" text-anchor="end">${plural(values.length - 1, "iteration")}</text>
  </svg>`;
}

/** @param {{inspection: Inspection}} props */
function Bands({ inspection: { before, after, path, samples, confidence, curve } }) {
  const [pointed, setPointed] = useState(-1);
  const marked = curve[pointed];
  useOverlays((show) => marked && show(MARKER, [toDots([marked])]), [marked]);
  const middle = path.map(() => (samples - 1) / 2);
  const shared = { stretches: doubtfulStretches(confidence), onPoint: setPointed };
  const legend = { stroke: COLORS.tracing, outline: COLORS.outline, doubtful: COLORS.boundaries };
  return html`<${Unrolled} label="Along your stroke" pixels=${before} stroke=${middle} path=${path} ...${shared} />
    <${Unrolled} label="Along the snapped outline" pixels=${after} stroke=${path.map((column) => samples - 1 - column)}
      path=${middle} ...${shared} />
    <div class="row legend">
      ${Object.entries(legend).map(([name, color]) => html`<small class="row"><i style=${{ background: color }} />${name}</small>`)}
    </div>`;
}

/** @param {{inspection: Inspection}} props */
function Figures({ inspection: { grid, curve, confidence } }) {
  const moves = grid.map(([a, b], row) => distance([(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], curve[row]));
  const doubtful = doubtfulStretches(confidence).reduce((sum, [first, last]) => sum + last - first + 1, 0);
  return html`<div class="stats">
    <${Stat} label="mean move" value="${(moves.reduce((sum, move) => sum + move) / moves.length).toFixed(1)} px" />
    <${Stat} label="largest" value="${Math.max(...moves).toFixed(1)} px" />
    <${Stat} label="doubtful" value=${percent(doubtful / curve.length)} />
  </div>`;
}

/** Whether the stored outline lies elsewhere: the snapper has learned since, or was overruled. @param {Inspection} inspection @param {Shape} shape */
function differs({ curve }, { geometry }) {
  const stored = toMapGeometry(geometry);
  return curve.map(toMap).some((point) => distance(stored.getClosestPoint(point), point) > 1);
}

/** One shape's details, with the ways to change it. @param {{shape: Shape}} props */
export function Inspector({ shape }) {
  const { id, origin, revision } = shape;
  const [tried, setTried] = useState(/** @type {number | null} */ (null));
  useEffect(() => setTried(null), [revision]);
  const path = imagePath(store.image.value, `annotations/${id}/inspection`);
  /** @type {{data?: Inspection, error?: Error}} */
  const { data, error } = useGet(revision === undefined ? null : path, { band: tried }, [revision]);
  useMarksOnImage(data, shape);

  const band = tried ?? data?.band ?? 8;
  const widest = useRef(0);
  widest.current ||= data ? Math.min(Math.max(32, 3 * Math.round(data.band)), 500) : 0;
  /** @param {Partial<Shape>} fields */
  const snapAgain = (fields = {}) =>
    store.submit({ label: "Snap again", updated: [{ id, origin: "traced", ...fields }] });
  const keep = () => store.submit({ label: "Keep as drawn", updated: [{ id, origin: "as_drawn" }] });

  return html`<${Section} title=${origin === "as_drawn" ? "Tracing, kept as drawn" : "Tracing"}
      actions=${html`<${IconButton} icon="X" label="Close the inspector" keys="Esc" onClick=${() => store.select([])} />`}>
      ${error && html`<${Note} warning>${error.message}<//>`}
      ${!data && !error && html`<p class="row muted"><${Spinner} />Unrolling the band…</p>`}
      ${data && html`<${Figures} inspection=${data} /><${Bands} inspection=${data} />`}
      ${data && tried === null && differs(data, shape) && html`<small>The yellow line is where it would snap now.</small>`}
      <label class="slider">
        <span class="muted" data-tip="How far to either side of the stroke the boundary is sought">Band</span>
        <${Slider} min="1" max=${widest.current || 32} value=${band} disabled=${!data}
          onInput=${setTried} onChange=${(/** @type {number} */ chosen) => snapAgain({ band: chosen })} />
        <span class="number">±${Math.round(band)} px</span>
      </label>
      <div class="row">
        <${Button} icon="Pencil" disabled=${origin === "as_drawn"} onClick=${keep}>Keep as drawn<//>
        <${Button} icon="Magnet" onClick=${() => snapAgain()}>${origin === "as_drawn" ? "Snap" : "Snap again"}<//>
      </div>
    <//>
    ${
      data &&
      data.homogeneity.length > 1 &&
      html`<${Section} title="Homogeneity">
        <${Homogeneity} values=${data.homogeneity} />
        <small>How alike the chosen boundary samples are, iteration by iteration.</small>
      <//>`
    }`;
}
