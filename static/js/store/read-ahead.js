// Scrubbing without waiting: the answers about the planes round the open one are fetched before they are asked for.
import { computed, effect, signal } from "../../vendor/preact.js";
import { ApiError, apiUrl, imagePath, pause } from "../api.js";
import { refresher } from "./refresher.js";

/** @import { Query } from "../api.js" */
/** @import { Image } from "../types.js" */

const OF_A_PLANE = /^\/images\/(\d+)(?:\/(annotations|proposals))?\?plane=/;
/** In steps like the last one. */
const AHEAD = [1, -1, 2, 3, 4, -2];
const MOST_ANSWERS = 150;
/** A plane that is left sooner is not worth segmenting. */
const DWELL_MS = 120;
/** After an edit, the model and the open plane come first. */
const CALM_MS = 1200;

/**
 * An `api` that knows the first answers about a plane that comes into view. All later ones are the server's.
 * @param {typeof import("../api.js").api} server
 */
export function createReadAhead(server) {
  /** By URL; null where asking ahead gave nothing to show. @type {Map<string, any>} */
  let answers = new Map();
  /** The URLs that have been asked for since the plane came into view. */
  const asked = new Set();
  /** The open image, if it has several planes. @type {Image | null} */
  let stack = null;
  let step = 1;
  let lastMove = 0;
  /** @type {Query | undefined} */
  let proposalsQuery;
  /** The planes that may come next, as far as they are known. */
  const nearPlanes = signal(/** @type {Image[]} */ ([]));

  const planesAhead = () =>
    AHEAD.map((steps) => Number(stack?.plane) + steps * step).filter(
      (plane) => stack && stack.plane >= 0 && plane >= 0 && plane < stack.planes,
    );

  /** @param {string} url @param {Promise<any>} coming */
  async function keep(url, coming) {
    const kept = answers;
    const answer = await coming;
    kept.delete(url);
    kept.set(url, answer && !(answer.pending && !answer.proposals.length) ? answer : null);
    if (kept.size > MOST_ANSWERS) kept.delete(String(kept.keys().next().value));
    return answer;
  }

  /** @type {typeof server.get} */
  async function get(path, query = {}, cancelled = undefined) {
    const [, id, route] = path.match(OF_A_PLANE) ?? [];
    if (Number(id) !== stack?.id) return server.get(path, query, cancelled);
    const url = apiUrl(path, query);
    const isFirst = !asked.has(url);
    asked.add(url);
    if (route === "proposals") proposalsQuery = query;
    if (isFirst && answers.get(url)) return answers.get(url);
    if (isFirst && route === "proposals") await pause(DWELL_MS);
    return keep(url, server.get(path, query, cancelled));
  }

  /** A loader of what is missing, the likeliest plane first. @param {string[]} routes @param {() => Query | undefined} queryOf */
  const loaderOf = (routes, queryOf) =>
    refresher(async (cancelled) => {
      for (let query = queryOf(); query && !cancelled.aborted; query = queryOf()) {
        const id = Number(stack?.id);
        const paths = planesAhead().flatMap((plane) =>
          routes.map((route) => imagePath({ id, plane }, route)),
        );
        const described = planesAhead().map((plane) => answers.get(apiUrl(imagePath({ id, plane }))));
        if (routes.includes("")) nearPlanes.value = described.filter(Boolean);
        const path = paths.find((each) => !answers.has(apiUrl(each, query)));
        if (!path) return;
        const coming = server.get(path, { ...query, ahead: true }, cancelled).catch((error) => {
          if (!(error instanceof ApiError && error.status)) throw error; // A refusal is told when it matters.
        });
        await keep(apiUrl(path, query), coming);
      }
    });
  const loaders = [loaderOf(["", "annotations"], () => ({})), loaderOf(["proposals"], () => proposalsQuery)];

  /** @param {ReturnType<typeof import("./project.js").createProject>} open */
  function follow(open) {
    const stamp = computed(() => {
      const status = open.status.value;
      const revision = Math.max(open.image.value?.revision ?? 0, status?.image?.revision ?? 0);
      return String([open.stackViewKey.value, revision, status?.images_revision, open.modelId.value]);
    });
    /** @param {number} delay */
    function loadIn(delay) {
      const timer = setTimeout(() => loaders.map((loader) => loader.refresh()), delay);
      return () => clearTimeout(timer);
    }
    effect(() => {
      stamp.value;
      answers = new Map();
      for (const loader of loaders) loader.cancel();
      return loadIn(CALM_MS);
    });
    effect(() => {
      open.planeKey.value;
      const [before, image] = [stack, open.image.peek()];
      stack = image && image.planes > 1 ? image : null;
      asked.clear();
      if (before?.id !== stack?.id) nearPlanes.value = [];
      if (!stack) return;
      const moved = before?.id === stack.id ? stack.plane - before.plane : 0;
      // A step that repeats is one through time, in a file with both axes.
      step = moved && Math.abs(moved) === lastMove ? moved : Math.sign(moved) || 1;
      lastMove = Math.abs(moved);
      return loadIn(0);
    });
  }

  return {
    api: /** @type {typeof server} */ (Object.assign(Object.create(server), { get })),
    nearPlanes,
    follow,
  };
}
