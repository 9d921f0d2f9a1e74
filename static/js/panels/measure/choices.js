import { useEffect, useRef, useState } from "../../../vendor/preact.js";
import { api } from "../../api.js";

/** @import { Choices, Choose } from "./types.js" */

/**
 * A project's measuring choices as the server has them. Changes are sent in turn, each on top of the last.
 * @param {number} projectId @returns {{choices: Choices | null, choose: Choose}}
 */
export function useChoices(projectId) {
  const path = `/projects/${projectId}/measuring`;
  const [choices, setChoices] = useState(/** @type {Choices | null} */ (null));
  const queue = useRef(Promise.resolve());
  useEffect(() => {
    api.get(path).then(setChoices);
  }, [path]);

  /** @type {Choose} */
  function choose(options, others = {}) {
    const sent = queue.current.then(async () => {
      const stored = await api.get(path);
      setChoices(await api.put(path, { ...stored, ...others, options: { ...stored.options, ...options } }));
    });
    queue.current = sent.catch(() => {});
    // A refusal goes unhandled from here, and so becomes a toast.
    return sent.then();
  }
  return { choices, choose };
}
