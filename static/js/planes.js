// Moving through the planes of the open stack.
import { computed, effect, signal } from "../vendor/preact.js";
import { contains } from "./geometry.js";
import { refresher } from "./store/refresher.js";
import { store } from "./store.js";

/** @import { Point, Shape } from "./types.js" */

/** The plane that is on its way. */
const wanted = signal(/** @type {number | null} */ (null));

/** The plane that the controls show. */
export const aimedPlane = computed(() => wanted.value ?? store.image.value?.plane ?? 0);

/** The planes of one time point, if the open stack has both axes. Otherwise all its planes. */
export const rowLength = computed(() =>
  store.stack.value?.pages === "both" ? store.stack.value.depth : (store.image.value?.planes ?? 1),
);

/** However fast the slider moves, one plane is asked for at a time. */
const mover = refresher(async () => {
  const plane = wanted.peek();
  try {
    if (plane !== null) await store.showPlane(plane);
  } finally {
    if (wanted.peek() === plane) wanted.value = null;
  }
});

/** Show a plane as soon as may be. @param {number} plane */
export function goToPlane(plane) {
  wanted.value = plane;
  mover.refresh();
}

/** An object that is to be selected once its plane's shapes are there. */
const awaited = signal(/** @type {{plane: number, point: Point} | null} */ (null));

/** Show a plane, and select the object at a point of it. @param {number} plane @param {Point} point */
export function selectOnPlane(plane, point) {
  goToPlane(plane);
  awaited.value = { plane, point };
}

effect(() => {
  const at = awaited.value;
  if (!at) return;
  const isThere = store.image.value?.plane === at.plane;
  const shape = isThere && store.objects.value.find(({ geometry }) => contains(geometry, at.point));
  if (shape) queueMicrotask(() => store.select([shape])); // A new plane empties the selection.
  if (shape || aimedPlane.value !== at.plane) awaited.value = null;
});

/** @param {number} sign @param {boolean} throughTime */
function stepping(sign, throughTime) {
  function target() {
    const [plane, length] = [aimedPlane.value, rowLength.value];
    const next = plane + sign * (throughTime ? length : 1);
    const staysInRow = throughTime || Math.floor(next / length) === Math.floor(plane / length);
    return plane >= 0 && next >= 0 && next < (store.image.value?.planes ?? 0) && staysInRow ? next : null;
  }
  return { enabled: () => target() !== null, run: () => goToPlane(Number(target())) };
}

/** @satisfies {Record<string, import("./ui/action.js").Action>} */
export const planeActions = {
  previous: {
    label: "Previous plane",
    icon: "ChevronLeft",
    keys: ["ArrowDown", ","],
    ...stepping(-1, false),
  },
  next: { label: "Next plane", icon: "ChevronRight", keys: ["ArrowUp", "."], ...stepping(1, false) },
  earlier: {
    label: "Same z, earlier",
    icon: "ChevronLeft",
    keys: ["Shift+ArrowDown"],
    ...stepping(-1, true),
  },
  later: { label: "Same z, later", icon: "ChevronRight", keys: ["Shift+ArrowUp"], ...stepping(1, true) },
};

/** What the open stack's objects are called. */
export const objectNoun = computed(() =>
  ["time", "both"].includes(store.stack.value?.pages ?? "") ? "track" : "object",
);

/** What one selected shape is in its stack, such as "track 12, daughter of 3". @param {Shape[]} shapes */
export function identityOf([shape, ...others]) {
  const section = store.stack.value?.is_current && !others.length && store.sectionOf.value(shape);
  if (!section) return "";
  if (!section.number) return "not counted: no other plane bears it out";
  return `${objectNoun.value} ${section.number}${section.parent ? `, daughter of ${section.parent}` : ""}`;
}
