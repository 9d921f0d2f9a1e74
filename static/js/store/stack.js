import { computed, effect, signal } from "../../vendor/preact.js";
import { imagePath } from "../api.js";
import { boundsOf, contains, line } from "../geometry.js";
import { refresher } from "./refresher.js";

/** @import { Geometry, Point, Shape } from "../types.js" */

/**
 * @typedef {{plane: number, point: Point}} End
 * @typedef {{kind: "z" | "time" | "division", doubt: number, earlier: Outlined, later: Outlined}} Link
 * @typedef {{point: Point, number: number, parent: number, hue: number}} Section One object on one plane. Number 0 is no object.
 * @typedef {Section & {plane: number, geometry: Geometry}} Outlined
 * @typedef {object} Stack As `StackOut` in webapp/schemas/stacks.py.
 * @property {"z" | "time" | "both" | "separate"} pages
 * @property {boolean} unstated
 * @property {boolean} guessed
 * @property {number} depth
 * @property {string | null} key
 * @property {boolean} is_current
 * @property {boolean} is_quick
 * @property {number | null} job_id
 * @property {number} count
 * @property {Link[]} doubtful
 * @property {number} doubtful_count
 */

/** So many planes' sections are fetched to either side of the open one, and ten times as many are kept. */
const AHEAD = 4;
/** Linking waits for a pause in the edits. */
const CALM_MS = 700;
/** A shape's section is looked for only in the bands of so many rows that it meets. */
const BAND = 32;

/**
 * The open stack: what its pages are, and which shapes of its planes are one object.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {ReturnType<typeof import("./project.js").createProject>} parts.open
 * @param {(change: import("../types.js").Change) => Promise<boolean>} parts.submit
 */
