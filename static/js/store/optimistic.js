// Optimistic updates: what the server is expected to make of the writes that wait for it.
import { boundsOf, boxOf, contains, linesOf, meets } from "../geometry.js";

/** @import { Geometry, History, Shape } from "../types.js" */
/** @import { Entry, Patch } from "./outbox.js" */

/** Points along each side of the grid on which two areas are compared. */
const SAMPLES = 16;

/** The step of the history that a write makes, takes back or makes again. @param {Entry} entry */
export const stepOf = ({ body }) => body.step ?? body.id;

/** The first write of each step, if the undos and redos that follow it do not cancel it. @param {Entry[]} entries */
export function pendingWrites(entries) {
  /** @type {Map<string, {first: Entry, holds: boolean}>} */
  const steps = new Map();
  for (const entry of entries) {
    const { first = entry, holds = false } = steps.get(stepOf(entry)) ?? {};
    steps.set(stepOf(entry), { first, holds: !holds });
  }
  return [...steps.values()].filter(({ holds }) => holds).map(({ first }) => first);
}

/** The steps that the server has already moved as waiting writes ask, the last first. @param {History} history @param {Entry[]} entries */
export function alreadyApplied({ done, undone }, entries) {
  return entries
    .filter((entry) => entries.find((other) => stepOf(other) === stepOf(entry)) === entry)
    .filter((entry) => (entry.route === "undo" ? undone : done).includes(stepOf(entry)))
    .map(stepOf)
    .reverse();
}

/**
 * Set and delete shapes as a patch says, and return the same map.
 * @param {Map<string, Shape>} shapes Is changed. @param {Patch} patch
 */
export function applyPatch(shapes, patch) {
  for (const [id, shape] of Object.entries(patch)) {
    if (shape) shapes.set(id, shape);
    else shapes.delete(id);
  }
  return shapes;
}

/** The annotations and deletions of an answer. @param {{annotations: Shape[], deleted: string[]}} answer @returns {Patch} */
export const patchOf = ({ annotations, deleted }) =>
  Object.fromEntries([...deleted.map((id) => [id, null]), ...annotations.map((shape) => [shape.id, shape])]);

/** The annotations after the writes. @param {Map<string, Shape>} saved @param {Entry[]} entries The pending writes. */
export function applyOptimistic(saved, entries) {
  const shapes = new Map(saved);
  for (const { body, shows = {} } of entries) {
    for (const shape of body.created ?? []) shapes.set(shape.id, shape);
    for (const update of body.updated ?? []) {
      const before = shapes.get(update.id);
      if (before)
        shapes.set(update.id, { ...before, ...(update.geometry && { origin: "edited" }), ...update });
    }
    for (const { id } of body.deleted ?? []) shapes.delete(id);
    applyPatch(shapes, shows);
  }
  return shapes;
}

/** The steps to undo and to redo after the writes, the next first. @param {History | null} history @param {Entry[]} entries */
export function optimisticSteps(history, entries) {
  let { done = [], undone = [] } = history ?? {};
  for (const entry of entries) {
    const step = stepOf(entry);
    [done, undone] = [done, undone].map((steps) => steps.filter((other) => other !== step));
    if (entry.route === "undo") undone.unshift(step);
    else done.unshift(step);
    if (!entry.body.step) undone = [];
  }
  return { done, undone };
}

/** Whether a shape is an object that has not been rejected. @param {Shape} shape */
export const isOutline = ({ kind, origin }) => kind === "object" && origin !== "rejected";

/** An estimate of `same_objects` in edgewise/geometry/polygons.py, which has the last word. @param {Geometry} a @param {Geometry} b */
function lookSame(a, b) {
  const [left, top, right, bottom] = boxOf([...linesOf(a), ...linesOf(b)].flat());
  const grid = Array.from({ length: SAMPLES ** 2 }, (_, i) => [
    left + (((i % SAMPLES) + 0.5) / SAMPLES) * (right - left),
    top + ((Math.floor(i / SAMPLES) + 0.5) / SAMPLES) * (bottom - top),
  ]);
  const [inA, inB] = [a, b].map((area) => grid.filter((point) => contains(area, point)));
  const shared = inA.filter((point) => inB.includes(point)).length;
  const [smaller, larger] = [inA.length, inB.length].sort((x, y) => x - y);
  return shared > (2 / 3) * smaller && shared > (2 / 5) * larger;
}

/** The outlines that a new one will replace, as gone. @param {Shape} outline @param {Map<string, Shape>} shapes @returns {Patch} */
export function optimisticReplacements({ geometry }, shapes) {
  const points = linesOf(geometry).flat();
  const box = boxOf(points);
  const around = boxOf(points, Math.max(box[2] - box[0], box[3] - box[1]));
  const replaced = [...shapes.values()]
    .filter((old) => isOutline(old) && meets(around, boxOf(linesOf(old.geometry)[0].slice(0, 1))))
    .filter((old) => meets(box, boundsOf(old.geometry)) && lookSame(geometry, old.geometry));
  return Object.fromEntries(replaced.map(({ id }) => [id, null]));
}
