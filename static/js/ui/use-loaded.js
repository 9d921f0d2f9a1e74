import { useLayoutEffect, useState } from "../../vendor/preact.js";

/**
 * Data that is loaded again whenever `inputs` change. The last answer stays until the next arrives.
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
    load(signal).then(
      (data) => signal.aborted || setState({ data, loading: false }),
      (error) => signal.aborted || setState({ error, loading: false }),
    );
    return () => controller.abort();
  }, inputs);
  return state;
}
