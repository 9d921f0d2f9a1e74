import { html, signal } from "../../../vendor/preact.js";
import { api } from "../../api.js";
import { classesHaveKeys } from "../../class-actions.js";
import { figure, plural } from "../../format-text.js";
import { refresher } from "../../store/refresher.js";
import { store } from "../../store.js";
import { EyeSwitch, Input, Slider } from "../../ui/controls.js";
import { Section } from "../../ui/panel-blocks.js";
import { Menu } from "../../ui/popovers.js";
import { offerUndo, toast } from "../../ui/toasts.js";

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

/** Show or hide a channel of the open image. @param {number} index */
export function toggleChannel(index) {
  const image = store.image.peek();
  if (image && index < image.channels) adjust(image, index, { visible: !displayOf(image)[index].visible });
}

/**
 * A channel's name in the file, or else its colour or number.
 * @param {Image} image @param {number} index @returns {string}
 */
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
      <${EyeSwitch} label=${name} visible=${channel.visible} keys=${index < 9 ? `${classesHaveKeys() ? "Shift+" : ""}${index + 1}` : undefined}
        onClick=${() => toggleChannel(index)} />
      <input type="color" value=${channel.color} aria-label=${`Colour of ${name}`} onInput=${recolour} />
      <span class="grow truncate">${name}</span>
    </div>
    ${channel.visible && html`<div class="contrast">${low.field}<div>${low.slider}${high.slider}</div>${high.field}</div>`}`;
}

/** Colours suit any image with such channels, but a range only one of the same bit depth. @param {Image} source @param {Image} target */
function displayFor(source, target) {
  if (target.info.dtype === source.info.dtype) return source.display;
  return target.display.map(({ low, high }, index) => ({ ...source.display[index], low, high }));
}

/** Give the other images this one's display, with a way back. @param {Image} source */
async function applyToAll(source) {
  /** Fresh from the server, each is on its default plane. @type {Image[]} */
  const all = await api.get(`/projects/${source.project_id}/images`);
  const alike = all.filter(
    ({ id, channels, info }) =>
      id !== source.id && channels === source.channels && info.rgb === source.info.rgb,
  );
  if (!alike.length) return toast("No other image has these channels.");
  /** @param {(target: Image) => Channel[]} wanted */
  const set = (wanted) =>
    store.updateImages(alike, { displays: Object.fromEntries(alike.map((each) => [each.id, wanted(each)])) });
  await set((target) => displayFor(source, target));
  const deeper = alike.filter(({ info }) => info.dtype !== source.info.dtype).length;
  const exception = deeper ? ` ${deeper} of another bit depth took only the colours.` : "";
  offerUndo(`Used for ${plural(alike.length, "other image")}.${exception}`, () =>
    set(({ display }) => display),
  );
}

/** The display controls of each channel. */
export function Channels() {
  const image = store.image.value;
  if (!image) return null;
  const items = [
    {
      label: "Automatic contrast",
      icon: "RotateCcw",
      run: () => store.updateImage(image.id, { display: null }),
    },
    {
      label: "Use for all images",
      icon: "Images",
      run: () => applyToAll({ ...image, display: displayOf(image) }),
    },
  ];
  return html`<${Section} title="Contrast and colour" actions=${html`<${Menu} label="More for contrast" items=${items} />`}>
    ${image.display.map((_, index) => html`<${ChannelControls} key=${`${image.id} ${index}`} image=${image} index=${index} />`)}
  <//>`;
}
