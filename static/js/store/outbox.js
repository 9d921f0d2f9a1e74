import { batch, signal } from "../../vendor/preact.js";
import { ApiError, imagePath, pause, RETRY_MS } from "../api.js";

/** @import { ChangeAnswer, Shape, Update } from "../types.js" */

/**
 * @typedef {object} Entry One write that the server has not acknowledged.
 * @property {string} project Tells this project from one with the same id in another workspace.
 * @property {number} imageId
 * @property {number} plane
 * @property {"changes" | "undo" | "redo" | "complete"} route
 * @property {Body} body
 * @property {string[]} consumed
 * @property {number} order
 *
 * @typedef {{id: string, label?: string, revision?: number, complete?: boolean, accept_model_id?: number,
 *   created?: Shape[], updated?: Update[], deleted?: Update[]}} Body
 */

const PREFIX = "edgewise.outbox.";

export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );

/**
 * Base a waiting write on what an earlier one from this tab has just made.
 * @param {Body} body @param {ChangeAnswer} answer @returns {Body}
 */
function rebase(body, answer) {
  const revisions = new Map(answer.annotations.map(({ id, revision }) => [id, revision]));
  /** @param {Update} edit */
  const follow = (edit) => ({ ...edit, revision: revisions.get(edit.id) ?? edit.revision });
  return {
    ...body,
    updated: body.updated?.map(follow),
    deleted: body.deleted?.map(follow),
    revision: body.revision === undefined || answer.missed ? body.revision : answer.revision,
  };
}

/**
 * Sends writes one at a time, in order, until the server takes or refuses each. They wait in `storage`, so a
 * reload loses none; their ids make it harmless to send one twice.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {Storage} parts.storage
 * @param {(entry: Entry, answer: ChangeAnswer) => void} parts.onSaved
 * @param {(entry: Entry, error: ApiError) => void} parts.onRefused
 */
export function createOutbox({ api, storage, onSaved, onRefused }) {
  const entries = signal(/** @type {Entry[]} */ ([]));
  /** Why the first entry could not be sent. */
  const problem = signal(/** @type {ApiError | null} */ (null));
  /** @type {Map<string, (saved: boolean) => void>} */
  const resolvers = new Map();
  let sending = false;

  /** @param {Entry} entry */
  function keep(entry) {
    try {
      storage.setItem(PREFIX + entry.body.id, JSON.stringify(entry));
    } catch {
      // Too large for the browser's storage: `isKept` makes the page warn before it closes.
    }
    return entry;
  }

  /** @param {Entry} entry @param {ChangeAnswer | ApiError} outcome */
  function finish(entry, outcome) {
    storage.removeItem(PREFIX + entry.body.id);
    const rest = entries.peek().slice(1);
    batch(() => {
      problem.value = null;
      if (outcome instanceof ApiError) {
        entries.value = rest;
        onRefused(entry, outcome);
      } else {
        entries.value = rest.map((next) =>
          next.imageId === entry.imageId ? keep({ ...next, body: rebase(next.body, outcome) }) : next,
        );
        onSaved(entry, outcome);
      }
    });
    resolvers.get(entry.body.id)?.(!(outcome instanceof ApiError));
    resolvers.delete(entry.body.id);
  }

  async function send() {
    if (sending) return;
    sending = true;
    try {
      for (let entry = entries.peek()[0]; entry; entry = entries.peek()[0]) {
        const outcome = await api
          .post(imagePath({ id: entry.imageId, plane: entry.plane }, entry.route), entry.body)
          .catch((error) => error);
        if (outcome instanceof ApiError && outcome.isTemporary) {
          problem.value = outcome;
          await pause(RETRY_MS);
        } else finish(entry, outcome);
      }
    } finally {
      sending = false;
    }
  }

  return {
    entries,
    problem,

    /** @param {Omit<Entry, "order">} write @returns {Promise<boolean>} Whether the server took it. */
    add(write) {
      const order = Math.max(Date.now(), (entries.peek().at(-1)?.order ?? 0) + 1);
      entries.value = [...entries.peek(), keep({ ...write, order })];
      send();
      return new Promise((resolve) => resolvers.set(write.body.id, resolve));
    },

    /** Take up what an earlier visit left unsent. @param {string} project */
    resume(project) {
      const known = new Set(entries.peek().map(({ body }) => body.id));
      /** @type {Entry[]} */
      const left = Array.from({ length: storage.length }, (_, i) => String(storage.key(i)))
        .filter((key) => key.startsWith(PREFIX))
        .map((key) => JSON.parse(String(storage.getItem(key))))
        .filter((entry) => entry.project === project && !known.has(entry.body.id));
      entries.value = [...entries.peek(), ...left.sort((a, b) => a.order - b.order)];
      send();
    },

    /** Whether every waiting write would survive closing the page. */
    isKept: () => entries.peek().every(({ body }) => storage.getItem(PREFIX + body.id)),
  };
}
