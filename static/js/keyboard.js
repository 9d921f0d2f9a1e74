import { actions } from "./actions.js";
import { spaceHeld } from "./map/map.js";
import { store } from "./store.js";

const TYPING = "input:not([type=checkbox], [type=radio], [type=range], [type=color])";
const KEEPS_FOCUS = `${TYPING}, select, dialog *, [data-keeps-focus]`;
const PRESSABLE = "button, a, summary, input:not([type=range])";
/** What Latin keyboards such as AZERTY and Dvorak have on the keys of the letters. */
const LATIN = /^[\p{Script=Latin},.;:<>]$/u;

/** Whether the focus was last moved by a click, and not by Tab. Such a user expects the shortcuts back. */
let clicked = false;

/** Shift is named only where it has not already changed the character, as in "?". @param {KeyboardEvent} event @param {string} key */
function spell({ ctrlKey, metaKey, shiftKey, altKey }, key) {
  const name = key.length === 1 ? key.toUpperCase() : key;
  const shifted = shiftKey && /^[A-Z]/.test(name);
  return [(ctrlKey || metaKey) && "Mod", altKey && "Alt", shifted && "Shift", name].filter(Boolean).join("+");
}

/** @param {string} keys */
const boundTo = (keys) =>
  Object.values(actions)
    .flat()
    .filter((action) => action.keys.includes(keys));

/**
 * The shortcut that a press means. A key that types none, as on a Russian keyboard or in a French one's row of
 * digits, counts as the letter or digit in its place on an American one.
 * @param {KeyboardEvent} event
 */
function shortcutOf(event) {
  const typed = spell(event, event.key);
  const [, letter, digit] = event.code.match(/^Key(.)|^Digit(.)/) ?? [];
  const shifted = event.shiftKey && digit && spell(event, digit).replace(/\d/, "Shift+$&");
  const isOwnKey = boundTo(typed).length && !/^\d$/.test(typed);
  if (shifted && !isOwnKey && boundTo(shifted).length) return shifted;
  if (boundTo(typed).length) return typed;
  if (letter && !LATIN.test(event.key)) return spell(event, letter);
  return digit && !event.shiftKey ? spell(event, digit) : typed;
}

/** Whether the focused control has its own use for the key. @param {Element} focused @param {string} keys */
function isTaken(focused, keys) {
  if (focused.matches(TYPING)) return true;
  if (focused.matches("select")) return !clicked;
  if (keys.startsWith("Arrow")) return focused.matches("input, [role=tab]");
  return (keys === "Enter" || keys === " ") && focused.matches(PRESSABLE);
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.defaultPrevented || !event.key || !store.project.peek()) return;
  if (document.querySelector("dialog[open], .menu:popover-open")) return;
  const keys = shortcutOf(event);
  const focused = /** @type {HTMLElement} */ (event.target);
  if (clicked && keys === "Enter" && focused.matches(`${TYPING}, select`)) return focused.blur();
  if (isTaken(focused, keys)) return;
  const bound = boundTo(keys);
  if (keys === " ") spaceHeld.value = true;
  else if (!bound.length) return;
  event.preventDefault();
  bound.find((action) => action.enabled?.() !== false)?.run(keys);
}

/** Run the actions' keyboard shortcuts from now on. */
export function listenToKeys() {
  const releaseSpace = () => {
    spaceHeld.value = false;
  };
  addEventListener("keydown", press);
  addEventListener("keydown", ({ key }) => {
    if (key === "Tab") clicked = false;
  });
  addEventListener(
    "pointerdown",
    () => {
      clicked = true;
    },
    { capture: true },
  );
  addEventListener("keyup", (event) => {
    if (event.key === " ") releaseSpace();
    // On Windows, letting go of Alt would move the focus to the browser's menu.
    if (event.key === "Alt") event.preventDefault();
  });
  addEventListener("blur", releaseSpace);
  // After a click with the mouse, Enter and the arrows belong to the image again.
  addEventListener("click", ({ detail }) => {
    const focused = document.activeElement;
    if (detail && focused instanceof HTMLElement && !focused.matches(KEEPS_FOCUS)) focused.blur();
  });
}
