import { signal } from "../vendor/preact.js";
import { ApiError, api } from "./api.js";
import { showImport } from "./dialogs/import.js";
import { formOf, pickFiles } from "./files.js";
import { plural } from "./format.js";
import { address } from "./route.js";
import { store } from "./store.js";
import { toast } from "./ui/toasts.js";

/** @import { Picked } from "./files.js" */

const ANNOTATIONS = /(\.(geo)?json|\.roi|\.zip|_outlines\.txt|_(labels?|masks?)\.(png|tiff?|bmp|gif|npy))$/i;
const MODEL = /\.edgewise$/i;
const PARALLEL_UPLOADS = 2;

/** @typedef {{total: number, done: number, failures: {name: string, message: string}[], stop: AbortController}} Upload */

/** The images on their way in, and those that were refused. */
export const upload = signal(/** @type {Upload | null} */ (null));

/** One bad file does not stop the rest. @param {number} projectId @param {Picked[]} files */
async function addImages(projectId, files) {
  const running = upload.peek();
  const start =
    running && running.done < running.total
      ? running
      : { total: 0, done: 0, failures: [], stop: new AbortController() };
  const { signal: stopped } = start.stop;
  upload.value = { ...start, total: start.total + files.length };
  let guessed = 0;

  /** @param {Picked} picked @returns {Promise<Upload["failures"]>} */
  async function send(picked) {
    try {
      const image = await api.post(`/projects/${projectId}/images`, formOf([picked]), stopped);
      if (image.info.axes_guessed) guessed += 1;
    } catch (error) {
      if (error instanceof ApiError) return [{ name: picked.file.name, message: error.message }];
      if (!stopped.aborted) throw error;
    }
    return [];
  }

  /** @param {Iterable<Picked>} queue */
  async function work(queue) {
    for (const picked of queue) {
      const failures = await send(picked);
      const now = upload.peek();
      if (stopped.aborted || !now) return;
      upload.value = { ...now, done: now.done + 1, failures: [...now.failures, ...failures] };
    }
  }

  // The first goes alone, as an empty project opens on whichever image arrives first.
  await work(files.slice(0, 1));
  const rest = files.slice(1).values();
  await Promise.all(Array.from({ length: PARALLEL_UPLOADS }, () => work(rest)));

  const end = upload.peek();
  if (end && end.done === end.total && !end.failures.length) upload.value = null;
  if (guessed)
    toast(`The axes of ${plural(guessed, "image")} had to be guessed. Check them in the Layers tab.`);
  return !stopped.aborted;
}

/** @param {Picked[]} files */
export async function addModel([picked]) {
  await api.post(`/projects/${store.projectId.peek()}/models`, formOf([picked]));
  toast(`Now using the model ${picked.file.name}.`);
}

/** @param {Picked[]} files */
export async function openArchive([picked]) {
  toast(`Importing ${picked.file.name}…`);
  location.hash = address((await api.post("/archives", formOf([picked]))).id);
}

/** @param {string} name @returns {Promise<number>} */
export async function startProject(name) {
  const { id } = await api.post("/projects", { name });
  location.hash = address(id);
  return id;
}

/** Take in whatever was dropped: images, then their annotations; a model; outside a project, an archive. @param {Picked[]} files */
export async function takeFiles(files) {
  if (!files.length) return;
  const open = store.projectId.peek();
  if (open === null && files.length === 1 && /\.zip$/i.test(files[0].file.name)) return openArchive(files);
  if (open !== null && files.length === 1 && MODEL.test(files[0].file.name)) return addModel(files);
  const projectId = open ?? (await startProject(files[0].folder.split("/")[0] || "Untitled project"));
  const annotations = files.filter(({ file }) => ANNOTATIONS.test(file.name));
  const images = files.filter(({ file }) => !ANNOTATIONS.test(file.name));
  if (images.length && !(await addImages(projectId, images))) return;
  if (annotations.length) showImport(projectId, annotations);
}

export const chooseImages = () =>
  pickFiles({ multiple: true }, (files) => addImages(Number(store.projectId.peek()), files));
export const chooseFolder = () => pickFiles({ webkitdirectory: true }, takeFiles);
export const chooseAnnotations = () =>
  pickFiles({ multiple: true }, (files) => showImport(Number(store.projectId.peek()), files));
