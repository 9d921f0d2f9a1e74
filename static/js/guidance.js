import { computed, effect, signal } from "../vendor/preact.js";
import { api } from "./api.js";
import { refresher } from "./store/refresher.js";
import { store } from "./store.js";

/** @import { Score } from "./types.js" */
/** @typedef {{image_id: number, reason: string}} Advice */

/** The held-out score, with its history. */
export const score = signal(
  /** @type {{latest: Score | null, curve: Score[], headline: string, verdict: string, advice: string} | null} */ (
    null
  ),
);
/** Which images deserve a look. */
export const guidance = signal(/** @type {{teach_most: Advice | null, unusual: Advice[]} | null} */ (null));

const loader = refresher(async (cancelled) => {
  const path = `/projects/${store.projectId.peek()}`;
  [score.value, guidance.value] = await Promise.all([
    api.get(`${path}/score`, {}, cancelled),
    api.get(`${path}/guidance`, {}, cancelled),
  ]);
});

/** Both change with the model, its score, and the end of a job. */
const occasion = computed(() => {
  const { model, jobs } = store.status.value ?? {};
  return model && `${model.id} ${model.scores?.tested} ${jobs?.map(({ id }) => id)}`;
});

effect(() => {
  store.projectId.value;
  score.value = guidance.value = null;
  return loader.cancel;
});

effect(() => {
  if (occasion.value) loader.refresh();
});
