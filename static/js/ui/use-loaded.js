import { useLayoutEffect, useState } from "../../vendor/preact.js";
import { api, apiUrl, untilAnswered } from "../api.js";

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

/**
 * As `useLoaded`, for a route's answer, which also follows the path and the query. A null path loads nothing.
 * @param {string | null} path @param {import("../api.js").Query} [query] @param {unknown[]} [inputs]
 */
export const useGet = (path, query = {}, inputs = []) =>
  useLoaded(
    async (signal) => (path ? api.get(path, query, signal) : undefined),
    [path && apiUrl(path, query), ...inputs],
  );
