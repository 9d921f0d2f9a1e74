import { computed, effect, signal } from "../../vendor/preact.js";
import { api } from "../api.js";
import { createQueue } from "../serial-queue.js";
import { store } from "../store.js";

/** Where the user has put the slider, until the model says the same. */
const wanted = signal(/** @type {number | null} */ (null));
const saved = computed(() => store.status.value?.model?.description.amount ?? 0);
const inTurn = createQueue();

/** From -1 for the fewest proposals to 1 for the most. */
export const amount = computed(() => wanted.value ?? saved.value);

/** Save an amount with the model. Of those that wait, only the last is sent. @param {number} value */
export function setAmount(value) {
  const projectId = store.projectId.peek();
  wanted.value = value;
  savedAs.value = null;
  return inTurn(async () => {
    if (wanted.peek() !== value) return;
    const model = await api.put(`/projects/${projectId}/model/amount`, { amount: value }).catch((error) => {
      wanted.value = null;
      throw error;
    });
    if (wanted.peek() === value) savedAs.value = model.id;
  });
}

/** The version that holds the wanted amount. */
const savedAs = signal(/** @type {number | null} */ (null));

effect(() => {
  if (savedAs.value !== null && (store.modelId.value ?? 0) >= savedAs.value)
    wanted.value = savedAs.value = null;
});

store.projectId.subscribe(() => {
  wanted.value = savedAs.value = null;
});
