import { actions } from "./actions.js";
import { spaceHeld } from "./map/map.js";
import { store } from "./store.js";

const TYPING = "input:not([type=checkbox], [type=radio], [type=range], [type=color])";
const KEEPS_FOCUS = `${TYPING}, select, dialog *, [data-keeps-focus]`;
const PRESSABLE = "button, a, summary, input";

/** Whether the focus was last moved by a click, and not by Tab. Such a user expects the shortcuts back. */
let clicked = false;

/** Shift is named only where it has not already changed the character, as in "?". @param {KeyboardEvent} event */
function spell({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const name = key.length === 1 ? key.toUpperCase() : key;
  const shifted = shiftKey && /^[A-Z]/.test(name);
  return [(ctrlKey || metaKey) && "Mod", altKey && "Alt", shifted && "Shift", name].filter(Boolean).join("+");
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
  const keys = spell(event);
  const focused = /** @type {HTMLElement} */ (event.target);
  if (clicked && keys === "Enter" && focused.matches(`${TYPING}, select`)) return focused.blur();
  if (isTaken(focused, keys)) return;
  const bound = Object.values(actions)
    .flat()
    .filter((action) => action.keys.includes(keys));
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
