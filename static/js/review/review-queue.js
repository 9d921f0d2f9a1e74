// The review queue: the places that are left to review, and the way from one to the next.

import { effect, signal } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { boundsOf, centroidOf, contains, middleOf } from "../geometry.js";
import { toFeature } from "../map/coordinates.js";
import { flyTo } from "../map/map.js";
import { drawOverlays } from "../map/overlays.js";
import { COLORS, lineStyle } from "../map/styles.js";
import { activeTab } from "../panels/active-tab.js";
import { isOutline } from "../store/optimistic.js";
import { refresher } from "../store/refresher.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";

/** @import { Geometry, Point, Shape } from "../types.js" */
/** @typedef {{proposal_id: string | null, geometry: Geometry, point: Point, worth: number, reason: string, signs: number[]}} ReviewItem */
/** @typedef {ReviewItem & {proposal?: Shape}} Stop A place as it is now: the list may be an edit or a model behind. */

/** From this chance of a mistake, a place is worth flying to. What is left is found sooner by eye. */
const LIKELY = 0.75;
/** After an edit the new model comes first, and would outdate the list at once. */
const CALM_MS = 500;

/** Whether a place is worth flying to. @param {ReviewItem | undefined} place */
export const isLikely = (place) => (place?.worth ?? 0) >= LIKELY;

/** Why a spot check would serve better than finishing, if it would. */
export const advice = signal(/** @type {string | null} */ (null));
/** Null until they have arrived. */
export const reviewQueue = signal(/** @type {ReviewItem[] | null} */ (null));
export const current = signal(/** @type {Stop | null} */ (null));
/** Whether accepting or rejecting goes on to the next place. */
export const advancing = signal(true);
/** Where the tour has been. They are known again by position, which outlasts the model. */
const visited = signal(/** @type {ReviewItem[]} */ ([]));
drawOverlays((show) => {
  if (current.value && !current.value.proposal)
    show(lineStyle(COLORS.selected, { width: 2, dash: [2, 6] }), [toFeature(current.value.geometry)]);
});

/** @param {AbortSignal} [cancelled] */
async function fetchQueue(cancelled) {
  const plane = store.planeKey.peek();
  const [x, y] = middleOf(store.view.peek());
  const answer = await api.get(imagePath(store.image.peek(), "places"), { x, y }, cancelled);
  if (plane !== store.planeKey.peek()) return;
  reviewQueue.value = answer.places;
  advice.value = answer.advice;
}
const loader = refresher(fetchQueue);

/** @param {ReviewItem} place @returns {Stop | null} Null if it has been dealt with. */
function stopAt(place) {
  const { proposal_id: id, geometry, point } = place;
  const listed = id && store.proposals.value.get(id);
  if (listed) return { ...place, proposal: listed };
  const here = (/** @type {Shape} */ shape) => contains(shape.geometry, point);
  const settles = (/** @type {Shape} */ shape) => (id || shape.origin !== "rejected") && here(shape);
  if ([...store.annotations.value.values()].some(settles)) return null;
  const proposal = [...store.proposals.value.values()].find(here);
  if (!id) return proposal ? null : place;
  return {
    ...place,
    proposal: proposal ?? { id, geometry, kind: "object", origin: "proposed", doubt: place.worth },
  };
}

/** The next places that the tour has not been to. @param {number} count */
export function upcoming(count) {
  const stops = [];
  for (const place of reviewQueue.value ?? []) {
    const same = (/** @type {ReviewItem} */ seen) =>
      !seen.proposal_id === !place.proposal_id && contains(place.geometry, seen.point);
    const stop = visited.value.some(same) ? null : stopAt(place);
    if (stop) stops.push(stop);
    if (stops.length === count) break;
  }
  return stops;
}

/** @typedef {Stop & {classId?: number}} Visit A stop, with the class that its proposal was shown in. */

/** The stop whose outcome the server has yet to hear. @type {Visit | null} */
let unreported = null;

