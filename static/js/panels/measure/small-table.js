import { html } from "../../../vendor/preact.js";

/** A small table whose rows begin with their names. @param {string[]} header @param {unknown[][]} rows */
export const table = (header, rows) => html`<table class="table measure-table">
  <thead><tr>${header.map((text) => html`<th>${text}</th>`)}</tr></thead>
  <tbody>${rows.map(([name, ...cells]) => html`<tr><th class="truncate">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
</table>`;
