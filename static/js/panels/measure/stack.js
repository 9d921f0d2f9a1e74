// The Measure tab's parts for a whole stack: volumes, tracks, and count and size over time.
import { html, useMemo } from "../../../vendor/preact.js";
import { plural, whole } from "../../format-text.js";
import { boxArea, line } from "../../geometry.js";
import { toFeature } from "../../map/coordinates.js";
import { flyTo } from "../../map/map.js";
import { useOverlays } from "../../map/overlays.js";
import { COLORS, lineStyle } from "../../map/styles.js";
import { goToPlane, selectOnPlane } from "../../planes.js";
import { openImage } from "../../route.js";
import { store } from "../../store.js";
import { Field, Input } from "../../ui/controls.js";
import { Note, Section, Stat } from "../../ui/panel-blocks.js";
import { rounded } from "./numbers.js";
import { enqueue } from "./request-queue.js";
import { chart, PREVIEW, withUnit } from "./results.js";
import { table } from "./small-table.js";
import { SortableTable } from "./sortable-table.js";
import { intensityColumns } from "./tables.js";

/** @import { Column } from "./sortable-table.js" */
/** @import { StackSummary, StackTables } from "./types.js" */

/** How many frames of its path trail behind a track that is not selected. */
const TAIL = 10;

/** @param {{pages: string}} stack */
const hasZ = ({ pages }) => pages === "z" || pages === "both";
/** @param {{pages: string}} stack */
const hasTime = ({ pages }) => pages === "time" || pages === "both";
/** The page counts planes and frames from 1. @param {number} index */
const ordinal = (index) => String(index + 1);
/** @param {StackTables} stack */
const lengthUnit = ({ unit }) => (unit === "voxel" ? "px" : unit);
const depth = () => store.stack.peek()?.depth ?? 1;

/** The tables that these stacks have to download, as in the Measure tab's list. @param {StackSummary[]} stacks */
export const stackFiles = (stacks) => [
  ...(stacks.some(hasZ) ? [["volumes.csv", "Volumes", "A CSV with one row per object through z"]] : []),
  ...(stacks.some(hasTime)
    ? [
        ["tracks.csv", "Tracks", "A CSV with each track’s parent, duration, path length and speed"],
        ["paths.csv", "Paths", "A CSV with each track’s place and speed in each frame"],
        ["times.csv", "Over time", "A CSV of count and size in each frame"],
      ]
    : []),
];

/** A stack's count and main figures. @param {{stack: StackTables, preview: boolean}} props */
export function StackOverview({ stack, preview }) {
  const notes = preview ? [PREVIEW, ...stack.notes] : stack.notes;
  const averages = stack.averages.map(([label, n, ...values]) => [label, whole(n), ...values.map(rounded)]);
  return html`<div class="stats">
      <${Stat} label=${hasTime(stack) ? "Tracks" : "Objects"} value=${whole(stack.count)} />
      ${hasTime(stack) && html`<${Stat} label="Divisions" value=${whole(stack.divisions)} />`}
      <${Stat} label="Median ${stack.size_name}" value=${withUnit(rounded(stack.median_size), stack.size_unit)} />
    </div>
    <p class="muted">${stack.sentence}, not spot-checked.
      ${stack.cut > 0 && ` Sizes leave out ${hasTime(stack) ? "objects while they are" : whole(stack.cut)} cut by the border${hasZ(stack) ? ", or by the first or last plane" : ""}.`}</p>
    ${notes.length > 0 && html`<${Note} warning>${notes.map((note) => html`<p>${note}</p>`)}<//>`}
    ${averages.length > 0 && html`<div class="stack-averages">${table(["", "n", "Mean", "Median"], averages)}</div>`}`;
}

/** The fields for the distance between planes and between frames. @param {{image: import("../../types.js").Image}} props */
export function Spacing({ image }) {
  const stack = store.stack.value;
  if (!stack || stack.pages === "separate") return null;
  /** @param {"z_spacing" | "time_step"} name @param {string} label */
  const field = (name, label) => html`<${Field} label=${label} tip="Leave it empty for the file’s">
    <${Input} type="number" min="1e-12" step="any" placeholder="Not known" value=${image[name] ?? image.info[name]}
      onChange=${(/** @type {string} */ text) => enqueue(() => store.updateImage(image.id, { [name]: Number(text) || null }))} />
  <//>`;
  return html`<${Section} title="Spacing">
    ${hasZ(stack) && field("z_spacing", "Z spacing, µm")}
    ${hasTime(stack) && field("time_step", "Time step, s")}
  <//>`;
}

/** @typedef {[name: string, label: string, detail?: string, format?: (value: any) => string]} Spec */

/** @param {Record<string, any[]>} values @param {Spec[]} specs @returns {Column[]} */
const columnsOf = (values, specs) => [
  ...specs.map(([name, label, detail, format = rounded]) => ({
    label,
    detail,
    values: values[name],
    format,
  })),
  ...intensityColumns(values),
  ...(values.class?.some(Boolean) ? [{ label: "Class", values: values.class }] : []),
];

/** Show the object of one row of a table. @param {Record<string, any[]>} rows @param {number} row */
function show(rows, row) {
  const [x, y] = [rows.x[row], rows.y[row]];
  selectOnPlane(rows.t[row] * depth() + Math.round(rows.z[row]), [x, y]);
  flyTo(boxArea([x - 1, y - 1, x + 1, y + 1]), { least: 0 });
}

/** @typedef {{stack: StackTables, selected: number[]}} Props */