export function createStack({ api, open, submit }) {
  const fetched = signal(/** @type {{of: string | null, stack: Stack} | null} */ (null));
  /** Null for a flat image, and until the server has answered. */
  const stack = computed(
    () => (fetched.value?.of === open.stackViewKey.value && fetched.value.stack) || null,
  );
  const linkingKey = computed(() => stack.value?.key ?? null);
  const byPlane = signal(/** @type {Map<number, {key: string, sections: Section[]}>} */ (new Map()));
  const plane = computed(() => open.image.value?.plane ?? -1);
  /** The open plane's, the largest first. Those of an earlier linking serve until the new ones are there. */
  const sections = computed(() => (linkingKey.value && byPlane.value.get(plane.value)?.sections) || null);
  /** The job that links the open stack. */
  const linkingJob = computed(() => open.status.value?.jobs.find(({ id }) => id === stack.value?.job_id));
  /** By image: whether the user has asked for linking, or cancelled it. Otherwise it runs if it is quick. */
  const wishes = signal(/** @type {Map<number | null, boolean>} */ (new Map()));

  const loader = refresher(async (cancelled) => {
    const [image, of] = [open.image.peek(), open.stackViewKey.peek()];
    if (!image || image.planes < 2) return;
    const answer = await api.get(`/images/${image.id}/stack`, {}, cancelled).catch((error) => {
      if (error.status !== 422 && error.status !== 404) throw error; // The tiles have said why.
    });
    fetched.value = answer ? { of, stack: answer } : null;
  });

  const sectionLoader = refresher(async (cancelled) => {
    const [image, key] = [open.image.peek(), linkingKey.peek()];
    if (!image || !key || image.plane < 0) return;
    const depth = stack.peek()?.depth ?? 1;
    const steps = Array.from({ length: AHEAD }, (_, index) => [index + 1, -index - 1]).flat();
    const wanted = [0, ...steps, depth, -depth]
      .map((step) => image.plane + step)
      .find((each) => each >= 0 && each < image.planes && byPlane.peek().get(each)?.key !== key);
    if (wanted === undefined) return;
    const answer = await api.get(imagePath({ id: image.id, plane: wanted }, "sections"), {}, cancelled);
    const others = [...byPlane.peek()].filter(([each]) => each !== wanted).slice(-20 * AHEAD);
    byPlane.value = new Map([...others, [wanted, { key, sections: answer.sections }]]);
    sectionLoader.refresh();
  });

  effect(() => {
    open.stackViewKey.value;
    byPlane.value = new Map();
    return () => [loader, sectionLoader].map((each) => each.cancel());
  });

  const stamp = computed(() => {
    const status = open.status.value;
    const jobs = status?.jobs.map(({ id }) => id);
    const revisions = [open.image.value?.revision, status?.image?.revision, status?.images_revision];
    return String([open.stackViewKey.value, open.online.value, open.modelId.value, jobs, revisions]);
  });
  stamp.subscribe(loader.refresh);

  effect(() => {
    plane.value;
    if (linkingKey.value) sectionLoader.refresh();
  });

  const startLinking = () => api.post(`/images/${open.imageId.peek()}/link`);

  /** @param {boolean} wanted */
  function wish(wanted) {
    wishes.value = new Map([...wishes.peek(), [open.imageId.peek(), wanted]]);
  }

  /** The state for which linking should start by itself. It gets one try, so a cancelled job stays so. */
  const due = computed(() => {
    const [now, status, image] = [stack.value, open.status.value, open.image.value];
    if (!now || now.is_current || !image || image.plane < 0 || linkingJob.value) return null;
    const isSettled = status?.model ? !(status.auto_train && status.model.quick) : image.stack_outlines > 0;
    const isLearning = ["queued", "running"].includes(status?.training?.state ?? "");
    const wanted = isSettled && !isLearning && (wishes.value.get(image.id) ?? now.is_quick);
    return wanted ? String([image.id, image.revision, status?.images_revision, open.modelId.value]) : null;
  });
  let tried = "";
  effect(() => {
    const state = due.value;
    if (!state || state === tried) return;
    const timer = setTimeout(() => {
      tried = state;
      startLinking();
    }, CALM_MS);
    return () => clearTimeout(timer);
  });

  /** The way from a shape to its section. It goes by place, so it holds for what was edited or found since. */
  const sectionOf = computed(() => {
    const all = sections.value ?? [];
    const bandOf = (/** @type {number} */ y) => Math.max(Math.floor(y / BAND), 0);
    /** The sections' indices. @type {number[][]} */
    const bands = [];
    all.forEach(({ point: [, y] }, index) => {
      bands[bandOf(y)] ??= [];
      bands[bandOf(y)].push(index);
    });
    /** @type {WeakMap<Geometry, Section | undefined>} */
    const known = new WeakMap();
    return (/** @type {Pick<Shape, "geometry">} */ { geometry }) => {
      if (all.length && !known.has(geometry)) {
        const [left, top, right, bottom] = boundsOf(geometry);
        const isInside = (/** @type {Point} */ [x, y]) =>
          x > left && x < right && y > top && y < bottom && contains(geometry, [x, y]);
        const inside = bands
          .slice(bandOf(top), bandOf(bottom) + 1)
          .flatMap((band) => band.filter((index) => isInside(all[index].point)));
        known.set(geometry, all[Math.min(...inside)]);
      }
      return known.get(geometry);
    };
  });

  return {
    stack,
    linkingKey,
    sections,
    sectionOf,
    linkingJob,

    /** Link all planes now, and again whenever that is out of date. */
    linkStack() {
      wish(true);
      return startLinking();
    },
    stopLinking() {
      wish(false);
      return api.post(`/jobs/${linkingJob.peek()?.id}/cancel`);
    },

    /** Say that an object of the open plane is one with that at `other`, or is not. @param {Point} point @param {End} other @param {boolean} joined */
    setLink: (point, other, joined, label = joined ? "Join" : "Cut link") =>
      submit({
        label,
        created: [
          {
            kind: "link",
            origin: joined ? "accepted" : "rejected",
            geometry: line([point, other.point]),
            to_plane: other.plane,
          },
        ],
      }),
  };
}
