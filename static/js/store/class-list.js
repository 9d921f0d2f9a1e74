// A project's list of classes, which keeps the merged and deleted ones so that every stored id has a meaning.

/** @import { ObjectClass } from "../types.js" */

/**
 * The class that an object stored with an id has now.
 * @param {ObjectClass[] | undefined} listed @param {number | null | undefined} id @returns {ObjectClass | undefined}
 */
export function presentClass(listed, id) {
  const own = id ? listed?.[id - 1] : undefined;
  return own?.removed ? presentClass(listed, own.merged_into) : own;
}

/** Whether the objects of a class lie inside others. @param {ObjectClass[] | undefined} listed @param {number | null | undefined} id */
export function isInner(listed, id) {
  const own = presentClass(listed, id);
  const outer = presentClass(listed, own?.inside);
  return Boolean(outer) && outer !== own;
}
