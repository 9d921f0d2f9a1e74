import * as icons from "../../vendor/icons.js";
import { html, useId, useLayoutEffect, useRef, useState } from "../../vendor/preact.js";

/** @typedef {keyof typeof icons} IconName */
/** @typedef {import("preact").ComponentChildren} Children */

const ICONS = new Map(Object.entries(icons));

/** An icon of the vendored set. @param {{name: IconName, class?: string}} props */
export function Icon({ name, class: extra = "" }) {
  return html`<svg class="icon ${extra}" viewBox="0 0 24 24" aria-hidden="true">
    ${ICONS.get(name)?.map(([tag, attributes]) => html`<${tag} ...${attributes} />`)}
  </svg>`;
}

/** An icon that turns while something loads. */
export const Spinner = () => html`<${Icon} name="LoaderCircle" class="spin" />`;

/**
 * A button. Other props go to the element. `kind` is "primary", "quiet" or "danger", and may add "large".
 * @param {{icon?: IconName, kind?: string, tip?: string, keys?: string, children?: Children}} props
 */
export function Button({ icon, kind = "", tip, keys, children, ...rest }) {
  return html`<button type="button" class="button ${kind}" data-tip=${tip} data-keys=${keys} ...${rest}>
    ${icon && html`<${Icon} name=${icon} />`}${children}
  </button>`;
}

/** A button that shows that it is at work until `onClick` has finished. @param {{onClick: () => unknown, children: Children}} props */
export function TaskButton({ onClick, children, ...rest }) {
  const [busy, setBusy] = useState(false);
  async function run() {
    setBusy(true);
    try {
      await onClick();
    } finally {
      setBusy(false);
    }
  }
  if (busy)
    return html`<${Button} ...${rest} icon=${undefined} aria-disabled="true"><${Spinner} />${children}<//>`;
  return html`<${Button} ...${rest} onClick=${run}>${children}<//>`;
}

/**
 * A button of an icon alone, with `label` as its tooltip.
 * @param {{icon: IconName, label: string, keys?: string}} props
 */
export function IconButton({ icon, label, keys, ...rest }) {
  return html`<button type="button" class="icon-button" aria-label=${label} data-tip=${label} data-keys=${keys}
    ...${rest}><${Icon} name=${icon} /></button>`;
}

/** The eye that shows or hides a layer or a channel. @param {{label: string, visible: boolean}} props */
export function EyeSwitch({ visible, ...rest }) {
  return html`<${IconButton} icon=${visible ? "Eye" : "EyeOff"} data-tip=${visible ? "Hide" : "Show"}
    role="switch" aria-checked=${visible} ...${rest} />`;
}

/** An `onChange` that sets a signal. @template T @param {import("@preact/signals").Signal<T>} target */
export const setter = (target) => (/** @type {T} */ value) => {
  target.value = value;
};

/** A labelled control. @param {{label: string, tip?: string, children: Children}} props */
export function Field({ label, tip, children }) {
  return html`<label class="field"><span data-tip=${tip}>${label}</span>${children}</label>`;
}

/**
 * @template T
 * @typedef {{value: T, options: [value: T, label: string][], onChange: (value: T) => void}} Options
 */

/** A drop-down menu of `[value, text]` options. @template T @param {Options<T>} props */
export function Select({ value, options, onChange, ...rest }) {
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const change = ({ currentTarget }) => onChange(options[currentTarget.selectedIndex][0]);
  return html`<select onChange=${change} ...${rest}>
    ${options.map(([option, label]) => html`<option selected=${option === value}>${label}</option>`)}
  </select>`;
}

/** A row of buttons, of which one is pressed. @template T @param {Options<T> & {label: string}} props */
export function Segmented({ value, options, onChange, label }) {
  return html`<div class="segmented" role="group" aria-label=${label}>
    ${options.map(
      ([option, text]) =>
        html`<button type="button" aria-pressed=${option === value}
          onClick=${() => option === value || onChange(option)}>${text}</button>`,
    )}
  </div>`;
}

