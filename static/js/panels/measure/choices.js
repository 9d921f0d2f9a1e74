import { useEffect, useState } from "../../../vendor/preact.js";
import { api } from "../../api.js";
import { inTurn } from "./in-turn.js";

/** @import { Choices, Choose } from "./types.js" */

/**
 * A project's measuring choices as the server has them.
 * @param {number} projectId @returns {{choices: Choices | null, choose: Choose}}
 */
export function useChoices(projectId) {
  const path = `/projects/${projectId}/measuring`;
  const [choices, setChoices] = useState(/** @type {Choices | null} */ (null));
  useEffect(() => {
    api.get(path).then(setChoices);
  }, [path]);

  /** @type {Choose} */
  const choose = (options, others = {}) =>
    inTurn(async () => {
      const stored = await api.get(path);
      setChoices(await api.put(path, { ...stored, ...others, options: { ...stored.options, ...options } }));
    });
  return { choices, choose };
}
