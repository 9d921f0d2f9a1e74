import { signal as createSignal } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { boxArea, boxOf, contains, distance, lengthOf } from "../geometry.js";
import { toFeature } from "../map/coordinates.js";
import { addLiveOverlay, cursor, near, zoom } from "../map/map.js";
import { captureStrokes, stroking } from "../map/strokes.js";
import { COLORS, lineStyle } from "../map/styles.js";
import { createQueue } from "../serial-queue.js";
import { isOutline } from "../store/optimistic.js";
import { newId } from "../store/outbox.js";
import { isProposal } from "../store/selection.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";
import { traceClosed } from "./trace.js";

/** @import { Box, Geometry, Point } from "../types.js" */
/** @typedef {{x: number, y: number, inside: boolean}} Click */
/** @typedef {{shapes: Geometry[], index: number, reason: string, pending: boolean}} Answer The likeliest first. */
/** @typedef {Answer & {point: Point}} Preview */

/** A click within this many screen pixels of where the preview was asked for takes the preview. */
const SAME_SPOT = 4;
/** While SAM is being made ready, the preview is asked for again: so often, and so many times at most. */
const PENDING = { ms: 400, times: 25 };

/** What a click would outline. */
const preview = createSignal(/** @type {Preview | null} */ (null));
/** The outline that was made last, with the clicks and the answer that gave it. */
const latest = createSignal(/** @type {(Answer & {id: string, clicks: Click[]}) | null} */ (null));

/** Whether the objects to outline lie inside others. */
const isInner = () => store.liesInside(store.pen.peek());

/** @param {Point} point */
const outlineAt = (point) =>
  [...store.annotations.peek().values()].find(
    (shape) =>
      isOutline(shape) &&
      store.liesInside(store.classById(shape.class_id)) === isInner() &&
      contains(shape.geometry, point),
  );

/** What clicks made stays the model's own answer; a tracing that they change is still the user's. @param {string} id */
const originOf = (id) => (store.annotations.peek().get(id)?.origin === "accepted" ? "accepted" : "edited");

/** A drag that is about straight spans a box; any other is a tracing. @param {Point[]} points @returns {Box | null} */
function boxFrom(points) {
  const ends = [points[0], points[points.length - 1]];
  return distance(ends[0], ends[1]) > 0.8 * lengthOf(points) ? boxOf(ends) : null;
}

/** @param {any} answer @returns {Answer} */
const answerOf = ({ geometry, alternatives, reason, pending }) => ({
  shapes: geometry ? [geometry, ...alternatives] : [],
  index: 0,
  reason,
  pending,
});

/** @template {Answer} T @param {T} answer @returns {T} */
const stepped = (answer) => ({ ...answer, index: (answer.index + 1) % answer.shapes.length });

/** The preview, or else the outline that was just made. */
function steppable() {
  const made = latest.value;
  if (preview.value?.shapes.length) return preview.value;
  return made && store.annotations.value.has(made.id) ? made : null;
}

/** @type {import("../ui/action.js").Action} */
export const nextAlternative = {
  label: "Another outline for this click",
  icon: "RefreshCw",
  keys: ["A"],
  enabled: () => (steppable()?.shapes.length ?? 0) > 1,
  run() {
    const [shown, made] = [preview.peek(), latest.peek()];
    if (shown?.shapes.length) preview.value = stepped(shown);
    else if (made) {
      const { id, shapes, index } = stepped(made);
      latest.value = { ...made, index };
      store.submit({
        label: "Another outline",
        updated: [{ id, geometry: shapes[index], origin: originOf(id) }],
      });
    }
  },
};

