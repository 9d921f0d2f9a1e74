import { html } from "../../vendor/preact.js";
import { Button, IconButton } from "./controls.js";

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {import("./controls.js").IconName} icon
 * @property {string[]} keys Such as "N", "Shift+A" or "Mod+Enter", where Mod is Ctrl, or Cmd on a Mac.
 * @property {(key?: string) => unknown} run
 * @property {() => boolean} [enabled]
 * @property {() => boolean} [active] Makes it a toggle.
 */

const IS_MAC = /Mac|iPad/.test(navigator.userAgent);
/** @type {Record<string, string>} */
const KEY_CAPS = {
  Mod: IS_MAC ? "Cmd" : "Ctrl",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Delete: "Del",
};

/** A shortcut as the keyboard spells it. @param {string | undefined} keys */
export const keyCaps = (keys) => keys?.replace(/\w+/g, (key) => KEY_CAPS[key] ?? key);

/**
 * An action as a button: with `children` as its text, or else as an icon alone.
 * @param {{action: Action, children?: import("./controls.js").Children}} props
 */
export function ActionButton({ action, children, ...rest }) {
  const shared = {
    icon: action.icon,
    keys: keyCaps(action.keys[0]),
    disabled: action.enabled?.() === false,
    "aria-pressed": action.active?.(),
    onClick: () => action.run(),
  };
  if (children) return html`<${Button} tip=${action.label} ...${shared} ...${rest}>${children}<//>`;
  return html`<${IconButton} label=${action.label} ...${shared} ...${rest} />`;
}
