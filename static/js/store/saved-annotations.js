import { batch, computed, effect, signal } from "../../vendor/preact.js";
import { imagePath } from "../api.js";
import { alreadyApplied, applyPatch, patchOf } from "./optimistic.js";
import { refresher } from "./refresher.js";

/** @import { ChangeAnswer, History, Shape } from "../types.js" */
/** @import { Entry } from "./outbox.js" */

/**
 * @typedef {object} Copy What this tab knows of the annotations on one plane.
 * @property {Map<string, Shape>} shapes
 * @property {History | null} history
 * @property {number} [revision] The last at which `shapes` were all that the server had; none before they are loaded.
 */

/** @type {Copy} */
const UNKNOWN = { shapes: new Map(), history: null };
/** So many planes are remembered, to be shown again while the server is away. */
const KEPT = 30;
/** How long a plane that comes into view waits for the server, before it shows what is remembered. */
const PATIENCE_MS = 400;

/** @param {number | undefined} imageId @param {number | undefined} plane */
const keyOf = (imageId, plane) => `${imageId} ${plane}`;

/** @param {History & Partial<ChangeAnswer>} answer @returns {History} */
const historyOf = ({ annotations, deleted, missed, warnings, ...history }) => history;

/**
 * This tab's copy of the annotations that the server has.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {ReturnType<typeof import("./project.js").createProject>} parts.open
 * @param {import("@preact/signals").ReadonlySignal<Entry[]>} parts.waiting The open image's waiting writes.
 */
export function createSaved({ api, open, waiting }) {
  const copies = signal(/** @type {Map<string, Copy>} */ (new Map()));
  /** The plane that has been loaded, or waited for long enough. */
  const arrived = signal(/** @type {string | null} */ (null));
  const hasArrived = computed(() => arrived.value !== null && arrived.value === open.planeKey.value);
  const shown = computed(() => {
    const { id, plane } = open.image.value ?? {};
    return (hasArrived.value && copies.value.get(keyOf(id, plane))) || UNKNOWN;
  });

  /** @param {number} imageId @param {number} plane */
  const copyOf = (imageId, plane) => copies.peek().get(keyOf(imageId, plane)) ?? UNKNOWN;

  /** @param {number} imageId @param {number} plane @param {Copy & {history: History}} copy */
  function keep(imageId, plane, copy) {
    const others = [...copies.peek()].filter(([key]) => key !== keyOf(imageId, plane));
    copies.value = new Map([...others.slice(1 - KEPT), [keyOf(imageId, plane), copy]]);
    const { revision, outlines, complete } = copy.history;
    if (open.images.peek()?.some((image) => image.id === imageId && image.plane === plane))
      open.amendImage(imageId, { revision, outlines, complete });
  }

  const loader = refresher(async (cancelled) => {
    const image = open.image.peek();
    if (!image) return;
    const answer = await api.get(imagePath(image, "annotations"), {}, cancelled);
    const shapes = new Map(answer.annotations.map((/** @type {Shape} */ shape) => [shape.id, shape]));
    // A write whose answer was lost is taken out again: it is shown on top, where an undo can cancel it.
    const applied = alreadyApplied(answer, waiting.peek());
    for (const step of applied)
      applyPatch(shapes, patchOf(await api.get(imagePath(image, `steps/${step}`), {}, cancelled)));
    if (cancelled.aborted) return;
    const known = copyOf(image.id, image.plane);
    if (answer.revision < (known.history?.revision ?? 0)) return loader.refresh();
    batch(() => {
      arrived.value = open.planeKey.peek();
      if (known.revision !== undefined && waiting.peek().length) return;
      const revision = applied.length ? 0 : answer.revision;
      keep(image.id, image.plane, { shapes, history: historyOf(answer), revision });
    });
  });

  effect(() => {
    const key = open.planeKey.value;
    arrived.value = null;
    if (!key) return;
    loader.refresh();
    const timer = setTimeout(() => (arrived.value = key), open.online.peek() ? PATIENCE_MS : 0);
    return () => {
      clearTimeout(timer);
      loader.cancel();
    };
  });

  effect(() => {
    const { revision = -1, history } = shown.value;
    const latest = Math.max(open.status.value?.image?.revision ?? 0, history?.revision ?? 0);
    const mayAsk = hasArrived.value && open.online.value && (revision < 0 || !waiting.value.length);
    if (mayAsk && revision < latest) loader.refresh();
  });

  return {
    shown,
    /** Whether the open image may have annotations that cannot be shown yet. */
    isMissing: computed(() => hasArrived.value && shown.value.revision === undefined),
    refresh: loader.refresh,
    copyOf,

    /** Take in the answer to a write. @param {Entry} entry @param {ChangeAnswer} answer */
    merge({ imageId, plane, body }, answer) {
      const known = copyOf(imageId, plane);
      if (answer.revision < (known.revision ?? 0)) return;
      const isWhole = known.revision !== undefined && known.revision === body.revision && !answer.missed;
      keep(imageId, plane, {
        shapes: applyPatch(new Map(known.shapes), patchOf(answer)),
        history: historyOf(answer),
        revision: isWhole ? answer.revision : known.revision,
      });
    },
  };
}