/** Whether the user has corrected something at a stop, and not just accepted it or gone on. @param {Visit} visit */
function hasPaid({ proposal, geometry, point, classId }) {
  const objects = [...store.annotations.peek().values()].filter(({ kind }) => kind === "object");
  const there = objects.filter((shape) => contains(shape.geometry, point));
  if (!proposal)
    return (
      there.some(isOutline) ||
      objects.some((shape) => isOutline(shape) && contains(geometry, centroidOf(shape.geometry)))
    );
  const seen = boundsOf(proposal.geometry);
  return there.some(
    (shape) =>
      !isOutline(shape) ||
      store.learnedClass(shape)?.id !== classId ||
      boundsOf(shape.geometry).some((at, i) => Math.abs(at - seen[i]) > 0.1),
  );
}

/** Tell the server what came of the last stop, and ask for the order that follows from it. */
async function report() {
  const stop = unreported;
  unreported = null;
  if (!stop) return;
  const visit = {
    point: stop.point,
    signs: stop.signs,
    is_proposal: Boolean(stop.proposal),
    paid: hasPaid(stop),
  };
  await api.post(imagePath(store.image.peek(), "visits"), visit);
  loader.refresh();
}

/** Select an item of the review queue, and bring it into view. @param {Stop} stop */
export function goTo(stop) {
  report();
  unreported = { ...stop, classId: stop.proposal && store.learnedClass(stop.proposal)?.id };
  visited.value = [...visited.peek(), stop];
  store.select(stop.proposal ? [stop.proposal] : []);
  current.value = stop;
  flyTo(stop.proposal?.geometry ?? stop.geometry);
}

async function goToNext() {
  activeTab.value = "Review";
  const plane = store.planeKey.peek();
  if (!upcoming(1).length) await fetchQueue();
  if (plane !== store.planeKey.peek()) return;
  const [stop] = upcoming(1);
  if (stop) return goTo(stop);
  report();
  visited.value = [];
  current.value = null;
  toast(
    upcoming(1).length
      ? "You have seen every place. Press N to go round again."
      : "Nothing is left to review here.",
  );
}

/** @type {import("../ui/action.js").Action} */
export const nextReviewItem = {
  label: "Next place to review",
  icon: "SkipForward",
  keys: ["N"],
  enabled: () => Boolean(store.image.value && store.modelId.value),
  run: goToNext,
};

effect(() => {
  store.planeKey.value;
  reviewQueue.value = current.value = advice.value = unreported = null;
  visited.value = [];
  return loader.cancel;
});

effect(() => {
  if (activeTab.value !== "Review" || store.revision.value === undefined || !store.proposedBy.value) return;
  const timer = setTimeout(loader.refresh, reviewQueue.peek() ? CALM_MS : 0);
  return () => clearTimeout(timer);
});

/** Whether the user is still at a stop, and has not dealt with it. @param {Stop} stop */
function isAt(stop) {
  const selected = store.selection.value;
  if (stop.proposal) return selected.some(({ id }) => id === stop.proposal?.id);
  return !selected.length && Boolean(stopAt(stop));
}

/** Whether the latest edit accepted or rejected a proposal, rather than corrected it. @param {Shape} proposal */
function wasJudged({ id }) {
  const edit = store.unsaved.peek().at(-1);
  return edit?.consumed.includes(id) && ["Accept", "Reject", "Set class"].includes(edit.body.label ?? "");
}

effect(() => {
  const stop = current.value;
  if (!stop || isAt(stop)) return;
  current.value = null;
  // The verdict that took it out of the selection is submitted just after.
  queueMicrotask(() => {
    if (!(stop.proposal && wasJudged(stop.proposal) && advancing.peek())) return;
    // At the end of the likely mistakes the tour halts, and the tab says what to do instead.
    if (isLikely(stop) && !isLikely(upcoming(1)[0])) report();
    else goToNext();
  });
});
