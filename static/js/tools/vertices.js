import { computed } from "../../vendor/preact.js";
import { distance, linesOf, mapLines, nearestOn, pullVertex } from "../geometry.js";
import { toDots, toFeature } from "../map/coordinates.js";
import { addLiveOverlay, addOverlay, cursor, isDrawing, near, pointOf, viewport, zoom } from "../map/map.js";
import { COLORS, dotStyle, lineStyle } from "../map/styles.js";
import { newId } from "../store/outbox.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";

/** @import { Geometry, Point, Shape } from "../types.js" */

/** In screen pixels. Zoomed in, fewer neighbours follow a vertex, and at last none. */
const GRIP = 8;
const PULL = 28;
const HANDLE_SPACING = 9;
/** A press that moves less is a click, and must not turn a proposal into an edited outline. */
const TREMOR = 3;

const sole = computed(() => (store.selection.value.length === 1 ? store.selection.value[0] : null));

/**
 * What of the selected shape is within grip of `point`: a vertex, or else a new one on an edge. `points` is the ring
 * or line `grabbed`, with that vertex at `index`.
 * @param {Point | null} point
 */
function vertexAt(point) {
  const shape = sole.value;
  if (!shape || !point) return null;
  const grip = GRIP / zoom.value;
  const { points: grabbed, index: after, point: onEdge, apart } = nearestOn(linesOf(shape.geometry), point);
  if (apart >= grip) return null;
  const index = distance(grabbed[after - 1], point) < distance(grabbed[after], point) ? after - 1 : after;
  if (distance(grabbed[index], point) < grip)
    return { shape, grabbed, points: grabbed, index, vertex: grabbed[index] };
  const points = [...grabbed.slice(0, after), onEdge, ...grabbed.slice(after)];
  return { shape, grabbed, points, index: after, vertex: onEdge };
}

/** As many vertices as can be told apart. @param {Geometry} geometry */
function handlesOf(geometry) {
  /** @type {Point[]} */
  const handles = [];
  for (const vertex of linesOf(geometry).flat()) {
    const last = handles.at(-1);
    if (!last || distance(last, vertex) * zoom.value > HANDLE_SPACING) handles.push(vertex);
  }
  return handles;
}

/** A proposal becomes an outline, which stays selected for the next drag. @param {Shape} shape @param {Geometry} geometry */
function reshape(shape, geometry) {
  const { id, revision } = shape;
  const label = "Move vertex";
  if (!isProposal(shape)) return store.submit({ label, updated: [{ id, revision, geometry }] });
  const outlineId = newId();
  store.submit({ label, created: [{ id: outlineId, geometry, origin: "edited" }], consumed: [id] });
  store.select([outlineId]);
}

/** Let the user drag the vertices of the one selected shape, until `signal` aborts. @param {AbortSignal} signal */
export function dragVertices(signal) {
  const preview = addOverlay(lineStyle(COLORS.outline, { width: 2 }), signal);
  const gripped = computed(() => vertexAt(cursor.value)?.vertex);

  /** @param {number} radius @param {() => Point[]} points */
  const showHandles = (radius, points) =>
    addLiveOverlay(
      dotStyle(COLORS.selected, radius),
      () => (points().length ? [toDots(points())] : []),
      signal,
    );
  showHandles(2.75, () => (sole.value ? handlesOf(sole.value.geometry) : []));
  showHandles(5, () => (gripped.value ? [gripped.value] : []));

  /** @param {PointerEvent} down */
  function drag(down) {
    const start = pointOf(down);
    const grip = isDrawing(down) && vertexAt(start);
    if (!grip) return;
    down.stopImmediatePropagation();
    // This tab's own waiting edit may be saved during the drag, and that is no conflict.
    const shape = store.unsaved.peek().length ? { ...grip.shape, revision: undefined } : grip.shape;
    viewport.setPointerCapture(down.pointerId);
    const gesture = new AbortController();
    const options = { signal: AbortSignal.any([signal, gesture.signal]) };
    /** @type {Geometry | null} */
    let geometry = null;

    const end = () => {
      gesture.abort();
      preview.clear();
    };
    viewport.addEventListener(
      "pointermove",
      (event) => {
        const [x, y] = pointOf(event);
        if (!geometry && near(start, [x, y], TREMOR)) return;
        const pulled = pullVertex(grip.points, grip.index, [x - start[0], y - start[1]], PULL / zoom.peek());
        geometry = mapLines(grip.shape.geometry, (points) => (points === grip.grabbed ? pulled : points));
        preview.clear();
        preview.addFeature(toFeature(geometry));
      },
      options,
    );
    viewport.addEventListener(
      "pointerup",
      () => {
        end();
        if (geometry) reshape(shape, geometry);
      },
      options,
    );
    viewport.addEventListener("pointercancel", end, options);
    addEventListener("keydown", ({ key }) => key === "Escape" && end(), options);
  }
  viewport.addEventListener("pointerdown", drag, { signal });
}
