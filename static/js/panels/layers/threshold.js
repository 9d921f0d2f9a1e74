// A class's threshold, set by dragging it on the histogram of a measured column.
import { html, useEffect, useMemo, useState } from "../../../vendor/preact.js";
import { api, imagePath } from "../../api.js";
import { percent, whole } from "../../format-text.js";
import { binsOf, otsu } from "../../histogram.js";
import { store } from "../../store.js";
import { Field, Input, Select, Slider } from "../../ui/controls.js";
import { Note } from "../../ui/panel-blocks.js";
import { useLoaded } from "../../ui/use-loaded.js";
import { rounded, SHAPES, UNITS } from "../measure/numbers.js";

/** @import { Image, ObjectClass, Threshold } from "../../types.js" */

const STEPS = 400;
const HEIGHT = 64;
const INTENSITIES = { mean: "Mean", total: "Total", min: "Least", max: "Greatest" };
const SIDES = [
  ["above", "Above"],
  ["below", "Below"],
];

/** @param {Image} image */
function columnsOf({ channels, info }) {
  const names = info.rgb ? ["red", "green", "blue"] : info.channel_names;
  const intensities = Object.entries(INTENSITIES).flatMap(([name, label]) =>
    Array.from({ length: channels }, (_, index) => [
      `${name}_${index + 1}`,
      `${label} ${names[index] || (channels > 1 ? `of channel ${index + 1}` : "intensity")}`,
    ]),
  );
  return [...intensities, ...Object.entries(SHAPES).map(([name, [label]]) => [name, label])];
}

/** @param {ObjectClass} own @param {{column: string, unit: string}} what @param {AbortSignal} [cancelled] @returns {Promise<Record<string, number>>} */
const fetchValues = async ({ id }, { column, unit }, cancelled) =>
  (await api.get(imagePath(store.image.peek(), "values"), { class_id: id, column, unit }, cancelled)).values;

/** @param {number} value */
const tidy = (value) => Number(value.toPrecision(4));

/** Put a class's threshold on a column, where that best parts this image's objects. @param {ObjectClass} own */
export async function setThreshold(own, column = "mean_1") {
  const scale = store.image.peek()?.pixel_size?.unit ?? "";
  const unit = UNITS.includes(scale) ? scale : "px";
  const values = await fetchValues(own, { column, unit }).catch(() => ({}));
  const value = tidy(otsu(Object.values(values)));
  return store.updateClass(own.id, {
    threshold: { side: "above", among: null, ...own.threshold, column, unit, value },
  });
}

/**
 * @param {object} props
 * @param {number[]} props.values @param {number} props.limit @param {string} props.colour
 * @param {(value: number) => boolean} props.passes
 * @param {(limit: number) => void} props.onInput @param {(limit: number) => void} props.onChange
 */
function Histogram({ values, limit, colour, passes, onInput, onChange }) {
  const { counts, at, place } = useMemo(() => binsOf(values), [values]);
  const [width, tallest] = [STEPS / counts.length, Math.max(...counts)];
  const x = Math.min(Math.max(STEPS * place(limit), 0), STEPS);
  /** @param {(limit: number) => void} report */
  const reporting = (report) => (/** @type {number} */ step) => report(tidy(at(step / STEPS)));
  return html`<div class="threshold-chart">
      <svg viewBox="0 0 ${STEPS} ${HEIGHT}" preserveAspectRatio="none" aria-hidden="true">
        ${counts.map((count, bin) => {
          const height = count && Math.max((HEIGHT * count) / tallest, 2);
          return html`<rect x=${bin * width + 1} y=${HEIGHT - height} width=${width - 2} height=${height}
            style=${passes(at((bin + 0.5) / counts.length)) ? { fill: colour } : undefined} />`;
        })}
      </svg>
      <${Slider} min="0" max=${STEPS} value=${Math.round(x)} aria-label="Threshold" aria-valuetext=${limit}
        onInput=${reporting(onInput)} onChange=${reporting(onChange)} />
    </div>
    <div class="row"><small class="grow">${rounded(at(0))}</small><small>${rounded(at(1))}</small></div>`;
}

/** The settings of a class that a threshold gives. The image follows the drag. @param {{own: ObjectClass & {threshold: Threshold}}} props */
export function ThresholdEditor({ own }) {
  const { threshold: rule } = own;
  const image = /** @type {Image} */ (store.image.value);
  const [dragged, setDragged] = useState(/** @type {number | null} */ (null));
  const { data, error } = useLoaded(
    async (cancelled) => ({ column: rule.column, byId: await fetchValues(own, rule, cancelled) }),
    [
      store.planeKey.value,
      store.status.value?.revision,
      store.proposedBy.value,
      image.pixel_size?.x,
      rule.column,
      rule.among,
    ],
  );
  const byId = data?.column === rule.column ? data.byId : null;
  const values = useMemo(() => Object.values(byId ?? {}), [byId]);
  const limit = dragged ?? rule.value;
  /** @param {number} value */
  const passes = (value) => (rule.side === "above" ? value > limit : value < limit);

  useEffect(() => {
    const verdicts = Object.entries(byId ?? {}).map(
      ([id, value]) => /** @type {const} */ ([id, passes(value)]),
    );
    store.trial.value = { id: own.id, passes: new Map(verdicts) };
  }, [byId, limit, rule.side]);
  useEffect(() => () => (store.trial.value = null), []);

  /** @param {Partial<Threshold>} fields */
  const change = (fields) => store.updateClass(own.id, { threshold: { ...rule, ...fields } });
  /** @param {number} value */
  const drop = (value) => change({ value }).finally(() => setDragged((now) => (now === value ? null : now)));
  const power = SHAPES[rule.column]?.[1];
  const passing = values.filter(passes).length;
  const earlier = store.classes.value.filter(
    ({ id, threshold }) => id !== own.id && (!threshold || id < own.id),
  );
  return html`<${Field} label="Measure">
      <${Select} value=${rule.column} options=${columnsOf(image)} onChange=${(/** @type {string} */ column) => setThreshold(own, column)} />
    <//>
    ${error && html`<${Note} warning>${error.message}<//>`}
    ${
      values.length > 0 &&
      html`<${Histogram} values=${values} limit=${limit} colour=${own.colour} passes=${passes} onInput=${setDragged} onChange=${drop} />`
    }
    <div class="row threshold-value">
      <${Select} aria-label="Side" value=${rule.side} options=${SIDES} onChange=${(/** @type {string} */ side) => change({ side })} />
      <${Input} type="number" step="any" required aria-label="Value of the threshold" value=${limit}
        onChange=${(/** @type {string} */ text) => change({ value: Number(text) })} />
      ${power > 0 && html`<span class="muted">${rule.unit}${power > 1 && "²"}</span>`}
    </div>
    ${
      earlier.length > 0 &&
      html`<${Field} label="Among">
        <${Select} value=${store.classById(rule.among)?.id ?? null} options=${[[null, "All objects"], ...earlier.map(({ id, name }) => [id, name])]}
          onChange=${(/** @type {number | null} */ among) => store.updateClass(own.id, { inside: null, threshold: { ...rule, among } })} />
      <//>`
    }
    ${
      byId &&
      html`<small role="status">${values.length ? `${whole(passing)} of ${whole(values.length)} in this image (${percent(passing / values.length)}).` : "This image has no such objects yet."}
        ${" The same value holds for all images."}</small>`
    }`;
}
