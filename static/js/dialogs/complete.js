import { html } from "../../vendor/preact.js";
import { plural } from "../format-text.js";
import { contains, linesOf } from "../geometry.js";
import { store } from "../store.js";
import { Button } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";

/** @import { Geometry } from "../types.js" */

/** @param {{title: string, onBackground: () => void, onAccept: () => void, waiting?: boolean, children: string}} props */
function Question({ title, onBackground, onAccept, waiting, children }) {
  const footer = html`<${Button} onClick=${onBackground}>They are background<//>
    <${Button} kind="primary" autofocus disabled=${waiting} onClick=${onAccept}>Accept them all<//>`;
  return html`<${Dialog} title=${title} footer=${footer}>
    <p>${children} Where it is complete, the model learns all that is not outlined as background.</p>
  <//>`;
}

/** Also while they have not arrived, as just after an image is opened, or out of view on a large one. */
function mayHaveProposals() {
  if (store.modelId.peek() === null || store.obstacle.peek()) return store.proposals.peek().size > 0;
  const unknown = store.segmenting.peek() || store.proposedBy.peek() === null || store.onlyInView.peek();
  return unknown || store.proposals.peek().size > 0;
}

/** Mark the open image complete, or unmark it. Asks first about remaining proposals, which would become background. */
export function toggleComplete() {
  if (store.isComplete.peek() || !mayHaveProposals()) return store.markComplete(!store.isComplete.peek());
  const shownModel = store.proposedBy.peek() ?? store.modelId.peek() ?? undefined;
  /** @param {number} [modelId] */
  function finish(modelId) {
    closeDialog();
    store.select([]);
    store.markComplete(true, modelId);
  }
  function acceptAll() {
    if (shownModel === undefined) store.accept([...store.proposals.peek().values()]); // They are all imported.
    finish(shownModel);
  }
  const title = `Mark this ${(store.image.peek()?.planes ?? 1) > 1 ? "plane" : "image"} complete`;
  dialog.value = html`<${Question} title=${title} onBackground=${() => finish()} onAccept=${acceptAll}>
    This image may still have proposals that nobody has reviewed.<//>`;
}

const awaitsProposals = () =>
  store.modelId.value !== null && !store.obstacle.value && store.proposedBy.value === null;

/** Also those that its edge cuts, or their parts inside it would be background. @param {Geometry} area */
const proposalsIn = (area) =>
  [...store.proposals.value.values()].filter(({ geometry }) =>
    linesOf(geometry).some((ring) => ring.some((point) => contains(area, point))),
  );

/** @param {{area: Geometry}} props */
function RegionQuestion({ area }) {
  const [open, waiting] = [proposalsIn(area), awaitsProposals()];
  /** @param {typeof open} accepted */
  function finish(accepted) {
    closeDialog();
    store.markRegion(area, accepted);
  }
  const text = waiting
    ? "This region's proposals are on their way."
    : `This region has ${plural(open.length, "proposal")} that nobody has reviewed.`;
  return html`<${Question} title="Mark this region complete" waiting=${waiting}
    onBackground=${() => finish([])} onAccept=${() => finish(open)}>${text}<//>`;
}

/** Mark a region complete, after the same question. @param {Geometry} area */
export function markRegionComplete(area) {
  if (awaitsProposals() || proposalsIn(area).length) dialog.value = html`<${RegionQuestion} area=${area} />`;
  else store.markRegion(area, []);
}
