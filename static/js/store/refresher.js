import { untracked } from "../../vendor/preact.js";
import { ApiError } from "../api.js";

/**
 * A loader that runs `load` one call at a time. However often a refresh is asked for meanwhile, one more call follows.
 * @param {(cancelled: AbortSignal) => Promise<void>} load
 */
export function refresher(load) {
  /** @type {AbortController | null} */
  let running = null;
  let wanted = false;

  async function run() {
    const controller = new AbortController();
    running = controller;
    wanted = false;
    try {
      await untracked(() => load(controller.signal));
    } catch (error) {
      // The status poll reports a server that is away, and asks again when it is back.
      if (!controller.signal.aborted && !(error instanceof ApiError && error.status === 0)) throw error;
    } finally {
      if (running === controller) {
        running = null;
        if (wanted) run();
      }
    }
  }

  return {
    refresh() {
      wanted = true;
      if (!running) run();
    },
    /** Give up the call under way, whose answer no longer matters. */
    cancel() {
      running?.abort();
      running = null;
    },
    /** Start the call under way again, as its answer may be from before a write. */
    outdate() {
      if (!running) return;
      running.abort();
      run();
    },
  };
}