/** Show what a click would give, wherever the cursor is. @param {AbortSignal} signal */
function followCursor(signal) {
  const previewed = () => preview.value?.shapes.slice(preview.value.index, preview.value.index + 1) ?? [];
  addLiveOverlay(
    lineStyle(COLORS.selected, { width: 2, fill: 0.25 }),
    () => previewed().map(toFeature),
    signal,
  );
  const path = imagePath(store.image.peek(), "pick");
  /** The preview that is on its way. @type {{point: Point, answer: Promise<Preview | null>} | null} */
  let asking = null;

  /** @param {Point} point @returns {Promise<Preview>} */
  const find = async (point) => ({
    point,
    ...answerOf(await api.get(path, { x: point[0], y: point[1], zoom: zoom.peek(), inner: isInner() })),
  });

  /** Null if an edit came between, or for trouble, which a click would report. @param {Point} point */
  async function findIfCurrent(point) {
    const revision = store.revision.peek();
    const found = await find(point).catch(() => null);
    return revision === store.revision.peek() && !store.unsaved.peek().length ? found : null;
  }

  /** One request at a time, always for where the cursor is now. A chosen alternative stays while it is in it. */
  async function follow(times = 0) {
    const [point, shown] = [cursor.peek(), preview.peek()];
    if (signal.aborted) return;
    if (!point || stroking.peek() || outlineAt(point)) preview.value = null;
    else if (shown?.index && contains(shown.shapes[shown.index], point)) preview.value = { ...shown, point };
    else if (!asking) {
      asking = { point, answer: findIfCurrent(point) };
      const found = await asking.answer;
      asking = null;
      if (signal.aborted) return;
      if (preview.peek()?.index === shown?.index) preview.value = found;
      if (cursor.peek() !== point) follow();
      else if ((found?.pending ?? true) && times < PENDING.times)
        setTimeout(() => cursor.peek() === point && follow(times + 1), PENDING.ms);
    }
  }

  const stop = cursor.subscribe(() => queueMicrotask(follow));
  signal.addEventListener("abort", () => {
    stop();
    preview.value = latest.value = null;
  });

  /** What the user saw at a point, or would have seen. @param {Point} point */
  return async (point) => {
    const isHere = (/** @type {{point: Point} | null} */ other) =>
      other && near(other.point, point, SAME_SPOT);
    const seen = isHere(preview.peek()) ? preview.peek() : isHere(asking) ? await asking?.answer : null;
    return seen ?? find(point);
  };
}

/** @type {import("./tool.js").Tool} */
export const pick = {
  label: "Outline with a click",
  icon: "MousePointerClick",
  slot: [1, 0],
  key: "C",
  hint: "Click an object, or drag a box round it. A shows another outline. Shift+click adds a part, Alt+click takes one away.",

  activate(signal) {
    const image = store.image.peek();
    const seenAt = followCursor(signal);
    const inTurn = createQueue();
    /** @param {object} prompt */
    const ask = async (prompt) =>
      answerOf(await api.post(imagePath(image, "pick"), { ...prompt, zoom: zoom.peek(), inner: isInner() }));

    /** @param {Answer} answer @param {Click[]} clicks */
    function outline(answer, clicks) {
      const [id, geometry] = [newId(), answer.shapes[answer.index]];
      if (!geometry) return toast(answer.reason);
      if (!signal.aborted) {
        store.select([]);
        preview.value = null;
        latest.value = { ...answer, id, clicks };
      }
      store.submit({ label: "Outline", image, created: [{ id, geometry, origin: "accepted" }] });
    }

    /** Add to the outline that is selected or was made last, or take from the one under the click. @param {Click} click */
    async function change(click) {
      const made = latest.peek();
      const selected = store.selection.peek().find((shape) => isOutline(shape) && !isProposal(shape));
      const target = click.inside
        ? (selected ?? store.annotations.peek().get(made?.id ?? ""))
        : outlineAt([click.x, click.y]);
      if (!target)
        return toast(
          click.inside
            ? "Outline or select an object first. Shift+click then adds to it."
            : "Alt+click inside an outline to take that part away.",
        );
      const { id, geometry, revision } = target;
      const clicks = [...(made?.id === id ? made.clicks : []), click].slice(-12);
      const answer = await ask({ clicks, outline: geometry, replaces: id });
      if (!answer.shapes.length) return toast(answer.reason);
      if (signal.aborted || !store.annotations.peek().has(id)) return;
      preview.value = null;
      latest.value = { ...answer, id, clicks };
      const label = click.inside ? "Add a part" : "Take a part away";
      store.submit({ label, updated: [{ id, revision, geometry: answer.shapes[0], origin: originOf(id) }] });
    }

    captureStrokes(signal, {
      color: COLORS.tracing,
      sketch(points) {
        const box = boxFrom(points);
        return box ? /** @type {Point[]} */ (boxArea(box).coordinates[0]) : points;
      },
      onStroke(points, how) {
        const box = boxFrom(points);
        return box ? inTurn(async () => outline(await ask({ box }), [])) : traceClosed(points, how);
      },
      onClick(point, { shiftKey, altKey }) {
        const click = { x: point[0], y: point[1], inside: !altKey };
        // Both clicks of a double click can be answered before the server knows of the first.
        const isFree = () => signal.aborted || !outlineAt(point);
        if (shiftKey || altKey) inTurn(() => change(click));
        else if (!isFree()) {
          const shape = outlineAt(point);
          if (shape?.id !== latest.peek()?.id) store.select(shape ? [shape] : []);
        } else {
          const seen = seenAt(point);
          inTurn(async () => {
            const answer = await seen;
            if (isFree()) outline(answer, [click]);
          });
        }
        return true;
      },
    });
  },
};
