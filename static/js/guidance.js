import { computed, effect, signal } from "../vendor/preact.js";
import { api, pause } from "./api.js";
import { isActive } from "./jobs.js";
import { refresher } from "./store/refresher.js";
import { store } from "./store.js";

/** @import { Score } from "./types.js" */
/** @typedef {{frames: number, objects: number, found: number, proposed: number, false_objects: number, models: number[]}} CheckedScore */
/** @typedef {{image_id: number, reason: string}} Advice */

const REST_MS = 1000;
/** Time for the status to say that an edit has started a training. */
const SETTLE_MS = 150;

/** The held-out score, with its history. */
export const score = signal(
  /** @type {{latest: Score | null, curve: Score[], headline: string, verdict: string, advice: string, checked: CheckedScore | null} | null} */ (
    null
  ),
);
/** Which images deserve a look. */
export const guidance = signal(/** @type {{teach_most: Advice | null, unusual: Advice[]} | null} */ (null));

const loader = refresher(async (cancelled) => {
  if (!occasion.peek()) return;
  const path = `/projects/${store.projectId.peek()}`;
  [score.value, guidance.value] = await Promise.all([
    api.get(`${path}/score`, {}, cancelled),
    api.get(`${path}/guidance`, {}, cancelled),
  ]);
  await pause(REST_MS);
});

/** The server works both out when it is otherwise idle, so any new status then may be of them. Edits come first. */
const occasion = computed(() => {
  const { model, training, jobs, stamp } = store.status.value ?? {};
  if (store.unsaved.value.length || store.segmenting.value) return null;
  if (isActive(training) && training?.kind === "train_quick") return null;
  return model && (isActive(training) || jobs?.length ? model.id : stamp);
});

effect(() => {
  store.projectId.value;
  score.value = guidance.value = null;
  return loader.cancel;
});

effect(() => {
  if (!occasion.value) return;
  const timer = setTimeout(loader.refresh, SETTLE_MS);
  return () => clearTimeout(timer);
});
