import { html } from "../../vendor/preact.js";
import { store } from "../store.js";
import { Button } from "../ui/controls.js";
import { closeDialog, Dialog, dialog } from "../ui/dialog.js";

/** All that is not outlined on a complete image is background, so remaining proposals need a verdict. */
export function toggleComplete() {
  const remaining = store.proposals.peek().size > 0 || store.segmenting.peek();
  if (store.isComplete.peek() || !remaining) return store.markComplete(!store.isComplete.peek());
  const shownModel = store.proposedBy.peek() ?? store.modelId.peek() ?? undefined;
  /** @param {number} [modelId] */
  function finish(modelId) {
    closeDialog();
    store.select([]);
    store.markComplete(true, modelId);
  }
  const footer = html`<${Button} onClick=${() => finish()}>They are background<//>
    <${Button} kind="primary" autofocus onClick=${() => finish(shownModel)}>Accept them all<//>`;
  dialog.value = html`<${Dialog} title="Mark this image complete" footer=${footer}>
    <p>This image still has proposals that nobody has reviewed. On a complete image, the model learns all that is not outlined as background.</p>
  <//>`;
}
