import { useState } from "../../../vendor/preact.js";
import { api } from "../../api.js";
import { useGet } from "../../ui/use-loaded.js";
import { enqueue } from "./request-queue.js";

/** @import { Choices, Choose } from "./types.js" */

/**
 * A project's measuring choices as the server has them.
 * @param {number} projectId @returns {{choices?: Choices, error?: Error, choose: Choose}}
 */
export function useChoices(projectId) {
  const path = `/projects/${projectId}/measuring`;
  const { data, error } = useGet(path);
  const [chosen, setChosen] = useState(/** @type {Choices | null} */ (null));

  /** @type {Choose} */
  const choose = (options, others = {}) =>
    enqueue(async () => {
      const stored = await api.get(path);
      setChosen(await api.put(path, { ...stored, ...others, options: { ...stored.options, ...options } }));
    });
  return { choices: chosen ?? data, error, choose };
}
