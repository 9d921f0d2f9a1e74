// Checking a result: the frame that the user is at, and the way from one to the next.
import { computed, effect, signal, untracked } from "../../vendor/preact.js";
import { api } from "../api.js";
import { boxArea, centroidOf } from "../geometry.js";
import { finished } from "../jobs.js";
import { overlaysHidden } from "../map/layers.js";
import { flyTo } from "../map/map.js";
import { takeBackPoint } from "../map/strokes.js";
import { activeTab } from "../panels/active-tab.js";
import { openImage } from "../route.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";
import { activeTool } from "../tools/tool.js";
import { trace } from "../tools/trace.js";
import { toast } from "../ui/toasts.js";

/** @import { Box } from "../types.js" */
/** @import { Action } from "../ui/action.js" */
/** @typedef {{image_id: number, plane: number, box: Box, number: number}} Frame */

/** The frame's share of the view. The objects that reach out of it must be seen too. */
const SHARE = { least: 0.5, most: 0.5 };
/** What the server calls the step. */
const STEP = "Spot check";

/** Null unless the user is checking. */
export const frame = signal(/** @type {Frame | null} */ (null));
/** Rises whenever the checks have changed. */
export const checksRevision = signal(0);
/** Whether the next frame is on its way. */
const moving = signal(false);
/** The frames that were done since checking began. */
const trail = signal(/** @type {Frame[]} */ ([]));
/** The image's latest step when the user came to the frame; undefined until that is known. */
const stepOnArrival = signal(/** @type {string | null | undefined} */ (undefined));

/** @param {Frame | null} wanted */
const shows = (wanted) =>
  store.image.value?.id === wanted?.image_id && store.image.value?.plane === wanted?.plane;

/** Whether the frame is on the open image. */
export const isAtFrame = computed(() => Boolean(frame.value) && shows(frame.value));

/** Whether all that Enter would accept is on show. */
const isFrameReady = computed(
  () =>
    isAtFrame.value &&
    !moving.value &&
    Boolean(store.history.value) &&
    store.proposedBy.value === store.modelId.value &&
    !store.pending.value,
);

/** The outlines and proposals whose centroid lies in the frame, each with that. */
export const inFrame = computed(() => {
  if (!frame.value || !isAtFrame.value) return [];
  const [left, top, right, bottom] = frame.value.box;
  return store.objects.value
    .map((shape) => ({ shape, centroid: centroidOf(shape.geometry) }))
    .filter(({ centroid: [x, y] }) => left <= x && x < right && top <= y && y < bottom);
});

/** Resolves once a condition on signals holds. @param {() => unknown} holds @returns {Promise<void>} */
function when(holds) {
  return new Promise((resolve) => {
    const stop = effect(() => {
      if (holds()) queueMicrotask(() => resolve(stop()));
    });
  });
}

/** Open a frame's image and fly there. Resolves when its history has come, or the frame is given up. @param {Frame} wanted */
export async function goToFrame(wanted) {
  store.select([]);
  overlaysHidden.value = false;
  openImage(wanted.image_id);
  if (!shows(wanted)) await store.showPlane(wanted.plane);
  flyTo(boxArea(wanted.box), SHARE);
  await when(() => store.history.value || !frame.value);
}

/** Run a step between frames, during which keys do nothing, and go to the frame whose turn it then is. @param {() => Promise<unknown>} step */
async function moveOn(step) {
  const projectId = store.projectId.peek();
  const wasChecking = Boolean(frame.peek());
  const isGivenUp = () => projectId !== store.projectId.peek() || (wasChecking && !frame.peek());
  moving.value = true;
  try {
    await step();
    if (isGivenUp()) return;
    const next = await api.post(`/projects/${projectId}/checks/frame`);
    if (isGivenUp()) return;
    stepOnArrival.value = undefined;
    frame.value = next.frame && { ...next.frame, number: next.checked + 1 };
    if (!frame.value) return toast("Every frame is done: nothing is left to check.");
    await goToFrame(frame.value);
    stepOnArrival.value = store.history.peek()?.done[0] ?? null;
  } finally {
    moving.value = false;
    checksRevision.value += 1; // Only now, as the frame goes before the numbers.
  }
}

/**
 * Begin or go on checking the project's result.
 * @param {{again: boolean} | null} draw Null if every image is measured and has its frames.
 */
export async function startChecking(draw) {
  const projectId = store.projectId.peek();
  if (draw && !(await finished(await api.post(`/projects/${projectId}/checks`, draw)))) return;
  if (projectId !== store.projectId.peek()) return;
  trail.value = [];
  activeTab.value = "Measure";
  activeTool.value = trace; // Another tool's hint would hide what a frame asks for.
  await moveOn(async () => {});
}

/** @type {Action} */
export const confirmFrame = {
  label: "Accept the frame, and go on",
  icon: "Check",
  keys: ["Enter"],
  enabled: () => isFrameReady.value && !store.selection.value.some(isProposal),
  run: () =>
    moveOn(async () => {
      const done = /** @type {Frame} */ (frame.peek());
      if (await store.checkFrame(done.box, store.proposedBy.peek() ?? undefined))
        trail.value = [...trail.peek(), done];
    }),
};

/** Undo goes back a frame once it has taken back all that was done in this one. @type {Action} */
export const previousFrame = {
  label: "Take back the last frame",
  icon: "Undo2",
  keys: ["Mod+Z"],
  enabled: () =>
    trail.value.length > 0 &&
    isFrameReady.value &&
    !takeBackPoint.value &&
    !store.unsaved.value.length &&
    (store.history.value?.done[0] ?? null) === stepOnArrival.value,
  run: () =>
    moveOn(async () => {
      const last = /** @type {Frame} */ (trail.peek().at(-1));
      trail.value = trail.peek().slice(0, -1);
      await goToFrame(last);
      if (shows(last) && store.history.peek()?.undo === STEP) await store.undo();
    }),
};

/** Esc first leaves the selection and the tool. @type {Action} */
export const stopChecking = {
  label: "Stop checking",
  icon: "X",
  keys: ["Escape"],
  enabled: () => Boolean(frame.value) && !store.selection.value.length && activeTool.value === trace,
  run() {
    frame.value = null;
  },
};

store.projectId.subscribe(() => (frame.value = null));

const isChecking = computed(() => Boolean(frame.value));
effect(() => {
  if (!isChecking.value) return;
  const projectId = store.projectId.peek();
  return () => untracked(() => void api.delete(`/projects/${projectId}/checks/frame`).catch(() => {}));
});
