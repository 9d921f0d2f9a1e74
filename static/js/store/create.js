import { createAnnotations } from "./annotations.js";
import { createClasses } from "./classes.js";
import { createProject } from "./project.js";
import { createProposals } from "./proposals.js";
import { createReadAhead } from "./read-ahead.js";
import { createSelection } from "./selection.js";
import { createStack } from "./stack.js";

/**
 * All of the page's data, as signals, with the ways to change it. It needs no DOM.
 * @param {{api: typeof import("../api.js").api, storage: Storage, notify: import("../types.js").Notify}} parts
 */
export function createStore({ api: server, storage, notify }) {
  const { api, follow, nearPlanes } = createReadAhead(server);
  const open = createProject({ api });
  follow(open);
  const edits = createAnnotations({ api, storage, notify, open, onConsumed: (ids) => forget(ids) });
  const { forget, ...proposed } = createProposals({ api, open, edits });
  const classed = createClasses({ api, open, edits, proposed });
  const selected = createSelection({ ...open, ...edits, ...proposed, ...classed });
  const stack = createStack({ api, open, submit: edits.submit });
  return { nearPlanes, ...stack, ...open, ...edits, ...proposed, ...classed, ...selected };
}
