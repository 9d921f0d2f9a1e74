import { html, useLayoutEffect, useMemo, useRef, useState } from "../../../vendor/preact.js";
import { Icon } from "../../ui/controls.js";

/** @import { Cell } from "./types.js" */
/** @typedef {{label: string, detail?: string, values: Cell[], format?: (value: any) => string, wide?: boolean}} Column */

/** As in measure.css. */
const ROW_HEIGHT = 26;
const VISIBLE_ROWS = 10;
const SPARE_ROWS = 6;
const STEPS = new Map(
  Object.entries({ ArrowDown: 1, ArrowUp: -1, PageDown: VISIBLE_ROWS, PageUp: -VISIBLE_ROWS }),
);

const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Cell} a @param {Cell} b */
const compare = (a, b) =>
  typeof a === "string"
    ? collator.compare(a, String(b))
    : (a ?? -Number.MAX_VALUE) - Number(b ?? -Number.MAX_VALUE);

/**
 * A table of any length: only the rows in view exist. It scrolls to the selected row.
 * @param {{label: string, columns: Column[], ids: unknown[], selected: unknown[], onPick: (row: number) => void}} props
 */
export function SortableTable({ label, columns, ids, selected, onPick }) {
  const [sort, setSort] = useState({ column: 0, sign: 1 });
  const [top, setTop] = useState(0);
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const order = useMemo(() => {
    const { values } = columns[sort.column] ?? columns[0];
    return [...values.keys()].sort((a, b) => sort.sign * compare(values[a], values[b]));
  }, [columns, sort]);
  const chosen = new Set(selected);
  const current = order.findIndex((row) => chosen.has(ids[row]));

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || current < 0) return;
    const highest = Math.min(element.scrollTop, current * ROW_HEIGHT);
    element.scrollTop = Math.max(highest, (current + 1 - VISIBLE_ROWS) * ROW_HEIGHT);
  }, [ids[order[current]]]);

  /** @param {number} column */
  function sortBy(column) {
    setSort({ column, sign: column === sort.column ? -sort.sign : 1 });
    scroller.current?.scrollTo({ top: 0 });
  }

  /** @param {KeyboardEvent} event */
  function step(event) {
    const rows = STEPS.get(event.key);
    if (!rows || !order.length) return;
    event.preventDefault();
    onPick(order[Math.min(Math.max(current + rows, 0), order.length - 1)]);
  }

  const first = Math.max(Math.min(Math.floor(top / ROW_HEIGHT), order.length - VISIBLE_ROWS) - SPARE_ROWS, 0);
  const shown = order.slice(first, first + VISIBLE_ROWS + 2 * SPARE_ROWS);
  /** @param {number} rows */
  const gap = (rows) =>
    rows > 0 && html`<tr aria-hidden="true" style=${{ height: `${rows * ROW_HEIGHT}px` }} />`;

  return html`<div class="measure-rows" ref=${scroller} tabindex="0" data-keeps-focus role="group" aria-label=${label}
    onKeyDown=${step} onScroll=${() => setTop(scroller.current?.scrollTop ?? 0)}>
    <table class="table" aria-rowcount=${order.length + 1}>
      <thead><tr aria-rowindex="1">
        ${columns.map(
          (column, index) => html`<th class=${column.wide ? "wide" : ""}
            aria-sort=${index === sort.column ? (sort.sign > 0 ? "ascending" : "descending") : undefined}>
            <button type="button" onClick=${() => sortBy(index)}>
              ${index === sort.column && html`<${Icon} name=${sort.sign > 0 ? "ArrowUp" : "ArrowDown"} />`}
              ${column.label}${column.detail && html`<small>${column.detail}</small>`}
            </button>
          </th>`,
        )}
      </tr></thead>
      <tbody>
        ${gap(first)}
        ${shown.map(
          (row, index) => html`<tr key=${ids[row]} class=${chosen.has(ids[row]) ? "selected" : ""}
            aria-rowindex=${first + index + 2} onClick=${() => onPick(row)}>
            ${columns.map(({ values, format = String }) => html`<td class="truncate">${format(values[row])}</td>`)}
          </tr>`,
        )}
        ${gap(order.length - first - shown.length)}
      </tbody>
    </table>
  </div>`;
}
