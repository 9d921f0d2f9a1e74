import { useLayoutEffect, useState } from "../../vendor/preact.js";
import { untilAnswered } from "../api.js";

/**
 * Data that is loaded again whenever `inputs` change, or when a server that was away is back. The last
 * answer stays until the next arrives.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {unknown[]} inputs
 * @returns {{data?: T, error?: Error, loading: boolean}}
 */
export function useLoaded(load, inputs) {
  const [state, setState] = useState(
    /** @type {{data?: T, error?: Error, loading: boolean}} */ ({ loading: true }),
  );
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    setState((last) => ({ ...last, loading: true }));
    const fail = (/** @type {Error} */ error) => signal.aborted || setState({ error, loading: false });
    untilAnswered(() => load(signal), fail).then(
      (data) => signal.aborted || setState({ data, loading: false }),
      fail,
    );
    return () => controller.abort();
  }, inputs);
  return state;
}
