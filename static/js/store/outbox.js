import { batch, signal } from "../../vendor/preact.js";
import { ApiError, imagePath, pause, RETRY_MS } from "../api.js";
import { patchOf, stepOf } from "./optimistic.js";

/** @import { ChangeAnswer, Correction, Shape, Update } from "../types.js" */

/**
 * @typedef {object} Entry One write that the server has not acknowledged.
 * @property {string} project Tells this project from one with the same id in another workspace.
 * @property {number} imageId
 * @property {number} plane
 * @property {"changes" | "corrections" | "undo" | "redo" | "complete" | "check"} route
 * @property {Body} body
 * @property {string[]} consumed
 * @property {Patch} [shows] What it does to the annotations, beyond what its body says.
 * @property {number} order
 *
 * @typedef {{id: string, label?: string, revision?: number, step?: string, correction?: Correction, complete?: boolean,
 *   accept_model_id?: number, box?: number[], created?: Shape[], updated?: Update[], deleted?: Update[]}} Body
 * @typedef {Record<string, Shape | null>} Patch Annotations by id; null for those that go.
 */

const PREFIX = "edgewise.outbox.";
/** An undo or redo that could not be shown for this long is given up. */
const LATEST_MS = 8000;

/** A random id for a change set or a shape. */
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

/** @param {Entry} entry */
const pathOf = ({ imageId, plane }, route = "") => imagePath({ id: imageId, plane }, route);

/**
 * The outbox, which sends writes one at a time, in order, until the server takes or refuses each. They wait in `storage`, so a
 * reload loses none; their ids make it harmless to send one twice. Only what the user can see waits: an undo or
 * redo is refused if the server cannot say what it would do.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {Storage} parts.storage
 * @param {import("../types.js").Notify} parts.notify
 * @param {(entry: Entry, answer: ChangeAnswer) => Patch} parts.onSaved Gives what would reverse the write.
 * @param {(entry: Entry, error: ApiError) => void} parts.onRefused
 */
