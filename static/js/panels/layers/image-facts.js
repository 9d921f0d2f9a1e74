import { html } from "../../../vendor/preact.js";
import { figure } from "../../format-text.js";
import { store } from "../../store.js";
import { Section } from "../../ui/panel-blocks.js";

/** The open image's size, type and scale. */
export function ImageFacts() {
  const image = store.image.value;
  if (!image) return null;
  const { info, pixel_size: size } = image;
  const facts = {
    Size: `${image.width} × ${image.height} px`,
    Values: `${info.dtype}${info.min === null || info.max === null ? "" : `, ${figure(info.min)} to ${figure(info.max)}`}`,
    "Pixel size": size
      ? `${[...new Set([size.x, size.y])].map(figure).join(" × ")} ${size.unit}`
      : "Set it in the Measure tab",
    ...(info.z_spacing && { "Z spacing": `${figure(info.z_spacing)} µm` }),
    ...(info.time_step && { "Time step": `${figure(info.time_step)} s` }),
    ...(image.scene !== null && info.scene_name && { Scene: info.scene_name }),
  };
  return html`<${Section} title="Image">
      ${Object.entries(facts).map(([name, text]) => html`<p class="field"><span>${name}</span><span class="number">${text}</span></p>`)}
    <//>`;
}
