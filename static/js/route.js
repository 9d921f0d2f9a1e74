import { batch, effect, signal } from "../vendor/preact.js";
import { store } from "./store.js";

/** The page's address for a project, or for one of its images. @param {number} projectId @param {number} [imageId] */
export const address = (projectId, imageId) =>
  `#/projects/${projectId}${imageId ? `/images/${imageId}` : ""}`;

const ADDRESS = /^#\/projects\/(\d+)(?:\/images\/(\d+)(?:\/planes\/(-1|\d+))?)?/;
/** The plane that the address names, until its image is there to show it. */
const askedPlane = signal(/** @type {number | null} */ (null));

/** Show the plane that the address names, and from then on name the one that is shown, for a reload. */
function followPlane() {
  const [image, asked] = [store.image.value, askedPlane.value];
  if (!image || image.planes === 1) return;
  if (asked === null || asked === image.plane) {
    askedPlane.value = null;
    history.replaceState(null, "", `${address(image.project_id, image.id)}/planes/${image.plane}`);
  } else store.showPlane(asked).finally(() => (askedPlane.value = null));
}

function readAddress() {
  const [, project, image, plane] = location.hash.match(ADDRESS) ?? [];
  batch(() => {
    store.projectId.value = project ? Number(project) : null;
    store.imageId.value = image ? Number(image) : null;
    askedPlane.value = plane ? Number(plane) : null;
  });
}

/** Open an image. This adds nothing to the browser's history. @param {number} id */
export function openImage(id) {
  history.replaceState(null, "", address(Number(store.projectId.peek()), id));
  readAddress();
}

/** What the image list is searched for. */
export const search = signal("");

/** Whether an image matches the search. @param {import("./types.js").Image} image */
export const isFound = ({ folder, name }) =>
  `${folder}/${name}`.toLowerCase().includes(search.value.toLowerCase());

/** The next image of those that are listed, or the one before. @param {number} step 1 or -1. */
export function neighbour(step) {
  const images = store.images.value ?? [];
  const index = images.findIndex(({ id }) => id === store.imageId.value);
  return step > 0
    ? images.slice(index + 1).find(isFound)
    : images.slice(0, Math.max(index, 0)).findLast(isFound);
}

/** Keep the store on what the address names, or else on the project's first image. */
export function followAddress() {
  addEventListener("hashchange", readAddress);
  readAddress();
  store.projectId.subscribe(() => (search.value = ""));
  effect(followPlane);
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
