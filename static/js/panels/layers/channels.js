import { html, signal } from "../../../vendor/preact.js";
import { figure } from "../../format.js";
import { refresher } from "../../store/refresher.js";
import { store } from "../../store.js";
import { Section } from "../../ui/blocks.js";
import { EyeSwitch, Input, Slider } from "../../ui/controls.js";
import { Menu } from "../../ui/popovers.js";

/** @import { Channel, Image } from "../../types.js" */

/** The latest wish, of the many that a dragged slider makes. */
const wish = signal(/** @type {{id: number, display: Channel[]} | null} */ (null));

const saver = refresher(async () => {
  const sent = wish.value;
  if (!sent) return;
  try {
    await store.updateImage(sent.id, { display: sent.display });
  } finally {
    if (wish.value === sent) wish.value = null;
  }
});

/** @param {Image} image */
const displayOf = (image) => (wish.value?.id === image.id ? wish.value.display : image.display);

/** @param {Image} image @param {number} index @param {Partial<Channel>} fields */
function adjust(image, index, fields) {
  const display = displayOf(image);
  const channel = { ...display[index], ...fields };
  if (channel.low >= channel.high) return;
  wish.value = { id: image.id, display: display.with(index, channel) };
  saver.refresh();
}

/** @param {number} index */
export function toggleChannel(index) {
  const image = store.image.peek();
  if (image && index < image.channels) adjust(image, index, { visible: !displayOf(image)[index].visible });
}

/** @param {Image} image @param {number} index @returns {string} */
export function channelName({ info, channels }, index) {
  if (info.channel_names[index]) return info.channel_names[index];
  return (info.rgb && ["Red", "Green", "Blue"][index]) || (channels === 1 ? "Grey" : `Channel ${index + 1}`);
}

/** @param {{image: Image, index: number}} props */
function ChannelControls({ image, index }) {
  const channel = displayOf(image)[index];
  const name = channelName(image, index);
  const min = Math.min(image.info.min ?? 0, channel.low);
  const max = Math.max(image.info.max ?? 1, channel.high);
  const step = image.info.dtype.startsWith("float") ? "any" : 1;
  const [low, high] = /** @type {const} */ (["low", "high"]).map((end) => {
    const label = `${end === "low" ? "Darkest" : "Brightest"} value of ${name}`;
    /** @param {string | number} value */
    const set = (value) => adjust(image, index, { [end]: Number(value) });
    return {
      field: html`<${Input} type="number" step="any" required aria-label=${label} value=${figure(channel[end])} onChange=${set} />`,
      slider: html`<${Slider} min=${min} max=${max} step=${step} value=${channel[end]} aria-label=${label} onInput=${set} />`,
    };
  });
  /** @param {{currentTarget: HTMLInputElement}} event */
  const recolour = ({ currentTarget }) => adjust(image, index, { color: currentTarget.value });
  return html`<div class="row layer">
      <${EyeSwitch} label=${name} visible=${channel.visible} keys=${index < 9 ? index + 1 : undefined}
        onClick=${() => toggleChannel(index)} />
      <input type="color" value=${channel.color} aria-label=${`Colour of ${name}`} onInput=${recolour} />
      <span class="grow truncate">${name}</span>
    </div>
    ${channel.visible && html`<div class="contrast">${low.field}<div>${low.slider}${high.slider}</div>${high.field}</div>`}`;
}

/** @param {Image} image */
function applyToAll({ channels, display }) {
  const alike = (store.images.value ?? []).filter((other) => other.channels === channels);
  return store.updateImages(alike, { display });
}

export function Channels() {
  const image = store.image.value;
  if (!image) return null;
  const items = [
    {
      label: "Automatic contrast",
      icon: "RotateCcw",
      run: () => store.updateImage(image.id, { display: null }),
    },
    { label: "Use for all images", icon: "Images", run: () => applyToAll(image) },
  ];
  return html`<${Section} title="Contrast and colour" actions=${html`<${Menu} label="More for contrast" items=${items} />`}>
    ${image.display.map((_, index) => html`<${ChannelControls} key=${`${image.id} ${index}`} image=${image} index=${index} />`)}
  <//>`;
}
