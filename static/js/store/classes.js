import { computed, effect, signal } from "../../vendor/preact.js";
import { ApiError, imagePath } from "../api.js";
import { isInner, presentClass } from "./class-list.js";
import { refresher } from "./refresher.js";

/** @import { Change, FoundClass, ObjectClass, Shape } from "../types.js" */

/** @type {Record<string, FoundClass>} */
const NOTHING = {};

/**
 * The project's classes, the one that is picked for tracing, and the class of each shape on show.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {ReturnType<typeof import("./project.js").createProject>} parts.open
 * @param {ReturnType<typeof import("./annotations.js").createAnnotations>} parts.edits
 * @param {Omit<ReturnType<typeof import("./proposals.js").createProposals>, "forget">} parts.proposed
 */
export function createClasses({ api, open, edits, proposed }) {
  // The project is loaded anew for many reasons. As text, the list changes only when it differs.
  const listedText = computed(() => JSON.stringify(open.project.value?.classes ?? []));
  const listed = computed(() => /** @type {ObjectClass[]} */ (JSON.parse(listedText.value)));
  const classes = computed(() => listed.value.filter(({ removed }) => !removed));
  /** A lone class that came with an import changes nothing on the page. */
  const showsClasses = computed(
    () => classes.value.length > 1 || classes.value.some(({ key, threshold }) => key || threshold),
  );
  const pickedId = signal(/** @type {number | null} */ (null));
  /** The class of new outlines. Without one, the model gives them theirs. */
  const pen = computed(() => {
    const picked = showsClasses.value ? presentClass(listed.value, pickedId.value) : classes.value[0];
    return picked?.threshold ? undefined : picked;
  });
  /** What the model and the thresholds make of each shape. */
  const found = signal(NOTHING);
  /** Why the thresholds cannot be applied here. */
  const thresholdObstacle = signal(/** @type {string | null} */ (null));
  /** A threshold that is being set: whether each object that it applies to passes. */
  const trial = signal(/** @type {{id: number, passes: Map<string, boolean>} | null} */ (null));

  const loader = refresher(async (cancelled) => {
    const image = open.image.peek();
    if (!image || !showsClasses.peek()) return;
    const [left, top, right, bottom] = proposed.answered.peek();
    const query = { left, top, right, bottom, model_id: proposed.proposedBy.peek() };
    const answer = await api.get(imagePath(image, "classes"), query, cancelled).catch((error) => {
      // The proposals' own request tells why the model cannot be run.
      if (error instanceof ApiError && [404, 422].includes(error.status)) return { classes: NOTHING };
      throw error;
    });
    // One edit is answered several times, and each new value has the map drawn again.
    if (JSON.stringify(answer.classes) !== JSON.stringify(found.peek())) found.value = answer.classes;
    thresholdObstacle.value = answer.obstacle ?? null;
  });

  open.key.subscribe(() => (pickedId.value = null));

  open.planeKey.subscribe(() => {
    loader.cancel();
    found.value = NOTHING;
    thresholdObstacle.value = null;
  });

  const revisions = computed(() => {
    const { revision, images_revision: ofImages, auto_train: learning } = open.status.value ?? {};
    return String([revision, ofImages, learning]);
  });
  effect(() => {
    listed.value;
    revisions.value;
    proposed.answered.value;
    if (!showsClasses.value) found.value = NOTHING;
    else if (edits.revision.value !== undefined && open.online.value) loader.refresh();
  });

  /** The class that a person or the model gave a shape, before any threshold. @param {Shape} shape */
  function learnedClass({ id, origin, class_id: stored }) {
    const guess = found.value[id];
    const given = origin === "proposed" && guess ? undefined : presentClass(listed.value, stored);
    let own = given ?? presentClass(listed.value, guess?.class_id);
    for (let depth = 0; own?.threshold; depth += 1)
      own = depth < listed.value.length ? presentClass(listed.value, own.threshold.among) : undefined;
    return own;
  }

  /** The class that a shape is counted in. @param {Shape} shape */
  function classOf(shape) {
    let ruled = found.value[shape.id]?.ruled ?? 0;
    const passes = trial.value?.passes.get(shape.id);
    const tried = trial.value?.id ?? 0;
    if (passes !== undefined && ruled <= tried) ruled = passes ? tried : ruled === tried ? 0 : ruled;
    return presentClass(listed.value, ruled) ?? learnedClass(shape);
  }

  /**
   * As `edits.submit`. A new object gets the class of the proposal that it is made from, or else the pen's.
   * @param {Change} change
   */
  function submit({ created = [], ...change }) {
    const source = proposed.proposals.peek().get(change.consumed?.[0] ?? "");
    const class_id = (source ? learnedClass(source) : pen.peek())?.id;
    const isClassed = (/** @type {Partial<Shape>} */ { kind = "object", class_name: name }) =>
      class_id && !name && (kind === "object" || kind === "boundary");
    const classed = created.map((shape) => (isClassed(shape) ? { class_id, ...shape } : shape));
    return edits.submit({ ...change, created: classed });
  }

  /** Send a change of the list, and load the project again. @param {(path: string) => Promise<any>} send */
  async function changeList(send) {
    const answer = await send(`/projects/${open.projectId.peek()}/classes`);
    await open.reloadProject();
    return answer;
  }

  return {
    classes,
    showsClasses,
    pen,
    trial,
    thresholdObstacle,
    classOf,
    learnedClass,
    submit,
    /** Changes whenever `classOf` may give another answer. */
    classesShown: computed(() => [listed.value, found.value, trial.value]),
    /** How unsure the model is of a shape's class, from 0 to 1. @param {Shape} shape */
    classDoubt: (shape) => found.value[shape.id]?.doubt ?? shape.class_doubt ?? 0,
    /** @param {number | null | undefined} id */
    classById: (id) => presentClass(listed.value, id),
    /** Whether the objects of a class lie inside others. @param {ObjectClass | undefined} own */
    liesInside: (own) => isInner(listed.value, own?.id),
    /** @param {ObjectClass | undefined} own */
    pickClass(own) {
      pickedId.value = own?.id ?? null;
    },
    /** @param {Partial<ObjectClass>} fields @returns {Promise<ObjectClass>} */
    addClass: (fields) => changeList((path) => api.post(path, fields)),
    /** @param {number} id @param {Partial<ObjectClass>} fields */
    updateClass: (id, fields) => changeList((path) => api.patch(`${path}/${id}`, fields)),
    /** Merge a class `into` another, or delete it. @param {number} id @param {number} [into] */
    removeClass: (id, into) => changeList((path) => api.delete(`${path}/${id}`, { into })),
    /** @param {number} id */
    restoreClass: (id) => changeList((path) => api.post(`${path}/${id}/restore`)),
  };
}
