import { html } from "../../../vendor/preact.js";
import { figure } from "../../format-text.js";
import { store } from "../../store.js";
import { Section } from "../../ui/panel-blocks.js";

/** The open image's size, type and scale. */
export function ImageFacts() {
  const image = store.image.value;
  if (!image) return null;
  const { info, pixel_size: size } = image;
  const [zSpacing, timeStep] = [image.z_spacing ?? info.z_spacing, image.time_step ?? info.time_step];
  const facts = {
    Size: `${image.width} × ${image.height} px`,
    Values: `${info.dtype}${info.min === null || info.max === null ? "" : `, ${figure(info.min)} to ${figure(info.max)}`}`,
    "Pixel size": size
      ? `${[...new Set([size.x, size.y])].map(figure).join(" × ")} ${size.unit}`
      : "Set it in the Measure tab",
    ...(zSpacing && { "Z spacing": `${figure(zSpacing)} µm` }),
    ...(timeStep && { "Time step": `${figure(timeStep)} s` }),
    ...(image.scene !== null && info.scene_name && { Scene: info.scene_name }),
  };
  return html`<${Section} title="Image">
      ${Object.entries(facts).map(([name, text]) => html`<p class="field"><span>${name}</span><span class="number">${text}</span></p>`)}
    <//>`;
}
