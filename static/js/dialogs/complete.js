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

/** Whether proposals may be missing: they have not arrived, or lie out of view on a large image. */
const mayHaveMore = () =>
  store.modelId.peek() !== null &&
  !store.obstacle.peek() &&
  (store.segmenting.peek() || store.proposedBy.peek() === null || store.onlyInView.peek());

/** Mark the open image complete, or unmark it. Asks first about remaining proposals, which would become background. */
export function toggleComplete() {
  const [isComplete, shown] = [store.isComplete.peek(), store.proposals.peek().size];
  if (isComplete || !(shown || mayHaveMore())) return store.markComplete(!isComplete);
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
  const noun = store.hasPlanes.peek() ? "plane" : "image";
  const left = mayHaveMore() ? "may have proposals" : `has ${plural(shown, "proposal")}`;
  const text = `This ${noun} ${left} that nobody has reviewed.`;
  dialog.value = html`<${Question} title="Mark this ${noun} complete" onBackground=${() => finish()} onAccept=${acceptAll}>${text}<//>`;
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
