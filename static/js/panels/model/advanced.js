import { html } from "../../../vendor/preact.js";
import { percent } from "../../format-text.js";
import { store } from "../../store.js";
import { Button } from "../../ui/controls.js";
import { useGet } from "../../ui/use-loaded.js";
import { channelName } from "../layers/channels.js";
import { showComponents } from "./od-moe-components.js";
import { SettingsForm } from "./settings.js";

/** The advanced settings: the papers' choices, and what the model makes of them. */
export function AdvancedPanel() {
  return html`<${SettingsForm} />
    <${Importance} />
    <div class="advanced-group stack">
      <h3>Output decomposition</h3>
      <p class="muted">OD-MoE splits the image and its outlines by scale and direction, and learns each part.</p>
      <${Button} disabled=${!store.image.value} onClick=${showComponents}>View components<//>
    </div>`;
}

/** A model numbers the channels that it reads from 0; the page knows them by name. @param {string} feature */
function inPageWords(feature) {
  const image = store.image.value;
  const channels = store.status.value?.model?.description.channels;
  return feature
    .replace(/channel (\d+)/i, (words, index) =>
      image ? channelName(image, channels?.[index] ?? Number(index)) : words,
    )
    .replace(/^./, (first) => first.toUpperCase());
}

function Importance() {
  const modelId = store.modelId.value;
  /** @type {{data?: {feature: string, share: number}[]}} */
  const { data = [] } = useGet(modelId ? `/models/${modelId}/importance` : null);
  return html`<div class="advanced-group stack">
    <h3>Feature importance</h3>
    ${!modelId && html`<p class="muted">Trace an object to see which features the model relies on.</p>`}
    <ul class="importance" aria-label="Feature importance">
      ${data.map(
        ({ feature, share }) => html`<li key=${feature} class="row">
          <span class="importance-bar" style=${{ width: `${(100 * share) / data[0].share}%` }}></span>
          <span class="grow truncate">${inPageWords(feature)}</span>
          <span class="number muted">${share ? percent(share) : "dropped"}</span>
        </li>`,
      )}
    </ul>
  </div>`;
}
