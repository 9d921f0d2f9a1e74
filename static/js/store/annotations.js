import { computed, effect, signal } from "../../vendor/preact.js";
import { isInner } from "./class-list.js";
import {
  applyOptimistic,
  isOutline,
  optimisticReplacements,
  optimisticSteps,
  patchOf,
  pendingWrites,
} from "./optimistic.js";
import { createOutbox, newId } from "./outbox.js";
import { createSaved } from "./saved-annotations.js";

/** @import { Change, ChangeAnswer, Correction, Image, Notify, Shape, Update } from "../types.js" */
/** @import { Body, Entry, Patch } from "./outbox.js" */

/**
 * The open image's annotations: what the server has, with this tab's waiting writes on top.
 * @param {object} parts
 * @param {typeof import("../api.js").api} parts.api
 * @param {Storage} parts.storage
 * @param {Notify} parts.notify
 * @param {ReturnType<typeof import("./project.js").createProject>} parts.open
 * @param {(ids: string[]) => void} parts.onConsumed Told of proposals that a saved write used up.
 */
export function createAnnotations({ api, storage, notify, open, onConsumed }) {
  /** The tracings that the latest write snapped. */
  const justSnapped = signal(/** @type {Shape[]} */ ([]));
  const outbox = createOutbox({ api, storage, notify, onSaved, onRefused });
  const waiting = computed(() =>
    outbox.entries.value.filter(({ imageId }) => imageId === open.image.value?.id),
  );
  const saved = createSaved({ api, open, waiting });
  /** Null until the open image's annotations have arrived. */
  const history = computed(() => saved.shown.value.history);
  const plane = computed(() => open.image.value?.plane);
  const unsaved = computed(() => pendingWrites(waiting.value).filter((entry) => entry.plane === plane.value));
  const annotations = computed(() => applyOptimistic(saved.shown.value.shapes, unsaved.value));
  const steps = computed(() => optimisticSteps(history.value, waiting.value));

  /** @param {Entry} entry @param {ChangeAnswer} answer @returns {Patch} What would reverse it. */
  function onSaved(entry, answer) {
    for (const warning of answer.warnings) notify(warning);
    const { shapes } = saved.copyOf(entry.imageId, entry.plane);
    const created = new Set(entry.body.created?.map(({ id }) => id));
    const touched = Object.keys(patchOf(answer));
    const image = open.image.peek();
    if (entry.imageId === image?.id && entry.plane === image.plane) {
      // The planes of a stack share one history, so its steps can be out of sight.
      const seen = answer.annotations.length || touched.some((id) => shapes.has(id));
      if (image.planes > 1 && entry.body.step && touched.length && !seen)
        notify(`That ${entry.route} changed another plane of this stack.`);
      if (entry.route === "changes")
        justSnapped.value = answer.annotations.filter(({ origin }) => origin === "snapped");
      onConsumed(entry.consumed);
    }
    saved.merge(entry, answer);
    return Object.fromEntries(touched.map((id) => [id, (!created.has(id) && shapes.get(id)) || null]));
  }

  /** @param {Entry} entry @param {import("../api.js").ApiError} error */
  function onRefused({ route, body, imageId, consumed }, error) {
    if (route === "corrections" && error.status === 422) return notify(error.message);
    saved.refresh();
    const again = () => overrule(imageId, body, consumed);
    if (route === "changes" && error.status === 409) {
      const action = { label: "Apply mine anyway", run: again };
      notify("That outline was changed in another tab, so your edit was not applied.", {
        error: true,
        action,
      });
    } else {
      const action =
        route === "changes" && error.status === 500 ? { label: "Try again", run: again } : undefined;
      notify(error.message, { error: true, action });
    }
  }

  /** Send a refused change again, based on what is there now. @param {number} imageId @param {Body} body @param {string[]} consumed */
  function overrule(imageId, { label = "Edit", created = [], updated = [], deleted = [] }, consumed) {
    if (imageId !== open.image.peek()?.id) return notify("Open that image again first.");
    const present = annotations.peek();
    /** @param {Update[]} edits */
    const onPresent = (edits) =>
      edits.filter(({ id }) => present.has(id)).map(({ revision, ...edit }) => edit);
    const revived = updated.flatMap(({ id, geometry }) =>
      geometry && !present.has(id) ? [{ geometry, origin: /** @type {const} */ ("edited") }] : [],
    );
    return submit({
      label,
      created: [...created.filter(({ id }) => !present.has(id)), ...revived],
      updated: onPresent(updated),
      deleted: onPresent(deleted),
      consumed,
    });
  }

  /** @param {Entry["route"]} route @param {Omit<Body, "id">} body @param {{consumed?: string[], shows?: Patch, image?: Image | null}} more */
  async function write(route, body, { consumed = [], shows, image = open.image.peek() } = {}) {
    if (!image) return false;
    return outbox.add({
      project: open.key.peek(),
      imageId: image.id,
      plane: image.plane,
      route,
      body: { ...body, id: newId(), revision: saved.copyOf(image.id, image.plane).revision },
      consumed,
      shows,
    });
  }

  /** The annotations that lie inside others if a shape does, and else the rest. @param {Shape} shape */
  function onLevelOf(shape) {
    const level = (/** @type {Shape} */ { class_id }) => isInner(open.project.peek()?.classes, class_id);
    return new Map([...annotations.peek()].filter(([, other]) => level(other) === level(shape)));
  }

  /**
   * Show a change at once and save it as one undo step. Resolves to whether it was saved.
   * @param {Change} change
   */
  function submit({ label, created = [], updated = [], deleted = [], consumed, image = open.image.peek() }) {
    const isOpen = image?.id === open.image.peek()?.id && image?.plane === plane.peek();
    /** @param {Update} edit */
    const based = (edit) => ({
      ...edit,
      revision: edit.revision ?? annotations.peek().get(edit.id)?.revision ?? 0,
    });
    /** @type {Shape[]} */
    const shapes = created.map((shape) => ({
      id: newId(),
      kind: "object",
      origin: "traced",
      plane: image?.plane,
      ...shape,
    }));
    const [sole, ...others] = shapes.filter(isOutline);
    const shows =
      isOpen && sole && !others.length ? optimisticReplacements(sole, onLevelOf(sole)) : undefined;
    const body = { label, created: shapes, updated: updated.map(based), deleted: deleted.map(based) };
    return write("changes", body, { consumed, shows, image });
  }

  /** Undo or redo the step that is next as this tab sees it. @param {"undo" | "redo"} route */
  async function travel(route) {
    const [step] = steps.peek()[route === "undo" ? "done" : "undone"];
    return Boolean(step) && write(route, { step });
  }

  let resumed = "";
  effect(() => {
    if (open.key.value !== resumed) outbox.resume(open.key.value);
    resumed = open.key.value;
    open.project.value; // It is loaded anew with each list of images.
    outbox.release(open.images.peek() ?? []);
  });

  return {
    annotations,
    annotationsMissing: saved.isMissing,
    history,
    /** Undefined until the open image's annotations have arrived. */
    revision: computed(() => history.value?.revision),
    justSnapped,
    /** This plane's writes that are shown but not yet saved. */
    unsaved,
    outbox,
    submit,
    isComplete: computed(
      () =>
        unsaved.value.findLast(({ route }) => route === "complete")?.body.complete ??
        history.value?.complete ??
        false,
    ),
    canUndo: computed(() => steps.value.done.length > 0),
    canRedo: computed(() => steps.value.undone.length > 0),
    undo: () => travel("undo"),
    redo: () => travel("redo"),
    /** Have the server work out a correction, after the writes before it, and save it as one undo step. @param {Correction} correction */
    correct: (correction) => write("corrections", { correction }),
    /** @param {boolean} complete @param {number} [modelId] The model whose remaining proposals are accepted with it. */
    markComplete: (complete, modelId) => write("complete", { complete, accept_model_id: modelId }),
    /** Finish a spot check, which accepts the model's proposals in its frame. @param {number[]} box @param {number} [modelId] */
    checkFrame: (box, modelId) => write("check", { box, accept_model_id: modelId }),
  };
}