/** @param {Props} props */
function Volumes({ stack, selected }) {
  const [rows, unit] = [stack.volumes, lengthUnit(stack)];
  const columns = useMemo(
    () =>
      columnsOf(rows, [
        ["object", "No.", "", String],
        .../** @type {Spec[]} */ (hasTime(stack) ? [["t", "Frame", "", ordinal]] : []),
        ["volume", "Volume", stack.size_unit],
        ["surface", "Surface", `${unit}²`],
        ["equivalent_diameter", "Diameter", unit],
        ["sphericity", "Sphericity"],
        ...[..."xyz"].map((axis) => /** @type {Spec} */ ([`extent_${axis}`, `Extent ${axis}`, unit])),
        ["first_z", "First", "plane", ordinal],
        ["last_z", "Last", "plane", ordinal],
        ["on_border", "Cut", "by a border", (cut) => (cut ? "yes" : "")],
      ]),
    [stack],
  );
  const ids = useMemo(() => rows.object.map((number, row) => `${number} ${rows.t[row]}`), [stack]);
  const frame = Math.floor(Number(store.image.value?.plane) / depth());
  return html`<${Section} title="Objects through z">
    ${chart(stack.volume_histogram)}
    <${SortableTable} label="Objects through z" columns=${columns} ids=${ids}
      selected=${selected.map((number) => `${number} ${frame}`)} onPick=${(/** @type {number} */ row) => show(rows, row)} />
  <//>`;
}

/** @param {Props} props */
function Tracks({ stack, selected }) {
  const { tracks, paths, times, size_unit: sizeUnit } = stack;
  const [unit, frame] = [lengthUnit(stack), Math.floor(Number(store.image.value?.plane) / depth())];
  const [trackColumns, timeColumns, rowsOf] = useMemo(
    () => [
      columnsOf(tracks, [
        ["object", "No.", "", String],
        ["parent", "Parent", "", (parent) => String(parent || "–")],
        ["speed", "Speed", `${unit}/${stack.time_unit}`],
        ["path_length", "Path", unit],
        ["displacement", "Displaced", unit],
        ["first_t", "First", "frame", ordinal],
        ["last_t", "Last", "frame", ordinal],
        [`mean_${stack.size_name}`, `Mean ${stack.size_name}`, sizeUnit],
      ]),
      columnsOf(times, [
        ["t", "Frame", "", ordinal],
        ["count", "Objects", "", whole],
        ["mean_size", `Mean ${stack.size_name}`, sizeUnit],
        ["total_size", `Total ${stack.size_name}`, sizeUnit],
        ["divisions", "Divisions", "", whole],
      ]),
      paths.object.reduce((rows, number, row) => {
        if (rows.has(number)) rows.get(number).push(row);
        else rows.set(number, [row]);
        return rows;
      }, new Map()),
    ],
    [stack],
  );

  useOverlays(
    (draw) => {
      /** @param {number[]} rows */
      const pathOf = (rows) =>
        rows.length > 1 ? [toFeature(line(rows.map((row) => [paths.x[row], paths.y[row]])))] : [];
      const tails = [...rowsOf.values()]
        .map((/** @type {number[]} */ rows) =>
          rows.filter((row) => paths.t[row] <= frame && paths.t[row] >= frame - TAIL),
        )
        .filter((rows) => paths.t[rows[rows.length - 1]] === frame);
      draw(lineStyle(COLORS.selected, { width: 1 }), tails.flatMap(pathOf));
      draw(
        lineStyle(COLORS.outline, { width: 2 }),
        selected.flatMap((number) => pathOf(rowsOf.get(number) ?? [])),
      );
    },
    [stack, frame, String(selected)],
  );

  /** In this frame if the track is there, or else where it begins. @param {number} row */
  function pick(row) {
    const rows = rowsOf.get(tracks.object[row]);
    show(paths, rows.find((/** @type {number} */ each) => paths.t[each] === frame) ?? rows[0]);
  }
  const z = Number(store.image.value?.plane) % depth();
  return html`<${Section} title="Over time">
      ${stack.over_time.map(chart)}
      <${SortableTable} label="Over time" columns=${timeColumns} ids=${times.t} selected=${[frame]}
        onPick=${(/** @type {number} */ row) => goToPlane(row * depth() + z)} />
    <//>
    <${Section} title="Tracks">
      <${SortableTable} label="Tracks" columns=${trackColumns} ids=${tracks.object} selected=${selected} onPick=${pick} />
    <//>`;
}

/**
 * A stack's charts and tables. A row and its object on the image select each other.
 * @param {{stack: StackTables, isShown: boolean}} props `isShown` is whether its numbers are those of the objects on show.
 */
export function StackResults({ stack, isShown }) {
  const sections =
    isShown && store.stack.value?.is_current ? store.selection.value.map(store.sectionOf.value) : [];
  const props = { stack, selected: sections.flatMap((section) => section?.number ?? []) };
  return html`${hasTime(stack) && html`<${Tracks} ...${props} />`}${hasZ(stack) && html`<${Volumes} ...${props} />`}`;
}

/** The project's stacks, each with its own count. Picking one opens it. @param {{stacks: StackSummary[], beside: number}} props `beside` counts the single images. */
export function StackList({ stacks, beside }) {
  const columns = useMemo(
    () => [
      { label: "Stack", values: stacks.map(({ name }) => name), wide: true },
      { label: "Objects", detail: "or tracks", values: stacks.map(({ count }) => count) },
      { label: "Median", detail: "size", values: stacks.map((each) => each.median_size), format: rounded },
      { label: "Unit", values: stacks.map((each) => each.size_unit) },
    ],
    [stacks],
  );
  const ids = stacks.map(({ id }) => id);
  return html`<${SortableTable} label="Stacks" columns=${columns} ids=${ids} selected=${[store.imageId.value]}
    onPick=${(/** @type {number} */ row) => openImage(ids[row])} />
    ${beside > 0 && html`<p class="muted">The figures below are of ${plural(beside, "single image")}.</p>`}`;
}
