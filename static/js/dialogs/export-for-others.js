// The part of the Export dialog that is for other learning tools: a training set, and the model's maps.
import { html } from "../../vendor/preact.js";
import { Field, Input, Segmented } from "../ui/controls.js";
import { Note } from "../ui/panel-blocks.js";

/** @typedef {{format: string, validation: number, seed: number}} TrainingSet */

export const FOR_OTHERS = [
  ["training-set", "Training set", "For Cellpose, YOLO and the like"],
  ["maps", "ONNX or BioImage.IO", "The learner's maps, for other programs"],
];

/** @type {TrainingSet} */
export const TRAINING_SET = { format: "cellpose", validation: 0.2, seed: 0 };

const MAP_FILES = [
  ["onnx", "ONNX file"],
  ["bioimageio", "BioImage.IO package"],
];
const TOOLS = [
  ["cellpose", "Cellpose"],
  ["yolo", "YOLO"],
  ["coco", "COCO"],
];

/** The choices for a training set. @param {{value: TrainingSet, onChange: (value: TrainingSet) => void}} props */
export function TrainingSetChoices({ value, onChange }) {
  /** @param {Partial<TrainingSet>} change */
  const set = (change) => onChange({ ...value, ...change });
  return html`<${Segmented} label="Tool" value=${value.format} options=${TOOLS}
      onChange=${(/** @type {string} */ format) => set({ format })} />
    <div class="columns" style=${{ columnGap: "24px" }}>
      <${Field} label="Validation, %" tip="The share of the images that is held out">
        <${Input} type="number" min="1" max="99" step="1" required value=${Math.round(value.validation * 100)}
          onChange=${(/** @type {string} */ text) => set({ validation: Number(text) / 100 })} />
      <//>
      <${Field} label="Seed" tip="The same seed gives the same split">
        <${Input} type="number" min="0" max="999999999" step="1" required value=${value.seed}
          onChange=${(/** @type {string} */ text) => set({ seed: Number(text) })} />
      <//>
    </div>
    <${Note}>Only images and regions that you marked complete go in, without excluded regions and unreviewed
      proposals. These tools take all that is not outlined for background.<//>`;
}

/** The kinds of file for a model's maps, and what they leave out. @param {{value: string, onChange: (value: string) => void}} props */
export function MapsChoices({ value, onChange }) {
  return html`<${Segmented} label="File" value=${value} options=${MAP_FILES} onChange=${onChange} />
    <${Note}>The file turns raw pixels into three maps: boundary, inside and depth. It does not find
    objects: splitting the maps, SAM, classes and measuring are left out. It keeps to the traced scale, and does
    not hide scale bars or data bars.<//>`;
}
