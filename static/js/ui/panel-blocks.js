import { html } from "../../vendor/preact.js";
import { Icon } from "./controls.js";

/** @import { Children, IconName } from "./controls.js" */

/** A titled part of a panel. @param {{title: string, actions?: Children, children: Children}} props */
export function Section({ title, actions, children }) {
  return html`<section class="section">
    <header><h2 class="grow truncate">${title}</h2>${actions}</header>
    ${children && html`<div class="stack">${children}</div>`}
  </section>`;
}

/** The titles of the disclosures that the user has left open. @type {Set<string>} */
const leftOpen = new Set();

/** A section that starts closed, and is found again as it was left. @param {{title: string, children: Children}} props */
export function Disclosure({ title, children }) {
  /** @param {{currentTarget: HTMLDetailsElement}} event */
  const remember = ({ currentTarget }) => (currentTarget.open ? leftOpen.add(title) : leftOpen.delete(title));
  return html`<details class="section" open=${leftOpen.has(title)} onToggle=${remember}>
    <summary><strong class="grow">${title}</strong><${Icon} name="ChevronDown" /></summary>
    <div class="stack">${children}</div>
  </details>`;
}

/** The placeholder of an empty panel, which says what to do next. @param {{icon: IconName, title: string, text: string, children?: Children}} props */
export function Empty({ icon, title, text, children }) {
  return html`<div class="empty"><${Icon} name=${icon} /><strong>${title}</strong><p>${text}</p>${children}</div>`;
}

/** A box of information, or a warning. @param {{warning?: boolean, children: Children}} props */
export function Note({ warning, children }) {
  return html`<div class="note ${warning ? "warning" : ""}">
    <${Icon} name=${warning ? "TriangleAlert" : "Info"} /><div class="stack grow">${children}</div>
  </div>`;
}

/** Why something was refused. It scrolls into view. @param {{children: Children}} props */
export function Refusal({ children }) {
  return html`<div role="alert" ref=${bringIntoView}><${Note} warning>${children}<//></div>`;
}

/** A `ref` that scrolls its element into view. @param {HTMLElement | null} element */
export const bringIntoView = (element) => element?.scrollIntoView({ block: "center" });

/** One figure in a `.stats` grid. @param {{label: string, value: Children}} props */
export function Stat({ label, value }) {
  return html`<div class="stat"><strong>${value}</strong><small>${label}</small></div>`;
}
