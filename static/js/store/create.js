import { createAnnotations } from "./annotations.js";
import { createProject } from "./project.js";
import { createProposals } from "./proposals.js";
import { createSelection } from "./selection.js";

/**
 * All of the page's data, as signals, with the ways to change it. It needs no DOM.
 * @param {{api: typeof import("../api.js").api, storage: Storage, notify: import("../types.js").Notify}} parts
 */
export function createStore({ api, storage, notify }) {
  const open = createProject({ api });
  const edits = createAnnotations({ api, storage, notify, open, onConsumed: (ids) => forget(ids) });
  const { forget, ...proposed } = createProposals({ api, open, edits });
  const selected = createSelection({ ...open, ...edits, ...proposed });
  return { ...open, ...edits, ...proposed, ...selected };
}
