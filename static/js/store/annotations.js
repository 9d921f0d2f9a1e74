import { batch, computed, effect, signal } from "../../vendor/preact.js";
import { imagePath } from "../api.js";
import { createOutbox, newId } from "./outbox.js";
import { refresher } from "./refresher.js";

/** @import { Change, ChangeAnswer, History, Notify, Shape, Update } from "../types.js" */
/** @import { Body, Entry } from "./outbox.js" */

/** The waiting writes that waiting undos and redos leave in force. @param {Entry[]} entries */
function inForce(entries) {
  /** @type {Entry[][]} */
  const [done, undone] = [[], []];
  for (const entry of entries) {
    if (entry.route === "undo") undone.push(...done.splice(-1));
    else if (entry.route === "redo") done.push(...undone.splice(-1));
    else {
      done.push(entry);
      undone.length = 0;
    }
  }
  return done;
}

/** What the server is expected to make of the waiting writes. @param {Map<string, Shape>} saved @param {Entry[]} entries */
function foresee(saved, entries) {
  const shapes = new Map(saved);
  for (const { body } of entries) {
    for (const shape of body.created ?? []) shapes.set(shape.id, shape);
    for (const update of body.updated ?? []) {
      const before = shapes.get(update.id);
      if (before)
        shapes.set(update.id, { ...before, ...(update.geometry && { origin: "edited" }), ...update });
    }
    for (const { id } of body.deleted ?? []) shapes.delete(id);
  }
  return shapes;
}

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
  const saved = signal(/** @type {Map<string, Shape>} */ (new Map()));
  /** Null until the open image's annotations have arrived. */
  const history = signal(/** @type {History | null} */ (null));
  /** The tracings that the latest write snapped. */
  const justSnapped = signal(/** @type {Shape[]} */ ([]));
  const outbox = createOutbox({ api, storage, onSaved, onRefused });
  const waiting = computed(() =>
    outbox.entries.value.filter(({ imageId }) => imageId === open.image.value?.id),
  );
  const unsaved = computed(() =>
    inForce(waiting.value).filter(({ plane }) => plane === open.image.value?.plane),
  );
  const annotations = computed(() => foresee(saved.value, unsaved.value));

  const loader = refresher(async (cancelled) => {
    const image = open.image.peek();
    if (!image) return;
    const answer = await api.get(imagePath(image, "annotations"), {}, cancelled);
    if (answer.revision < (history.peek()?.revision ?? 0)) return loader.refresh();
    batch(() => {
      saved.value = new Map(answer.annotations.map((/** @type {Shape} */ shape) => [shape.id, shape]));
      record(image.id, answer);
    });
  });

  /** @param {number} imageId @param {History} answer */
  function record(imageId, { revision, undo, redo, outlines, complete }) {
    if (imageId === open.image.peek()?.id) history.value = { revision, undo, redo, outlines, complete };
    open.amendImage(imageId, { revision, outlines, complete });
  }

  /** @param {Entry} entry @param {ChangeAnswer} answer */
  function onSaved(entry, answer) {
    for (const warning of answer.warnings) notify(warning);
    const image = open.image.peek();
    if (entry.imageId === image?.id && entry.plane !== image.plane) return loader.refresh();
    if (entry.imageId === image?.id) {
      const shapes = new Map(saved.peek());
      const here = answer.annotations.filter(({ plane }) => (plane ?? image.plane) === image.plane);
      // The planes of a stack share one history, so its steps can be out of sight.
      const seen = here.length || answer.deleted.some((id) => shapes.has(id));
      if (image.planes > 1 && !seen && ["undo", "redo"].includes(entry.route))
        notify(`That ${entry.route} changed another plane of this stack.`);
      for (const id of answer.deleted) shapes.delete(id);
      for (const shape of here) shapes.set(shape.id, shape);
      saved.value = shapes;
      if (entry.route === "changes")
        justSnapped.value = answer.annotations.filter(({ origin }) => origin === "snapped");
      onConsumed(entry.consumed);
      if (answer.missed || !history.peek()) loader.refresh();
    }
    record(entry.imageId, answer);
  }

  /** @param {Entry} entry @param {import("../api.js").ApiError} error */
  function onRefused({ route, body, imageId, consumed }, error) {
    loader.refresh();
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

  /** @param {Entry["route"]} route @param {Omit<Body, "id">} body @param {string[]} consumed */
  async function write(route, body, consumed = []) {
    const image = open.image.peek();
    if (!image) return false;
    return outbox.add({
      project: open.key.peek(),
      imageId: image.id,
      plane: image.plane,
      route,
      body: { ...body, id: newId() },
      consumed,
    });
  }

  /** Show a change at once and save it as one undo step. Resolves to whether it was saved. @param {Change} change */
  function submit({ label, created = [], updated = [], deleted = [], consumed }) {
    /** @param {Update} edit */
    const based = (edit) => ({
      ...edit,
      revision: edit.revision ?? annotations.peek().get(edit.id)?.revision ?? 0,
    });
    const plane = open.image.peek()?.plane;
    /** @type {Shape[]} */
    const shapes = created.map((shape) => ({
      id: newId(),
      kind: "object",
      origin: "traced",
      plane,
      ...shape,
    }));
    return write(
      "changes",
      {
        label,
        revision: history.peek()?.revision,
        created: shapes,
        updated: updated.map(based),
        deleted: deleted.map(based),
      },
      consumed,
    );
  }

  effect(() => outbox.resume(open.key.value));

  effect(() => {
    open.planeKey.value;
    saved.value = new Map();
    history.value = null;
    loader.refresh();
    return loader.cancel;
  });

  effect(() => {
    const { image, stamp } = open.status.value ?? {};
    const behind = (image?.revision ?? 0) > (history.peek()?.revision ?? -1);
    if (stamp && behind && !waiting.value.length) loader.refresh();
  });

  return {
    annotations,
    history,
    /** Undefined until the open image's annotations have arrived. */
    revision: computed(() => history.value?.revision),
    justSnapped,
    /** This image's writes that are shown but not yet saved. */
    unsaved,
    outbox,
    submit,
    isComplete: computed(
      () =>
        unsaved.value.findLast(({ route }) => route === "complete")?.body.complete ??
        history.value?.complete ??
        false,
    ),
    canUndo: computed(() => Boolean(unsaved.value.length || history.value?.undo)),
    canRedo: computed(() =>
      waiting.value.length ? waiting.value.at(-1)?.route === "undo" : Boolean(history.value?.redo),
    ),
    undo: () => write("undo", { revision: history.peek()?.revision }),
    redo: () => write("redo", { revision: history.peek()?.revision }),
    /** @param {boolean} complete @param {number} [modelId] The model whose remaining proposals are accepted with it. */
    markComplete: (complete, modelId) => write("complete", { complete, accept_model_id: modelId }),
  };
}
