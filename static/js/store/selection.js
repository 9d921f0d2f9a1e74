import { computed, signal } from "../../vendor/preact.js";
import { isOutline } from "./optimistic.js";

/** @import { ReadonlySignal } from "@preact/signals" */
/** @import { Change, Geometry, ObjectClass, Shape } from "../types.js" */

/** Whether a shape is a proposal. @param {Shape} shape */
export const isProposal = ({ origin }) => origin === "proposed";

/**
 * The selection, with the ways to accept or reject it.
 * @param {object} parts
 * @param {ReadonlySignal<string | null>} parts.planeKey
 * @param {ReadonlySignal<Map<string, Shape>>} parts.annotations
 * @param {ReadonlySignal<Map<string, Shape>>} parts.proposals
 * @param {(change: Change) => Promise<boolean>} parts.submit
 * @param {(shape: Shape) => ObjectClass | undefined} parts.learnedClass
 */
export function createSelection({ planeKey, annotations, proposals, submit, learnedClass }) {
  const picked = signal(/** @type {Shape[]} */ ([]));
  /** A selected proposal outlives its model, so that the user accepts the shape that they saw. */
  const selection = computed(() =>
    picked.value.flatMap((shape) => (isProposal(shape) ? shape : (annotations.value.get(shape.id) ?? []))),
  );

  /** @param {(Shape | string)[]} shapes Shapes, or the ids of loaded ones. */
  function select(shapes) {
    picked.value = shapes.flatMap((shape) =>
      typeof shape === "string"
        ? (annotations.peek().get(shape) ?? proposals.peek().get(shape) ?? [])
        : shape,
    );
  }

  /** As `submit`, and what it uses up leaves the selection. @param {Change} change */
  function submitAndDeselect(change) {
    const gone = new Set([...(change.consumed ?? []), ...(change.deleted ?? []).map(({ id }) => id)]);
    if (gone.size) picked.value = picked.peek().filter(({ id }) => !gone.has(id));
    return submit(change);
  }

  /** @param {string} label @param {Shape[]} shapes @param {"accepted" | "rejected"} origin @returns {Change} */
  function review(label, shapes, origin) {
    const judged = shapes.filter(isProposal);
    return {
      label,
      created: judged.map((shape) => ({
        geometry: shape.geometry,
        origin,
        class_id: learnedClass(shape)?.id,
      })),
      consumed: judged.map(({ id }) => id),
    };
  }

  planeKey.subscribe(() => (picked.value = []));

  return {
    /** The outlines and proposals on show. */
    objects: computed(() => [...annotations.value.values(), ...proposals.value.values()].filter(isOutline)),
    selection,
    select,
    submit: submitAndDeselect,

    /** Turn the proposals among `shapes` into outlines. */
    accept: (shapes = selection.peek()) => submitAndDeselect(review("Accept", shapes, "accepted")),

    /** Mark a region complete, and accept some proposals in the same step. @param {Geometry} geometry @param {Shape[]} shapes */
    markRegion(geometry, shapes) {
      const { created = [], ...accepting } = review("Complete region", shapes, "accepted");
      return submitAndDeselect({
        ...accepting,
        created: [...created, { geometry, kind: "complete", origin: "as_drawn" }],
      });
    },

    /** Give objects a class, or none, in one step. That accepts the proposals. @param {ObjectClass | undefined} own @param {Shape[]} shapes */
    giveClass(own, shapes) {
      const class_id = own?.id ?? null;
      const { created = [], ...accepting } = review("Set class", shapes, "accepted");
      const outlines = shapes.filter((shape) => !isProposal(shape) && (shape.class_id ?? null) !== class_id);
      if (!created.length && !outlines.length) return false;
      return submitAndDeselect({
        ...accepting,
        created: created.map((shape) => ({ ...shape, class_id })),
        updated: outlines.map(({ id }) => ({ id, class_id })),
      });
    },

    /** Reject the proposals among `shapes`, and delete the rest. */
    discard(shapes = selection.peek()) {
      const deleted = shapes.filter((shape) => !isProposal(shape)).map(({ id }) => ({ id }));
      return submitAndDeselect({
        ...review(deleted.length ? "Delete" : "Reject", shapes, "rejected"),
        deleted,
      });
    },
  };
}
