// What the user can ask of the open project's model.
import { api } from "./api.js";
import { plural } from "./format-text.js";
import { download, finished } from "./jobs.js";
import { createQueue } from "./serial-queue.js";
import { store } from "./store.js";
import { toast } from "./ui/toasts.js";

/** @import { Settings } from "./types.js" */

const enqueue = createQueue();

/** Start a job on the open project, and return it. @param {"train" | "resnap" | "segment"} action */
export const start = (action) => api.post(`/projects/${store.projectId.peek()}/${action}`);

/** Snap all tracings again, and say how it went. */
export async function resnap() {
  const job = await finished(await start("resnap"));
  if (!job) return;
  const { snapped = 0, warnings = [] } = job.result ?? {};
  if (warnings.length) toast(`Some tracings stay as they were. ${warnings[0]}`, { error: true });
  else if (!snapped) toast("There are no tracings to snap again.");
  if (snapped)
    toast(`${plural(snapped, "tracing")} snapped again. Undo, on a traced image, takes it all back.`);
}

/** Save the project's model as a file. */
export const downloadModel = () => download(`/projects/${store.projectId.peek()}/model`);

/**
 * Change the project's settings. Changes go one after another, so that each builds on the last, however slowly the server answers.
 * @param {(settings: Settings) => object} change Gives the settings that are to differ.
 */
export function changeSettings(change) {
  const id = store.projectId.peek();
  return enqueue(async () => {
    const project = store.project.peek();
    if (project?.id === id) await store.updateProject({ settings: change(project.settings) });
  });
}