export function createOutbox({ api, storage, notify, onSaved, onRefused }) {
  const entries = signal(/** @type {Entry[]} */ ([]));
  /** Why the first entry could not be sent. */
  const problem = signal(/** @type {ApiError | null} */ (null));
  /** Writes to images that are in the bin, or not yet known to be out of it. @type {Entry[]} */
  let parked = [];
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

  /** @param {(entry: Entry) => boolean} which @param {boolean} saved */
  function remove(which, saved) {
    for (const { body } of entries.peek().filter(which)) {
      storage.removeItem(PREFIX + body.id);
      resolvers.get(body.id)?.(saved);
      resolvers.delete(body.id);
    }
    entries.value = entries.peek().filter((entry) => !which(entry));
  }

  /** @param {Entry} entry @param {Partial<Entry>} fields */
  function amend(entry, fields) {
    entries.value = entries.peek().map((each) => (each === entry ? keep({ ...each, ...fields }) : each));
  }

  /** @param {string} step */
  const firstOf = (step) => entries.peek().find((entry) => stepOf(entry) === step);

  /** Whether it is an undo or redo that has had no effect on the page. @param {Entry} entry */
  const isUnseen = (entry) => Boolean(entry.body.step) && !entry.shows && firstOf(stepOf(entry)) === entry;

  function refuseUnseen() {
    const unseen = entries.peek().filter(isUnseen);
    if (!unseen.length) return;
    const steps = new Set(unseen.map(stepOf));
    remove((entry) => steps.has(stepOf(entry)), false);
    notify(`Nothing was changed: it takes the server to ${unseen[0].route} saved work.`, { error: true });
  }

  /** @param {Entry} entry @param {ChangeAnswer} answer */
  function finish(entry, answer) {
    remove((each) => each === entry, true);
    entries.value = entries
      .peek()
      .map((next) =>
        next.imageId === entry.imageId ? keep({ ...next, body: rebase(next.body, answer) }) : next,
      );
    const shows = onSaved(entry, answer);
    const reversal = firstOf(stepOf(entry));
    if (reversal) amend(reversal, { shows, plane: entry.plane });
  }

  /** @param {Entry} entry @param {ApiError} error */
  function refuse(entry, error) {
    const count = entries.peek().filter((each) => stepOf(each) === stepOf(entry)).length;
    remove((each) => stepOf(each) === stepOf(entry), false);
    const wasTakenBack = count % 2 === 0;
    if (!wasTakenBack) onRefused(entry, error);
  }

  /** @param {Entry} entry */
  function park({ imageId }) {
    parked.push(...entries.peek().filter((entry) => entry.imageId === imageId));
    entries.value = entries.peek().filter((entry) => entry.imageId !== imageId);
    notify("Your last edits are of an image that is in the bin. Restore it, and they will be saved.");
  }

  /** Make the next request that a write needs. Gives what is then to be done with it. @param {Entry} entry */
  async function advance(entry) {
    const { id, revision, step, correction } = entry.body;
    try {
      if (isUnseen(entry)) {
        const shows = patchOf(await api.get(pathOf(entry, `steps/${step}`)));
        return () => amend(entry, { shows });
      }
      const answer = await api.post(
        pathOf(entry, entry.route),
        correction ? { ...correction, id } : entry.body,
      );
      if (!correction) return () => finish(entry, answer);
      if (!answer.change) throw new ApiError(answer.reason, 422);
      const created = answer.change.created.map((/** @type {Shape} */ shape) => ({
        ...shape,
        kind: "object",
      }));
      const body = { ...answer.change, created, revision };
      return () => amend(entry, { route: "changes", body, consumed: answer.consumed });
    } catch (error) {
      if (!(error instanceof ApiError) || error.isTemporary) throw error;
      if (error.status === 404 && !(await hasImage(entry))) return () => park(entry);
      return () => refuse(entry, error);
    }
  }

  /** @param {Entry} entry */
  const hasImage = (entry) =>
    api.get(pathOf(entry)).catch((error) => (error.isTemporary ? Promise.reject(error) : null));

  async function send() {
    if (sending) return;
    sending = true;
    try {
      for (let entry = entries.peek()[0]; entry; entry = entries.peek()[0]) {
        try {
          const proceed = await advance(entry);
          batch(() => {
            problem.value = null;
            if (entries.peek()[0] === entry) proceed();
          });
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          refuseUnseen();
          problem.value = entries.peek().length ? error : null;
          if (problem.peek()) await pause(RETRY_MS);
        }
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
      const outcome = new Promise((resolve) => resolvers.set(write.body.id, resolve));
      entries.value = [...entries.peek(), keep({ ...write, order })];
      if (problem.peek()) refuseUnseen();
      send();
      if (!entries.peek().some(isUnseen)) return outcome;
      const timer = setTimeout(refuseUnseen, LATEST_MS);
      return outcome.finally(() => clearTimeout(timer));
    },

    /** Take up what an earlier visit left unsent. It waits for `release`. @param {string} project */
    resume(project) {
      const known = new Set([...entries.peek(), ...parked].map(({ body }) => body.id));
      /** @type {Entry[]} */
      const left = Array.from({ length: storage.length }, (_, i) => String(storage.key(i)))
        .filter((key) => key.startsWith(PREFIX))
        .map((key) => JSON.parse(String(storage.getItem(key))))
        .filter((entry) => entry.project === project && !known.has(entry.body.id));
      parked.push(...left.sort((a, b) => a.order - b.order));
    },

    /** Send what has waited for these images. @param {{id: number, plane: number}[]} images */
    release(images) {
      const planes = new Map(images.map(({ id, plane }) => [id, plane]));
      const ready = parked.filter(({ imageId }) => planes.has(imageId));
      if (!ready.length) return;
      parked = parked.filter(({ imageId }) => !planes.has(imageId));
      const placed = ready.map((entry) => ({ ...entry, plane: entry.plane ?? planes.get(entry.imageId) }));
      entries.value = [...entries.peek(), ...placed];
      send();
    },

    /** Whether every waiting write would survive closing the page. */
    isKept: () => [...entries.peek(), ...parked].every(({ body }) => storage.getItem(PREFIX + body.id)),
  };
}
