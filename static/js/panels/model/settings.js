import { html, useState } from "../../../vendor/preact.js";
import { changeSettings } from "../../model-actions.js";
import { store } from "../../store.js";
import { Button, Checkbox, Field, Input, Select } from "../../ui/controls.js";
import { Note } from "../../ui/panel-blocks.js";
import { toast } from "../../ui/toasts.js";
import { useGet } from "../../ui/use-loaded.js";

/**
 * @typedef {object} Setting
 * @property {string} name
 * @property {string} description
 * @property {"string" | "boolean" | "integer" | "number" | "array"} type
 * @property {unknown} default
 * @property {string[] | null} choices
 * @property {number | null} minimum
 * @property {number | null} maximum
 * @property {Record<string, Record<string, string[]>>} needs
 * @typedef {Record<string, any>} Values
 */

/** @type {Record<string, string>} */
const WORDS = {
  method: "Learner",
  pretrained: "Pretrained model (SAM 2.1)",
  on: "Always",
  off: "Never",
  selection: "Snapping",
  features: "Features",
  objects: "Object stage",
  seed: "Seed",
  theta: "Kernel width θ",
  drop_outliers: "Leave out rows that break ranks",
  drop_flat: "Leave out rows with no boundary",
  row_contrast: "Row contrast",
  prune_features: "Drop useless features",
  expert: "Experts",
  alpha: "Filter α",
  auto: "Automatic",
  forest: "Random forest",
  "od-moe": "OD-MoE",
  extended: "Algorithm 2",
  basic: "Algorithm 1",
  none: "None, as drawn",
  profile: "Line profile",
  gabor: "Gabor",
  contrast: "Contrast profiles",
  "log-gabor": "Log-Gabor",
  dog: "Difference of Gaussians",
  watershed: "Watershed and merging",
  polar: "Polar contours",
  tree: "Trees",
  linear: "Linear",
};

/** The Model tab has its own controls for these. */
const SHOWN_ABOVE = ["layout", "channels"];

/** Settings that matter only with some other choice, by the title that they stand under. */
const GROUPS = {
  "Algorithms 1 and 2": ["theta", "row_contrast", "drop_outliers", "drop_flat"],
  "Random forest": ["prune_features"],
  "OD-MoE": ["expert", "alpha"],
};

/** A control for each setting that the server offers. */
export function SettingsForm() {
  /** @type {{data?: Setting[]}} */
  const { data = [] } = useGet("/settings");
  /** @type {Values} */
  const values = store.project.value?.settings ?? {};
  /** @type {Setting["needs"]} */
  const needs = Object.assign({}, ...data.map((setting) => setting.needs));
  /** Whether a chosen stage reads a setting, or a kind of features. @param {string} name */
  const isRead = (name) =>
    !needs[name] || Object.entries(needs[name]).some(([other, choices]) => choices.includes(values[other]));
  /** @param {string} features */
  const usable = (features) => isRead(features) || features === values.features;
  const offered = data
    .filter(({ name }) => !SHOWN_ABOVE.includes(name))
    .map((each) =>
      each.name === "features" ? { ...each, choices: each.choices?.filter(usable) ?? null } : each,
    );
  /** @param {(name: string) => boolean} wanted */
  const controls = (wanted) =>
    offered
      .filter(({ name }) => wanted(name))
      .map(
        (setting) =>
          html`<${Control} key=${setting.name} setting=${setting} value=${values[setting.name]} />`,
      );
  const defaults = Object.fromEntries(offered.map((setting) => [setting.name, setting.default]));

  return html`${controls((name) => !Object.values(GROUPS).flat().includes(name))}
    ${
      !isRead(values.features) &&
      html`<${Note}>Neither this learner nor this snapping reads ${WORDS[values.features]} features.<//>`
    }
    ${values.method === "od-moe" && html`<${Note}>OD-MoE learns only from complete regions and label masks.<//>`}
    ${Object.entries(GROUPS).map(
      ([title, names]) => html`<fieldset class="advanced-group stack" disabled=${!names.some(isRead)}>
        <legend>${title}</legend>
        ${controls((name) => names.includes(name))}
      </fieldset>`,
    )}
    <${Button} disabled=${offered.every(({ name }) => values[name] === defaults[name])}
      onClick=${() => changeSettings(() => defaults)}>Restore defaults<//>`;
}

/** @param {{setting: Setting, value: any}} props */
function Control({ setting, value }) {
  const { name, description, type, choices } = setting;
  const label = WORDS[name] ?? name;
  // After a refusal the control is made anew, so that it shows the value that holds.
  const [refusals, setRefusals] = useState(0);
  /** @param {string} reason */
  function refuse(reason) {
    setRefusals((count) => count + 1);
    toast(`${label} was not changed. ${reason}`, { error: true });
  }
  /** @param {Event & {currentTarget: HTMLInputElement}} event */
  function invalid(event) {
    event.preventDefault();
    refuse(event.currentTarget.validationMessage);
  }
  /** @param {unknown} chosen */
  const set = (chosen) => changeSettings(() => ({ [name]: chosen })).catch(({ message }) => refuse(message));
  if (type === "boolean")
    return html`<${Checkbox} key=${refusals} checked=${value} onChange=${set}>${label}<//>`;
  const control = choices
    ? html`<${Select} value=${value} options=${choices.map((choice) => [choice, WORDS[choice] ?? choice])}
        onChange=${set} />`
    : html`<${Input} type="number" onInvalid=${invalid} value=${value} min=${setting.minimum} max=${setting.maximum}
        step=${type === "integer" ? 1 : "any"} placeholder=${String(setting.default ?? "Automatic")}
        onChange=${(/** @type {string} */ text) => set(text ? Number(text) : setting.default)} />`;
  return html`<${Field} key=${refusals} label=${label} tip=${description}>${control}<//>`;
}
