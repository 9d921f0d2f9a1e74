import { html } from "../../../vendor/preact.js";
import { changeSettings } from "../../model-actions.js";
import { store } from "../../store.js";
import { Checkbox, Field, Select } from "../../ui/controls.js";
import { Section } from "../../ui/panel-blocks.js";
import { channelName } from "../layers/channels.js";

const LAYOUTS = [
  ["auto", "Work it out"],
  ["background", "Sit on a background"],
  ["filled", "Fill the image"],
];

/** @param {{image: import("../../types.js").Image}} props */
function ChannelChoice({ image }) {
  const all = [...image.display.keys()];
  const chosen = store.project.value?.settings.channels ?? all;
  /** @param {number} index @param {boolean} used */
  const choose = (index, used) =>
    changeSettings(({ channels }) => {
      const next = all.filter((other) => (other === index ? used : (channels ?? all).includes(other)));
      return { channels: next.length === all.length ? null : next };
    });
  /** @param {number} index */
  const box = (index) => html`<${Checkbox} checked=${chosen.includes(index)}
    disabled=${chosen.length === 1 && chosen[0] === index} onChange=${(/** @type {boolean} */ used) => choose(index, used)}>
    <span class="truncate">${channelName(image, index)}</span>
  <//>`;
  const model = store.status.value?.model?.description;
  const isNarrowed =
    model && model.channels.length < (model.settings.channels?.length ?? model.image_channels);
  const read = isNarrowed && model.channels.map((/** @type {number} */ index) => channelName(image, index));
  return html`${read && html`<small>The model reads the ${read.length} channels that show your outlines best: ${read.join(", ")}.</small>`}
    <div class="field" role="group" aria-label="Channels to learn from">
      <span>From channels</span><div>${all.map(box)}</div>
    </div>`;
}

/** The controls for the objects' layout and the channels to learn from. */
export function WhatToLearn() {
  const image = store.image.value;
  return html`<${Section} title="What to learn">
    <${Field} label="Objects">
      <${Select} value=${store.project.value?.settings.layout} options=${LAYOUTS}
        onChange=${(/** @type {string} */ layout) => changeSettings(() => ({ layout }))} />
    <//>
    ${image && image.channels > 1 && html`<${ChannelChoice} image=${image} />`}
  <//>`;
}
