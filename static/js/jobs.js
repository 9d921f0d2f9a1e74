import { ApiError, api, apiUrl, pause } from "./api.js";
import { fewNotes, plural } from "./format-text.js";
import { toast } from "./ui/toasts.js";

/** @import { Job } from "./types.js" */

const POLL_MS = 250;

/** Whether a job is queued or running. @param {Job | null | undefined} job */
export const isActive = (job) => job?.state === "queued" || job?.state === "running";

/** Ask the server to cancel a job. @param {Job} job */
export const cancelJob = (job) => api.post(`/jobs/${job.id}/cancel`);

/**
 * Wait for a job, which the status bar shows meanwhile. A failure rejects, as a refused request does.
 * @param {Job} job @param {(job: Job) => void} [onProgress]
 * @returns {Promise<Job | null>} Null if it was cancelled.
 */
export async function finished(job, onProgress) {
  let latest = job;
  while (isActive(latest)) {
    onProgress?.(latest);
    await pause(POLL_MS);
    latest = await api.get(`/jobs/${job.id}`);
  }
  if (latest.error) throw new ApiError(latest.error, 422);
  const failed = latest.result?.failed ?? [];
  if (failed.length)
    toast(`Left out ${plural(failed.length, "image")}. ${failed[0].name}: ${failed[0].error}`, {
      error: true,
    });
  return latest.state === "done" ? latest : null;
}

/** @param {string} href @param {string} name */
function save(href, name = "") {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

/** Save a file that the server may take a while over, or refuse. @param {string} path @param {import("./api.js").Query} [query] */
export async function download(path, query) {
  const { file, notes } = await api.file(path, query);
  const href = URL.createObjectURL(file);
  save(href, file.name);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  if (notes.length) toast(fewNotes(notes));
}

/**
 * Wait for a job, then save the file that it made. Resolves to false if it was cancelled.
 * @param {Job} job @param {(job: Job) => void} [onProgress]
 */
export async function downloadResult(job, onProgress) {
  const done = await finished(job, onProgress);
  if (!done) return false;
  save(apiUrl(`/jobs/${job.id}/file`));
  if (done.result?.notes?.length) toast(fewNotes(done.result.notes, ", in the zip’s notes.txt"));
  return true;
}