/**
 * Radio buttons, each with a line of explanation.
 * @template T
 * @param {{label: string, value: T, options: [value: T, label: string, detail: string][], onChange: (value: T) => void}} props
 */
export function Radios({ label, value, options, onChange }) {
  const name = useId();
  return html`<div class="columns" role="radiogroup" aria-label=${label}>
    ${options.map(
      ([option, text, detail]) => html`<label class="choice">
        <input type="radio" name=${name} checked=${option === value} onChange=${() => onChange(option)} />
        <span><strong>${text}</strong><small>${detail}</small></span>
      </label>`,
    )}
  </div>`;
}

/**
 * A checkbox with its label.
 * @param {{checked: boolean, onChange: (checked: boolean) => void, children: Children}} props
 */
export function Checkbox({ checked, onChange, children, ...rest }) {
  /** @param {{currentTarget: HTMLInputElement}} event */
  const change = ({ currentTarget }) => onChange(currentTarget.checked);
  return html`<label class="check">
    <input type="checkbox" checked=${checked} onChange=${change} ...${rest} />${children}
  </label>`;
}

/**
 * A slider. `onInput` follows a drag, and `onChange` waits for its end.
 * @param {{onInput?: (value: number) => void, onChange?: (value: number) => void}} props
 */
export function Slider({ onInput, onChange, ...rest }) {
  /** @param {typeof onInput} report */
  const reporting = (report) => (/** @type {{currentTarget: HTMLInputElement}} */ event) =>
    report?.(event.currentTarget.valueAsNumber);
  return html`<input type="range" onInput=${reporting(onInput)} onChange=${reporting(onChange)} ...${rest} />`;
}

/** The attributes of a field for numbers. The browser's own number field drops a comma: 0,39 becomes 39. */
export const DECIMAL = { type: "text", inputmode: "decimal", autocomplete: "off" };

/**
 * A number field's text with a decimal point. The field is marked as invalid unless that is empty, or a
 * number that fits its `min`, `max` and `step`.
 * @param {HTMLInputElement} field
 */
export function checkNumber(field) {
  const typed = field.value.trim();
  const text = typed.replace(",", ".");
  const { min, max, step } = field;
  const judge = Object.assign(document.createElement("input"), { type: "number", min, max, step });
  judge.valueAsNumber = Number.isFinite(Number(text)) && text ? Number(text) : Number.NaN;
  const isAmbiguous = /^[+-]?[1-9]\d{0,2},\d{3}$/.test(typed);
  if (isAmbiguous) field.setCustomValidity(`Do you mean ${text} or ${typed.replace(",", "")}? Type it so.`);
  else
    field.setCustomValidity(text && !judge.value ? "Type a number, such as 0.39." : judge.validationMessage);
  return text;
}

/**
 * A field that reports its text when the user is done. Half-typed text is never overwritten. Once `onChange`
 * has finished, the field shows `value` again, so that a refused entry does not seem to hold.
 * A field of `type` "number" takes a decimal comma too, and reports a decimal point.
 * @param {{value: string | number | null, onChange: (text: string) => unknown, type?: string}} props
 */
export function Input({ value, onChange, type: kind = "text", ...rest }) {
  const isNumber = kind === "number";
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  const typing = useRef(false);
  const [entries, setEntries] = useState(0);
  useLayoutEffect(() => {
    if (field.current && !typing.current) field.current.value = String(value ?? "");
  }, [value, entries]);

  function type() {
    field.current?.setCustomValidity("");
    typing.current = true;
  }
  function leave() {
    if (!typing.current) return;
    typing.current = false;
    setEntries((count) => count + 1);
  }
  /** @param {{currentTarget: HTMLInputElement}} event */
  async function change({ currentTarget }) {
    typing.current = false;
    const text = isNumber ? checkNumber(currentTarget) : currentTarget.value;
    if (!currentTarget.reportValidity()) return;
    try {
      await onChange(text);
    } finally {
      setEntries((count) => count + 1);
    }
  }
  return html`<input ...${isNumber ? DECIMAL : { type: kind }} ref=${field}
    onInput=${type} onChange=${change} onBlur=${leave} ...${rest} />`;
}
