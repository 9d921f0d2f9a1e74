import { computed, effect, signal } from "../../vendor/preact.js";
import { imagePath, pause } from "../api.js";
import { covers } from "../geometry.js";
import { refresher } from "./refresher.js";

/** @import { Box, Shape } from "../types.js" */

/** Up to this many pixels, an image's proposals are fetched whole, so that panning never waits. */
const SMALL_IMAGE = 6e6;
/** From one request to the next, at least, while parts of the view are still to come. */
const PENDING_MS = 150;

/** @param {unknown} a @param {unknown} b @returns {boolean} */
const isSame = (a, b) =>
  Array.isArray(a) && Array.isArray(b)
    ? a.length === b.length && a.every((item, i) => isSame(item, b[i]))
    : a === b;

/**
 * The model's proposals, and imported ones, for what is in view.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {ReturnType<typeof import("./project.js").createProject>} parts.open
 * @param {Pick<ReturnType<typeof import("./annotations.js").createAnnotations>, "revision" | "unsaved">} parts.edits
 */
export function createProposals({ api, open, edits: { revision, unsaved } }) {
  const fetched = signal(/** @type {Map<string, Shape>} */ (new Map()));
  /** The model that made them. */
  const proposedBy = signal(/** @type {number | null} */ (null));
  const segmenting = signal(false);
  /** How many parts of the view are still to be segmented. */
  const pending = signal(0);
  /** Why the model cannot be run on this image. */
  const obstacle = signal(/** @type {string | null} */ (null));
  /** Rises when more of a large image may have been segmented. */
  const coverage = signal(0);
  /** Whether the view holds more proposals than the server sends at once. */
  const truncated = signal(false);
  /** The part of the image that is in view. */
  const view = signal(/** @type {Box} */ ([0, 0, 0, 0]));
  /** @type {Box} */
  let asked = [0, 0, 0, 0];
  /** The part that the proposals on show were asked for. Each answer sets it anew. */
  const answered = signal(asked);

  const whole = computed(() => {
    const { width = 0, height = 0 } = open.image.value ?? {};
    return width * height <= SMALL_IMAGE && !truncated.value
      ? /** @type {Box} */ ([0, 0, width, height])
      : null;
  });

  /** @param {number} margin As a share of the view. @returns {Box} */
  function wanted(margin) {
    const all = whole.peek();
    if (all) return all;
    const [left, top, right, bottom] = view.peek();
    const pad = margin * Math.min(right - left, bottom - top);
    return [left - pad, top - pad, right + pad, bottom + pad];
  }

  /** One that has not changed stays the same object, which spares the map from drawing it again. @param {Shape} shape @returns {Shape} */
  function asProposal(shape) {
    const known = fetched.peek().get(shape.id);
    return known && isSame(known.geometry.coordinates, shape.geometry.coordinates)
      ? known
      : { ...shape, kind: "object", origin: "proposed" };
  }

  const loader = refresher(async (cancelled) => {
    const image = open.image.peek();
    if (!image) return;
    const before = asked;
    asked = wanted(0.25);
    const [left, top, right, bottom] = asked;
    segmenting.value = pending.peek() > 0 || proposedBy.peek() !== open.modelId.peek();
    const asking = performance.now();
    const answer = await api
      .get(imagePath(image, "proposals"), { left, top, right, bottom }, cancelled)
      .catch((error) => {
        if (error.status !== 422 && error.status !== 404) throw error;
        return { model_id: null, revision: Infinity, pending: 0, proposals: [], obstacle: error.message };
      });
    obstacle.value = answer.obstacle ?? null;
    segmenting.value = answer.pending > 0;
    truncated.value = answer.omitted > 0;
    if (answer.pending !== pending.peek() || !covers(before, asked)) coverage.value += 1;
    pending.value = answer.pending;
    // An answer from before the latest edit would bring back what was just accepted.
    const outdated = answer.revision < (revision.peek() ?? 0);
    if (!outdated && (answer.proposals.length || !answer.pending)) {
      /** @type {Shape[]} */
      const found = answer.proposals;
      fetched.value = new Map(found.map((shape) => [shape.id, asProposal(shape)]));
      proposedBy.value = answer.model_id;
      answered.value = [left, top, right, bottom];
    }
    if (answer.pending) {
      await pause(asking + PENDING_MS - performance.now());
      loader.refresh();
    }
  });

  function clear() {
    loader.cancel();
    fetched.value = new Map();
    proposedBy.value = obstacle.value = null;
    segmenting.value = truncated.value = false;
    pending.value = 0;
  }

  open.planeKey.subscribe(clear);

  effect(() => {
    if (open.modelId.value === null) clear();
  });

  // Even without a model there may be imported proposals.
  effect(() => {
    open.modelId.value;
    if (revision.value !== undefined && open.online.value) loader.refresh();
  });

  view.subscribe(() => {
    if (revision.peek() !== undefined && (truncated.peek() || !covers(asked, wanted(0)))) loader.refresh();
  });

  /** @param {Map<string, Shape>} shapes @param {string[]} ids */
  function without(shapes, ids) {
    if (!ids.length) return shapes;
    const rest = new Map(shapes);
    for (const id of ids) rest.delete(id);
    return rest;
  }

  return {
    proposals: computed(() =>
      without(
        fetched.value,
        unsaved.value.flatMap(({ consumed }) => consumed),
      ),
    ),
    /** Whether the image may have proposals beyond these, out of view. */
    onlyInView: computed(() => !whole.value),
    proposedBy,
    answered,
    segmenting,
    pending,
    obstacle,
    coverage,
    truncated,
    view,
    /** @param {string[]} ids */
    forget(ids) {
      fetched.value = without(fetched.peek(), ids);
    },
  };
}
