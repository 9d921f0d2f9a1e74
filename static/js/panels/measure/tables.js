import { html, useEffect, useMemo, useRef } from "../../../vendor/preact.js";
import { boxArea } from "../../geometry.js";
import { flyTo } from "../../map/map.js";
import { openImage } from "../../route.js";
import { store } from "../../store.js";
import { Section } from "../../ui/panel-blocks.js";
import { grade, rounded, SHAPES } from "./numbers.js";
import { SortableTable } from "./sortable-table.js";

/** @import { Column } from "./sortable-table.js" */
/** @import { Measurements, Summary } from "./types.js" */
/** @typedef {{measured: Measurements & {summary: Summary}}} Props */

/** A table's mean and total of each channel. @param {Measurements["objects"]} objects @returns {Column[]} */
export const intensityColumns = (objects) =>
  Object.keys(objects)
    .filter((name) => /^(mean|total)_\d+$/.test(name))
    .map((name) => ({
      label: name.startsWith("mean") ? "Mean" : "Total",
      detail: `channel ${name.split("_")[1]}`,
      values: objects[name],
      format: rounded,
    }));

/** @param {number | null} value */
const blank = (value) => String(value ?? "–");

/** @param {Measurements["objects"]} objects @param {string} unit @returns {Column[]} */
function objectColumns(objects, unit) {
  const numbers = Object.entries(SHAPES).map(([name, [label, power]]) => [
    name,
    label,
    name === "angle" ? "degrees" : ["", unit, `${unit}²`][power],
  ]);
  return [
    { label: "No.", values: objects.object },
    ...(objects.class.some(Boolean) ? [{ label: "Class", values: objects.class }] : []),
    ...(objects.parent
      ? [
          { label: "Parent", values: objects.parent, format: blank },
          { label: "Children", values: objects.children, format: blank },
        ]
      : []),
    ...numbers.map(([name, label, detail]) => ({ label, detail, values: objects[name], format: rounded })),
    ...intensityColumns(objects),
    { label: "Origin", values: objects.origin },
  ];
}

/** The table of counted objects. A row and its object on the image select each other. @param {Props} props */
export function ObjectTable({ measured }) {
  const { ids, objects, summary } = measured;
  const columns = useMemo(() => objectColumns(objects, summary.unit), [measured]);
  const selected = store.selection.value.map(({ id }) => id);

  // A large image's proposals are loaded only once the view has reached them.
  const awaited = useRef("");
  const proposals = store.proposals.value;
  useEffect(() => {
    if (!proposals.has(awaited.current)) return;
    store.select([awaited.current]);
    awaited.current = "";
  }, [proposals]);

  /** @param {number} row */
  function pick(row) {
    const [x, y, width, height] = ["x", "y", "box_width", "box_height"].map((name) =>
      Number(objects[name][row]),
    );
    store.select([ids[row]]);
    awaited.current = store.selection.peek().length ? "" : ids[row];
    flyTo(boxArea([x - width / 2, y - height / 2, x + width / 2, y + height / 2]));
  }

  return html`<${Section} title="Objects">
    <${SortableTable} label="Objects" columns=${columns} ids=${ids} selected=${selected} onPick=${pick} />
  <//>`;
}

/** The table of images; picking one opens it. @param {Props} props */
export function ImageTable({ measured }) {
  const { images, summary } = measured;
  const columns = useMemo(() => {
    /** @param {string} name */
    const column = (name) => images.map((image) => image[name]);
    return [
      { label: "Image", values: column("name"), wide: true },
      { label: "Objects", values: column("counted") },
      ...(summary.gives_grain_size
        ? [{ label: "G", detail: "planimetric", values: column("planimetric"), format: grade }]
        : []),
      { label: "D50", detail: `by ${summary.weight}`, values: column("d50"), format: rounded },
      { label: "Unit", values: column("unit") },
      ...(summary.groups.length ? [{ label: "Group", values: column("group"), wide: true }] : []),
    ];
  }, [measured]);
  const ids = images.map(({ id }) => id);
  return html`<${Section} title="Images${summary.overall.checked.length ? ", as found" : ""}">
    <${SortableTable} label="Images" columns=${columns} ids=${ids} selected=${[store.imageId.value]}
      onPick=${(/** @type {number} */ row) => openImage(ids[row])} />
  <//>`;
}
