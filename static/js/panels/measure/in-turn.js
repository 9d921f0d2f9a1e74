/** @type {Promise<unknown>} */
let last = Promise.resolve();

/**
 * Start work when the work before it has ended. Leaving a field and clicking a button are one gesture, and
 * the click must see what was typed. A refusal still reaches the caller, and so becomes a toast.
 * @template T @param {() => T | Promise<T>} work
 */
export async function inTurn(work) {
  const done = last.then(work);
  last = done.catch(() => {});
  return await done;
}
