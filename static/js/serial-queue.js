/** Returns a function that starts its work when all work given to it before has ended, well or not. */
export function createQueue() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();

  /** @template T @param {() => T | Promise<T>} work */
  return async (work) => {
    const done = last.then(work);
    last = done.catch(() => {});
    // A promise of the caller's own: if nobody handles a refusal, it becomes a toast.
    return await done;
  };
}
