import { api, imagePath } from "../api.js";
import { comesBack, line, polygon } from "../geometry.js";
import { toDots, toFeature } from "../map/coordinates.js";
import { addOverlay, captureInput, cursor, near, pointOf, viewport, zoom } from "../map/map.js";
import { takeBackPoint } from "../map/strokes.js";
import { COLORS, dotStyle, lineStyle } from "../map/styles.js";
import { store } from "../store.js";
import { borderCloser } from "./trace.js";
import { wireTree } from "./wire-tree.js";

/** @import { Point } from "../types.js" */
/** @typedef {ReturnType<typeof wireTree>} Tree */
/** @typedef {{point: Point, tree?: Tree, loaded: Promise<void>}} Anchor */

/** In screen pixels. */
const CLING = 8;
const CLOSING_RADIUS = 10;
const CLICK_RADIUS = 4;
const DRAG_SPACING = 32;

/** The wire through the anchors and on to `end`; straight where a tree is still to come. @param {Anchor[]} anchors @param {Point} end */
const wireThrough = (anchors, end) =>
  anchors.flatMap(({ point, tree }, i) => {
    const next = anchors[i + 1]?.point ?? end;
    return tree?.pathTo(next) ?? [point, next];
  });

/** @type {import("./tool.js").Tool} */
export const wire = {
  label: "Live wire",
  icon: "Magnet",
  slot: [1, 1],
  key: "W",
  hint: "Click or drag along a boundary. Return to the start or press Enter to close it; double-click to leave it open.",

  activate(signal) {
    const sketch = addOverlay(
      [...lineStyle(COLORS.tracing, { width: 2 }), dotStyle(COLORS.selected, 3.5)],
      signal,
    );
    const image = /** @type {import("../types.js").Image} */ (store.image.peek());
    /** @type {Anchor[]} */
    let anchors = [];
    /** The latest tree, which tells where boundaries lie even before the first click. @type {Tree | undefined} */
    let latest;
    let scouting = false;
    /** @type {Point | null} */
    let pressedAt = null;
    /** @type {Point | null} */
    let lastClick = null;

    /** @param {Point} point */
    const cling = (point) => latest?.cling(point, CLING / zoom.peek()) ?? point;
    /** @param {Point} point */
    const closes = (point) => anchors.length > 1 && near(point, anchors[0].point, CLOSING_RADIUS);

    /** @param {Point} point */
    async function load([x, y]) {
      latest = wireTree(
        await api.get(imagePath(image, "wire"), {
          x,
          y,
          zoom: zoom.peek(),
          inner: store.liesInside(store.pen.peek()),
        }),
      );
      return latest;
    }

    /** @param {Point} point */
    async function scout(point) {
      scouting = true;
      await load(point).catch(() => {}); // An anchor would report the trouble.
      scouting = false;
    }

    /** @param {Anchor[]} list */
    function setAnchors(list) {
      anchors = list;
      takeBackPoint.value = list.length ? () => keepAnchors(list.length - 1) : null;
    }

    /** @param {number} count */
    function keepAnchors(count) {
      setAnchors(anchors.slice(0, count));
      lastClick = null;
      show();
    }

    /** @param {Point} point */
    function drop(point) {
      /** @type {Anchor} */
      const anchor = {
        point,
        loaded: load(point).then((tree) => {
          anchor.tree = tree;
          show();
        }),
      };
      setAnchors([...anchors, anchor]);
    }

    function show() {
      const point = cursor.peek() ?? anchors.at(-1)?.point;
      sketch.clear();
      if (!point) return;
      const end = closes(point) ? anchors[0].point : cling(point);
      // Until the newest anchor's tree is here, the one before it leads the way.
      const ready = anchors.length > 1 && !anchors.at(-1)?.tree ? anchors.slice(0, -1) : anchors;
      if (anchors.length) sketch.addFeature(toFeature(line(wireThrough(ready, end))));
      sketch.addFeature(toDots([...anchors.map((anchor) => anchor.point), end]));
    }

    /** @param {{altKey: boolean, key?: string}} event @param {boolean} closing */
    async function finish({ altKey, key: byKey }, closing) {
      const [done, closeAtBorder] = [anchors, borderCloser()];
      setAnchors([]);
      await Promise.allSettled(done.map(({ loaded }) => loaded));
      show();
      if (done.length < 2) return;
      const open = wireThrough(done.slice(0, -1), done[done.length - 1].point);
      const cut = closing && !byKey ? null : closeAtBorder(open);
      const closed = closing || Boolean(cut) || comesBack(open);
      const geometry = closed ? polygon(cut ?? wireThrough(done, done[0].point)) : line(open);
      // The wire is on the boundary already: a narrow band only takes off its stair steps.
      const band = 2 * (done[0].tree?.step ?? 4);
      store.submit({
        label: "Live wire",
        image,
        created: [
          { geometry, kind: closed ? "object" : "boundary", origin: altKey ? "as_drawn" : "traced", band },
        ],
      });
    }

    /** @param {PointerEvent} event */
    function press(event) {
      pressedAt = pointOf(event);
      if (anchors.length) return;
      store.select([]);
      lastClick = pressedAt;
      drop(cling(pressedAt));
    }

    /** @param {PointerEvent} event */
    function move(event) {
      const point = pointOf(event);
      if (pressedAt && anchors.length && !near(point, pressedAt, DRAG_SPACING) && !closes(point)) {
        pressedAt = point;
        drop(cling(point));
      }
      const onImage = point[0] > 0 && point[1] > 0 && point[0] < image.width && point[1] < image.height;
      if (onImage && !anchors.length && !scouting && !latest?.reaches(point)) scout(point);
      show();
    }

    /** @param {PointerEvent} event */
    function release(event) {
      const point = pointOf(event);
      if (!pressedAt) return;
      pressedAt = null;
      if (!anchors.length) return;
      if (closes(point)) return finish(event, true);
      if (!lastClick || !near(point, lastClick, CLICK_RADIUS)) drop(cling(point));
      else if (anchors.length > 1) return finish(event, false);
      lastClick = point;
      show();
    }

    /** @param {KeyboardEvent} event */
    function key(event) {
      if (!anchors.length) return;
      if (event.key === "Enter") finish(event, anchors.length > 2);
      else if (event.key === "Escape") keepAnchors(0);
      else if (event.key === "Backspace") keepAnchors(anchors.length - 1);
      else return;
      event.preventDefault();
      show();
    }

    captureInput(signal, { press, move, release, key });
    viewport.addEventListener("pointerleave", show, { signal });
    signal.addEventListener("abort", () => setAnchors([]));
  },
};
