import { html } from "../../vendor/preact.js";
import { viewing } from "../actions.js";
import { plural } from "../format-text.js";
import { gridsOmitted } from "../map/grids.js";
import { byDirection, layers } from "../map/layers.js";
import { COLORS } from "../map/styles.js";
import { store } from "../store.js";
import { ActionButton } from "../ui/action.js";
import { Checkbox, EyeSwitch, Slider } from "../ui/controls.js";
import { Empty, Section } from "../ui/panel-blocks.js";
import { Channels } from "./layers/channels.js";
import { Classes } from "./layers/classes.js";
import { ImageFacts } from "./layers/image-facts.js";
import { Stack } from "./layers/stack.js";

const RING = "M10 4.5a5.5 5.5 0 1 0 .01 0";
const MESH = "M4 7h12M4 13h12M7 4v12M13 4v12";

/** How each layer looks, in small, and what it is. @type {Record<keyof typeof layers, [object, string]>} */
const LEGEND = {
  outlines: [{ d: RING, stroke: COLORS.outline }, "Objects that you traced, accepted or imported"],
  tracings: [
    { d: "M9 4c7-1 8 5 6 9s-8 4-10 0 0-7 6-7", stroke: COLORS.tracing },
    "Your strokes, as you drew them",
  ],
  proposals: [
    { d: RING, stroke: COLORS.proposal, "stroke-dasharray": "3.5 2.2" },
    "Objects that the model found and nobody has reviewed",
  ],
  regions: [
    { d: "m4 13 4-6 3 6 5-6", stroke: COLORS.background },
    "Background strokes, complete regions and excluded regions",
  ],
  grid: [{ d: MESH, stroke: COLORS.grid }, "Where snapping looks: rows of samples across each tracing"],
  correctedGrid: [
    { d: MESH, stroke: COLORS.correctedGrid },
    "The same rows, moved so that their middles lie on the boundary",
  ],
  boundaries: [
    { d: "M3 8c5 0 6 2 7 9m-1-6c2-4 4-5 8-6", stroke: COLORS.boundaries },
    "Where the model sees a boundary",
  ],
  doubt: [{ d: RING, fill: COLORS.doubt }, "The stronger the fill, the less sure the model is of a proposal"],
};

/** @param {{name: keyof typeof layers}} props */
function Layer({ name }) {
  const { label, visible, opacity } = layers[name];
  const [swatch, tip] = LEGEND[name];
  function toggle() {
    visible.value = !visible.value;
  }
  /** @param {number} value */
  function fade(value) {
    opacity.value = value;
    visible.value = true;
  }
  return html`<div class="row layer">
    <${EyeSwitch} label=${label} visible=${visible.value} onClick=${toggle} />
    <svg class="swatch" viewBox="0 0 20 20" aria-hidden="true"><path ...${swatch} /></svg>
    <span class="grow truncate" data-tip=${tip}>${label}</span>
    <${Slider} min="0" max="1" step="0.05" value=${opacity.value} aria-label=${`Opacity of ${label}`} onInput=${fade} />
  </div>`;
}

/** The Layers tab: overlays, channels, planes and the image's facts. */
export function LayersPanel() {
  if (!store.stackViewKey.value)
    return html`<${Empty} icon="Layers" title="Nothing to show yet" text="Add images to see their layers and channels here." />`;
  const actions = [viewing.fill, viewing.grid, viewing.hide].map(
    (action) => html`<${ActionButton} action=${action} />`,
  );
  /** @param {boolean} checked */
  function colourByDirection(checked) {
    byDirection.value = checked;
    layers.boundaries.visible.value = true;
  }
  return html`<${Stack} />
    <${Classes} />
    <${Section} title="Overlays" actions=${actions}>
      ${Object.keys(layers).map((name) => html`<${Layer} name=${name} />`)}
      <${Checkbox} checked=${byDirection.value} onChange=${colourByDirection}>Colour boundaries by direction<//>
      ${gridsOmitted.value > 0 && html`<small>Zoom in to see the grids of ${plural(gridsOmitted.value, "more tracing")}.</small>`}
    <//>
    <${Channels} />
    <${ImageFacts} />`;
}
