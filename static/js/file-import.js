import { signal } from "../vendor/preact.js";
import { ApiError, api } from "./api.js";
import { showImport } from "./dialogs/import.js";
import { formOf, pathOf, pickFiles } from "./file-picking.js";
import { some } from "./format-text.js";
import { address } from "./route.js";
import { store } from "./store.js";
import { toast } from "./ui/toasts.js";

/** @import { Picked } from "./file-picking.js" */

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
  /** @type {string[]} */
  const guessed = [];

  /** @param {Picked} picked @returns {Promise<Upload["failures"]>} */
  async function send(picked) {
    try {
      const image = await api.post(`/projects/${projectId}/images`, formOf([picked]), stopped);
      if (image.info.axes_guessed) guessed.push(image.name);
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
  if (guessed.length) toast(`The axes of ${some(guessed)} had to be guessed. Check them in the Layers tab.`);
  return !stopped.aborted;
}

/** Upload a model file, which becomes the project's model. @param {Picked[]} files */
export async function addModel([picked], projectId = store.projectId.peek()) {
  await api.post(`/projects/${projectId}/models`, formOf([picked]));
  toast(`Now using the model ${picked.file.name}.`);
}

/** Upload a project archive, and open its project. @param {Picked[]} files */
export async function openArchive([picked]) {
  toast(`Importing ${picked.file.name}…`);
  location.hash = address((await api.post("/archives", formOf([picked]))).id);
}

/** Create and open a project, and return its id. @param {string} name @returns {Promise<number>} */
export async function startProject(name) {
  const { id } = await api.post("/projects", { name });
  location.hash = address(id);
  return id;
}

/** What the server takes each file for. @param {Picked[]} files @returns {Promise<string[]>} */
async function kindsOf(files) {
  return (await api.post("/file-kinds", { paths: files.map(pathOf), project_id: store.projectId.peek() }))
    .kinds;
}

/** Take in whatever was dropped: project archives; or else images, then a model and annotations. @param {Picked[]} files */
export async function takeFiles(files) {
  if (!files.length) return;
  const open = store.projectId.peek();
  const kinds = await kindsOf(files);
  const ofKind = (/** @type {string} */ kind) => files.filter((_, index) => kinds[index] === kind);
  const [images, annotations, models, archives, views] = [
    "image",
    "annotations",
    "model",
    "archive",
    "view",
  ].map(ofKind);
  const isLoneZip =
    open === null && files.length === 1 && !images.length && /\.zip$/i.test(files[0].file.name);
  if (isLoneZip || archives.length === files.length) {
    for (const archive of files) await openArchive([archive]);
    return;
  }
  const passedOver = [...views, ...archives, ...models.slice(1)];
  if (passedOver.length)
    toast(`Passed over ${some(passedOver.map(({ file }) => file.name))}: no image or annotations.`);
  if (open === null && !images.length && !models.length)
    return toast("Drop the images too, or open the project that has them.", { error: true });
  const projectId = open ?? (await startProject(files[0].folder.split("/")[0] || "Untitled project"));
  if (images.length && !(await addImages(projectId, images))) return;
  if (annotations.length) showImport(projectId, annotations);
  if (models.length) await addModel(models, projectId);
}

/** Let the user choose images, and add them. */
export const chooseImages = () =>
  pickFiles({ multiple: true }, (files) => addImages(Number(store.projectId.peek()), files));
/** Let the user choose a folder, and take in its files. */
export const chooseFolder = () => pickFiles({ webkitdirectory: true }, takeFiles);
/** Let the user choose annotation files, and open the import dialog. */
export const chooseAnnotations = () =>
  pickFiles({ multiple: true }, (files) => showImport(Number(store.projectId.peek()), files));
