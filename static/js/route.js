import { batch, effect } from "../vendor/preact.js";
import { store } from "./store.js";

/** @param {number} projectId @param {number} [imageId] */
export const address = (projectId, imageId) =>
  `#/projects/${projectId}${imageId ? `/images/${imageId}` : ""}`;

function readAddress() {
  const [, project, image] = location.hash.match(/^#\/projects\/(\d+)(?:\/images\/(\d+))?/) ?? [];
  batch(() => {
    store.projectId.value = project ? Number(project) : null;
    store.imageId.value = image ? Number(image) : null;
  });
}

/** Going from image to image adds nothing to the browser's history. @param {number} id */
export function openImage(id) {
  history.replaceState(null, "", address(Number(store.projectId.peek()), id));
  readAddress();
}

/** @param {number} step @returns {import("./types.js").Image | undefined} */
export function neighbour(step) {
  const images = store.images.value ?? [];
  return images[images.findIndex(({ id }) => id === store.imageId.value) + step];
}

/** Keep the store on what the address names, or else on the project's first image. */
export function followAddress() {
  addEventListener("hashchange", readAddress);
  readAddress();
  effect(() => {
    const first = store.images.value?.[0];
    if (first?.project_id === store.projectId.value && !store.image.value) openImage(first.id);
  });
  effect(() => {
    document.title = [store.image.value?.name, store.project.value?.name, "Edgewise"]
      .filter(Boolean)
      .join(" · ");
  });
}
