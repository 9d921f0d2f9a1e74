import { effect } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { contains } from "../geometry.js";
import { toFeature } from "../map/coordinates.js";
import { addOverlay, cursor, near, zoom } from "../map/map.js";
import { captureStrokes, stroking } from "../map/strokes.js";
import { COLORS, lineStyle } from "../map/styles.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";
import { traceClosed } from "./trace.js";

/** @import { Geometry, Point } from "../types.js" */
/** @typedef {{point: Point, geometry: Geometry | null, reason: string}} Found */

/** A click within this many screen pixels of where the preview was asked for takes the preview. */
const SAME_SPOT = 4;

/** Both clicks of a double click can be answered before the server knows of the first. @param {Point} point */
const isOutlined = (point) =>
  [...store.annotations.peek().values()].some(
    ({ kind, origin, geometry }) => kind === "object" && origin !== "rejected" && contains(geometry, point),
  );

/** @type {import("./tool.js").Tool} */
export const pick = {
  label: "Outline with a click",
  icon: "MousePointerClick",
  slot: [1, 0],
  key: "C",
  hint: "Point inside an object, and click when the outline looks right. If it does not, trace round it.",

  activate(signal) {
    const preview = addOverlay(lineStyle(COLORS.selected, { width: 2, dash: [2, 4], fill: 0.18 }), signal);
    const path = imagePath(store.image.peek(), "pick");
    /** @type {Found | null} */
    let shown = null;
    /** The preview that is on its way. @type {{point: Point, answer: Promise<Found | null>} | null} */
    let asking = null;

    /** @param {Point} point @returns {Promise<Found>} */
    const find = async (point) => ({
      point,
      ...(await api.get(path, { x: point[0], y: point[1], zoom: zoom.peek() })),
    });

    /** Null if an edit came between, or for trouble, which a click would report. @param {Point} point */
    async function findIfCurrent(point) {
      const revision = store.revision.peek();
      const found = await find(point).catch(() => null);
      return revision === store.revision.peek() && !store.unsaved.peek().length ? found : null;
    }

    /** @param {Found | null} found */
    function show(found) {
      shown = found;
      preview.clear();
      if (found?.geometry) preview.addFeature(toFeature(found.geometry));
    }

    /** One request at a time, always for where the cursor is now. */
    async function follow() {
      const point = cursor.peek();
      if (!point || stroking.peek()) return show(null);
      if (asking || signal.aborted) return;
      asking = { point, answer: findIfCurrent(point) };
      show(await asking.answer);
      asking = null;
      if (cursor.peek() !== point) follow();
    }

    /** @param {Point} point */
    async function take(point) {
      const image = store.image.peek();
      const isHere = (/** @type {{point: Point} | null} */ other) =>
        other && near(other.point, point, SAME_SPOT);
      const seen = isHere(shown) ? shown : isHere(asking) ? await asking?.answer : null;
      show(null);
      const { geometry, reason } = seen ?? (await find(point));
      if (!geometry) return toast(reason);
      if (!signal.aborted && isOutlined(point)) return;
      if (!signal.aborted) store.select([]);
      store.submit({ label: "Outline", image, created: [{ geometry, origin: "accepted" }] });
    }

    const stop = effect(() => {
      cursor.value;
      follow();
    });
    signal.addEventListener("abort", stop);
    captureStrokes(signal, {
      color: COLORS.tracing,
      onStroke: traceClosed,
      onClick(point) {
        take(point);
        return true;
      },
    });
  },
};
