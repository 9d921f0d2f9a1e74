import { html, useEffect, useId, useLayoutEffect, useRef, useState } from "../../vendor/preact.js";
import { Icon, IconButton } from "./controls.js";

const GAP = 6;
const TOOLTIP_DELAY_MS = 350;

/**
 * Put a popover below its anchor (or beside it), inside the window.
 * @param {HTMLElement} popover @param {Element} anchor
 */
function place(popover, anchor, beside = false) {
  const { left, right, top, bottom, height } = anchor.getBoundingClientRect();
  const { offsetWidth: w, offsetHeight: h } = popover;
  const below = bottom + GAP + h < innerHeight ? bottom + GAP : top - GAP - h;
  const x = beside ? right + 2 * GAP : (left + right - w) / 2;
  popover.style.left = `${Math.max(GAP, Math.min(x, innerWidth - w - GAP))}px`;
  popover.style.top = `${beside ? top + (height - h) / 2 : below}px`;
}

/** @typedef {{label: string, icon: import("./controls.js").IconName, run: () => unknown, disabled?: boolean}} MenuItem */

/**
 * A button that opens a menu of `items`.
 * @param {{label: string, items: MenuItem[]}} props
 */
export function Menu({ label, items }) {
  const id = useId();
  /** @param {{currentTarget: HTMLElement}} event */
  const position = ({ currentTarget: menu }) =>
    requestAnimationFrame(() => menu.previousElementSibling && place(menu, menu.previousElementSibling));
  /** @param {MenuItem} item */
  const entry = ({ label, icon, run, disabled }) => html`<button type="button" class="row" popovertarget=${id}
    popovertargetaction="hide" disabled=${disabled} onClick=${run}><${Icon} name=${icon} class="muted" />${label}</button>`;

  return html`<${IconButton} icon="Ellipsis" label=${label} popovertarget=${id} data-tip=${undefined} />
    <div id=${id} popover="auto" class="menu floating" onbeforetoggle=${position}>${items.map(entry)}</div>`;
}

/** The one tooltip, for any element with `data-tip` and, optionally, `data-keys`. */
export function Tooltip() {
  const [anchor, setAnchor] = useState(/** @type {HTMLElement | null} */ (null));
  const element = useRef(/** @type {HTMLElement | null} */ (null));

  useEffect(() => {
    let timer = 0;
    /** @param {Event} event */
    function follow({ type, target }) {
      clearTimeout(timer);
      const pointed =
        type === "pointerover" || (target instanceof Element && target.matches(":focus-visible"));
      const next = pointed && target instanceof Element ? target.closest("[data-tip]") : null;
      setAnchor((shown) => (shown === next ? shown : null));
      if (next instanceof HTMLElement) timer = setTimeout(() => setAnchor(next), TOOLTIP_DELAY_MS);
    }
    for (const type of ["pointerover", "pointerdown", "focusin"]) addEventListener(type, follow);
  }, []);

  useLayoutEffect(() => {
    const visible = element.current?.togglePopover(Boolean(anchor?.isConnected));
    if (visible && element.current && anchor)
      place(element.current, anchor, Boolean(anchor.closest(".toolbar")));
  }, [anchor]);

  const { tip, keys } = anchor?.dataset ?? {};
  return html`<div ref=${element} popover="manual" class="tooltip" aria-hidden="true">
    ${tip}${keys && html`<kbd>${keys}</kbd>`}
  </div>`;
}
