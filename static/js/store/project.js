import { batch, computed, effect, signal } from "../../vendor/preact.js";
import { ApiError, pause, RETRY_MS } from "../api.js";
import { refresher } from "./refresher.js";

/** @import { Image, Project, Status } from "../types.js" */

const QUIET_MS = 50;

/**
 * The open project, its images, and the server's news about them.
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
  /** Why there is no news from the server. */
  const trouble = signal(/** @type {ApiError | null} */ (null));

  const image = computed(() => images.value?.find(({ id }) => id === imageId.value) ?? null);
  /** Changes with the image or its shape, but not from plane to plane. */
  const frameKey = computed(() => image.value && `${image.value.id} ${image.value.axes}`);
  const imagesRevision = computed(() => status.value?.images_revision);

  const loader = refresher(async (cancelled) => {
    const path = `/projects/${projectId.peek()}`;
    const [found, listed] = await Promise.all([
      api.get(path, {}, cancelled),
      api.get(`${path}/images`, {}, cancelled),
    ]);
    batch(() => {
      project.value = found;
      images.value = listed;
    });
  });

  /** @param {string} path @param {number | null} shown @param {AbortSignal} stopped */
  async function listen(path, shown, stopped) {
    let since;
    while (!stopped.aborted) {
      try {
        /** @type {Status} */
        const news = await api.get(path, { since, image_id: shown }, stopped);
        since = news.stamp;
        if (trouble.peek()) loader.refresh();
        batch(() => {
          status.value = news;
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
    // Until the next news, the history in the status would be that of the image shown before.
    const last = status.peek();
    if (last) status.value = { ...last, image: null };
    listen(`/projects/${projectId.value}/status`, shownId.value, controller.signal);
    return () => controller.abort();
  });

  /** @param {number} id @param {Partial<Image>} fields */
  function amendImage(id, fields) {
    images.value = images.peek()?.map((other) => (other.id === id ? { ...other, ...fields } : other)) ?? null;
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
    /** Differs between workspaces, where ids do not. */
    key: computed(() => (project.value ? `${project.value.id} ${project.value.created_at}` : "")),
    frameKey,
    /** Changes whenever other pixels, with other annotations, come into view. */
    planeKey: computed(() => image.value && `${frameKey.value} ${image.value.plane}`),
    refresh: loader.refresh,
    amendImage,

    /** @param {number} id @param {object} fields */
    async updateImage(id, fields) {
      amendImage(id, await api.patch(`/images/${id}`, fields));
      loader.outdate();
    },

    /** Their new state comes with the next news. @param {Image[]} some Of one project, and not none. @param {object} fields */
    updateImages: (some, fields) =>
      api.patch(`/projects/${some[0].project_id}/images`, { ...fields, image_ids: some.map(({ id }) => id) }),

    /** @param {object} fields A name, `auto_train`, or the `settings` that change. */
    async updateProject(fields) {
      const updated = await api.patch(`/projects/${projectId.peek()}`, fields);
      if (updated.id === projectId.peek()) project.value = updated;
      loader.outdate();
    },
  };
}
