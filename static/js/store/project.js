import { batch, computed, effect, signal } from "../../vendor/preact.js";
import { ApiError, imagePath, pause, RETRY_MS } from "../api.js";
import { refresher } from "./refresher.js";

/** @import { Image, Project, Status } from "../types.js" */

const QUIET_MS = 50;

/** A new count of the plane's outlines changes that of the stack too. @param {Image} image @param {Partial<Image>} fields */
function amended(image, fields) {
  const added = (fields.outlines ?? image.outlines) - image.outlines;
  return { ...image, stack_outlines: image.stack_outlines + added, ...fields };
}

/**
 * The open project, its images, and the server's status of them.
 * @param {{api: typeof import("../api.js").api}} parts
 */
export function createProject({ api }) {
  /** What the address asks for. */
  const projectId = signal(/** @type {number | null} */ (null));
  const imageId = signal(/** @type {number | null} */ (null));
  /** A hidden tab stops listening: a browser has few connections to share among its tabs. */
  const listening = signal(true);

  const project = signal(/** @type {Project | null} */ (null));
  const images = signal(/** @type {Image[] | null} */ (null));
  const status = signal(/** @type {Status | null} */ (null));
  /** Why there is no status from the server. */
  const trouble = signal(/** @type {ApiError | null} */ (null));

  /** The plane of each stack that this tab has opened. The server only knows the default. */
  const chosenPlanes = /** @type {Map<string, number>} */ (new Map());
  /** @param {Image} stack Other axes give other planes. */
  const stackKey = ({ id, axes }) => `${id} ${axes}`;

  const image = computed(() => images.value?.find(({ id }) => id === imageId.value) ?? null);
  /** Changes with the image or its shape, but not from plane to plane. */
  const stackViewKey = computed(() => image.value && stackKey(image.value));
  const imagesRevision = computed(() => status.value?.images_revision);

  const loader = refresher(async (cancelled) => {
    const path = `/projects/${projectId.peek()}`;
    const [found, listed] = await Promise.all([
      api.get(path, {}, cancelled),
      api.get(`${path}/images`, {}, cancelled),
    ]);
    const shown = await Promise.all(
      listed.map((/** @type {Image} */ each) => onChosenPlane(each, cancelled)),
    );
    batch(() => {
      project.value = found;
      images.value = shown;
    });
  });

  /** @param {Image} listed @param {AbortSignal} cancelled @returns {Promise<Image>} */
  async function onChosenPlane(listed, cancelled) {
    const plane = chosenPlanes.get(stackKey(listed)) ?? listed.plane;
    return plane === listed.plane ? listed : api.get(imagePath({ id: listed.id, plane }), {}, cancelled);
  }

  /** @param {Image} stack @param {number} plane */
  function choosePlane(stack, plane) {
    chosenPlanes.set(stackKey(stack), plane);
    loader.outdate();
  }

  // Another tab may change the default, and this one stays where it is.
  effect(() => {
    const open = image.value;
    if (open && open.planes > 1 && !chosenPlanes.has(stackKey(open))) choosePlane(open, open.plane);
  });

  /** Show another plane of the open image, in this tab alone. @param {number} plane */
  async function showPlane(plane) {
    const stack = image.peek();
    if (!stack || plane < -1 || plane >= stack.planes) return;
    choosePlane(stack, plane);
    const shown = await api.get(imagePath({ id: stack.id, plane }));
    if (chosenPlanes.get(stackKey(stack)) === plane) amendImage(stack.id, shown);
  }

  /** @param {string} path @param {number | null} shown @param {AbortSignal} stopped */
  async function listen(path, shown, stopped) {
    let since;
    while (!stopped.aborted) {
      try {
        /** @type {Status} */
        const latest = await api.get(path, { since, image_id: shown }, stopped);
        since = latest.stamp;
        if (trouble.peek()) loader.refresh();
        batch(() => {
          status.value = latest;
          trouble.value = null;
        });
        await pause(QUIET_MS);
      } catch (error) {
        if (stopped.aborted) return;
        if (!(error instanceof ApiError)) throw error;
        trouble.value = error;
        if (error.status === 404) return;
        since = undefined;
        await pause(RETRY_MS);
      }
    }
  }

  effect(() => {
    projectId.value;
    project.value = images.value = status.value = trouble.value = null;
    return loader.cancel;
  });

  effect(() => {
    if (imagesRevision.value !== undefined) loader.refresh();
  });

  const shownId = computed(() => image.value?.id ?? null);
  effect(() => {
    if (projectId.value === null || !listening.value) return;
    const controller = new AbortController();
    // Until the next status, the history in the status would be that of the image shown before.
    const last = status.peek();
    if (last) status.value = { ...last, image: null };
    listen(`/projects/${projectId.value}/status`, shownId.value, controller.signal);
    return () => controller.abort();
  });

  /** @param {number} id @param {Partial<Image>} fields */
  function amendImage(id, fields) {
    const before = images.peek()?.find((other) => other.id === id);
    // A stack opens, and is measured, where its first outline was drawn.
    const isFirst = before?.stack_outlines === 0 && fields.outlines && fields.stack_outlines === undefined;
    if (isFirst && before.plane !== before.default_plane)
      api.patch(`/images/${id}`, { plane: before.plane }).catch(loader.refresh);
    images.value = images.peek()?.map((other) => (other.id === id ? amended(other, fields) : other)) ?? null;
  }

  return {
    projectId,
    imageId,
    listening,
    project,
    images,
    image,
    status,
    trouble,
    online: computed(() => !trouble.value),
    modelId: computed(() => status.value?.model?.id ?? null),
    hasPlanes: computed(() => (image.value?.planes ?? 1) > 1),
    /** The queued or running job of a kind. @param {string} wanted */
    jobOf: (wanted) => status.value?.jobs.find(({ kind }) => kind === wanted),
    /** Differs between workspaces, where ids do not. */
    key: computed(() => (project.value ? `${project.value.id} ${project.value.created_at}` : "")),
    stackViewKey,
    /** Changes whenever other pixels, with other annotations, come into view. */
    planeKey: computed(() => image.value && `${stackViewKey.value} ${image.value.plane}`),
    refresh: loader.refresh,
    amendImage,
    showPlane,

    /** @param {number} id @param {object} fields */
    async updateImage(id, fields) {
      const shown = images.peek()?.find((other) => other.id === id);
      const updated = await api.patch(imagePath(shown ?? { id }), fields);
      if ((chosenPlanes.get(stackKey(updated)) ?? updated.plane) === updated.plane) amendImage(id, updated);
      loader.outdate();
    },

    /** Their new state comes with the next status. @param {Image[]} some Of one project, and not none. @param {object} fields */
    updateImages(some, fields) {
      if ("plane" in fields) for (const stack of some) choosePlane(stack, Number(fields.plane));
      const ids = some.map(({ id }) => id);
      return api.patch(`/projects/${some[0].project_id}/images`, { ...fields, image_ids: ids });
    },

    /** Resolves once the project is as the server has it. */
    async reloadProject() {
      const found = await api.get(`/projects/${projectId.peek()}`);
      if (found.id === projectId.peek()) project.value = found;
      loader.outdate();
    },

    /** @param {object} fields A name, `auto_train`, or the `settings` that change. */
    async updateProject(fields) {
      const updated = await api.patch(`/projects/${projectId.peek()}`, fields);
      if (updated.id === projectId.peek()) project.value = updated;
      loader.outdate();
    },
  };
}
