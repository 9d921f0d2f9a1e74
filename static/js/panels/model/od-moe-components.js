import { html, useState } from "../../../vendor/preact.js";
import { imagePath } from "../../api.js";
import { middleOf } from "../../geometry.js";
import { store } from "../../store.js";
import { Segmented, Spinner } from "../../ui/controls.js";
import { Dialog, dialog } from "../../ui/dialog.js";
import { Note } from "../../ui/panel-blocks.js";
import { useGet } from "../../ui/use-loaded.js";

const BANKS = [
  ["log-gabor", "Log-Gabor"],
  ["dog", "Difference of Gaussians"],
];
const ORIENTATIONS = [0, 1, 2, 3, 4, 5].map((step) => [step, `${30 * step}°`]);
const PHASES = [
  [false, "Even"],
  [true, "Odd"],
];

/** Show the middle of the view and its outlines decomposed, as in Figure 1 of Levner, Greiner and Zhang. */
export function showComponents() {
  const [x, y] = middleOf(store.view.value);
  dialog.value = html`<${Components} x=${x} y=${y} />`;
}

/** @param {{x: number, y: number}} props */
function Components({ x, y }) {
  const [bank, setBank] = useState(store.project.value?.settings.features === "dog" ? "dog" : "log-gabor");
  const [orientation, setOrientation] = useState(0);
  const [odd, setOdd] = useState(false);
  const query = { x, y, bank, orientation, odd };
  /** @type {{data?: {name: string, image: string, labels: string}[], error?: Error, loading: boolean}} */
  const { data, error, loading } = useGet(imagePath(store.image.value, "components"), query);
  return html`<${Dialog} title="Components of image and labels" wide>
    <div class="row wrap">
      <${Segmented} label="Filter bank" value=${bank} options=${BANKS} onChange=${setBank} />
      ${
        bank !== "dog" &&
        html`<${Segmented} label="Orientation" value=${orientation} options=${ORIENTATIONS} onChange=${setOrientation} />
          <${Segmented} label="Phase" value=${odd} options=${PHASES} onChange=${setOdd} />`
      }
      ${loading && html`<${Spinner} />`}
    </div>
    ${error && html`<${Note} warning>${error.message}<//>`}
    <p class="muted">
      The middle of the view (left) and its outlines (right). One expert learns each component on the right from
      all those on the left.
    </p>
    <div class="components">
      ${data?.map(
        ({ name, image, labels }) => html`<figure>
          <img src=${image} alt="Image, ${name}" /><img src=${labels} alt="Labels, ${name}" />
          <figcaption class="muted">${name[0].toUpperCase() + name.slice(1)}</figcaption>
        </figure>`,
      )}
    </div>
  <//>`;
}
