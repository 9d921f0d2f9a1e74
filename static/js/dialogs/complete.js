import { html } from "../../vendor/preact.js";
import { store } from "../store.js";
import { Button } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";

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
  const footer = html`<${Button} onClick=${() => finish()}>They are background<//>
    <${Button} kind="primary" autofocus onClick=${acceptAll}>Accept them all<//>`;
  dialog.value = html`<${Dialog} title="Mark this ${(store.image.peek()?.planes ?? 1) > 1 ? "plane" : "image"} complete" footer=${footer}>
    <p>This image may still have proposals that nobody has reviewed. On a complete image, the model learns all that is not outlined as background.</p>
  <//>`;
}
