import { effect, signal } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { contains, distance, line, linesOf, nearestOn } from "../geometry.js";
import { toDots, toFeature } from "../map/coordinates.js";
import { overlaysHidden } from "../map/layers.js";
import { addOverlay } from "../map/map.js";
import { colorOf, editsLinks } from "../map/object-colors.js";
import { shapeAt } from "../map/shapes.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS, dotStyle, lineStyle } from "../map/styles.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";
import { activeTool } from "./tool.js";
import { trace } from "./trace.js";

/** @import { Outlined, Section } from "../store/stack.js" */
/** @import { Point } from "../types.js" */

/** Which links are edited in a file with both axes. */
export const alongTime = signal(true);

/** @param {Section} section @param {Outlined} earlier */
const follows = ({ number, parent }, earlier) =>
  number > 0 && [number, parent || number].includes(earlier.number);

/** @param {Outlined[]} candidates @param {Point} point @returns {Outlined | undefined} */
function nearest(candidates, point) {
  const apart = (/** @type {Outlined} */ each) =>
    (contains(each.geometry, point) ? 0 : 1e3 * nearestOn(linesOf(each.geometry), point).apart) +
    distance(each.point, point);
  return candidates.reduce((best, each) => (apart(each) < apart(best) ? each : best), candidates[0]);
}

/** What a section is linked to: its own earlier self, or else its mother. @param {Section} section @param {Outlined[]} earlier */
const predecessorOf = (section, earlier) =>
  nearest(
    earlier.filter((each) => follows(section, each)),
    section.point,
  );

/** @param {Point} point */
function sectionAt(point) {
  const shape = shapeAt(point);
  return shape && store.sectionOf.peek()(shape);
}

/**
 * Cut an object from what it was before, or join it to the earlier object at `to`.
 * @param {Outlined[]} earlier @param {Point} from @param {Point} [to]
 */
function edit(earlier, from, to) {
  if (!store.sections.peek()) return toast("Link all planes first, in the bar above the image.");
  if (!earlier.length) return toast("There is no object before this plane to link to.");
  const section = sectionAt(from);
  if (!section) return toast("Start on an object of this plane.");
  const linked = to ? undefined : predecessorOf(section, earlier);
  const other = linked ?? /** @type {Outlined} */ (nearest(earlier, to ?? from));
  if (!linked && !to && !contains(other.geometry, from))
    return toast("This object begins here. To join it, drag from it to a dotted outline.");
  store.setLink(section.point, other, !linked);
}

/** Show the earlier objects, and a line from each to what it has become. @param {() => Outlined[]} earlier @param {AbortSignal} signal */
function showLinks(earlier, signal) {
  const ghosts = addOverlay([], signal);
  const lines = addOverlay(lineStyle(COLORS.selected, { width: 1.5 }), signal);
  const linked = addOverlay(dotStyle(COLORS.selected, 2.5), signal);
  const beginning = addOverlay(dotStyle(COLORS.doubt, 4, COLORS.selected), signal);
  const stop = effect(() => {
    for (const source of [ghosts, lines, linked, beginning]) source.clear();
    const before = earlier();
    if (overlaysHidden.value || !before.length) return;
    ghosts.addFeatures(
      before.map((each) => {
        const feature = toFeature(each.geometry);
        feature.setStyle(lineStyle(colorOf(each), { width: 1.5, dash: [0.5, 4] }).slice(1));
        return feature;
      }),
    );
    const pairs = (store.sections.value ?? []).map((each) => [
      each.point,
      predecessorOf(each, before)?.point,
    ]);
    const points = (/** @type {boolean} */ wanted) =>
      toDots(pairs.flatMap(([point, from]) => (point && Boolean(from) === wanted ? [point] : [])));
    lines.addFeatures(pairs.flatMap(([to, from]) => (to && from ? toFeature(line([from, to])) : [])));
    linked.addFeature(points(true));
    beginning.addFeature(points(false));
  });
  signal.addEventListener("abort", stop);
}

/** @type {import("./tool.js").Tool} */
export const link = {
  label: "Cut or join links",
  icon: "Link",
  slot: [1, 9],
  key: "J",
  hint: "Click an object to cut it from the plane before. Drag from it to a dotted outline to join them.",
  isOffered: () => (store.image.value?.planes ?? 1) > 1 && store.stack.value?.pages !== "separate",

  activate(stopped) {
    if (!link.isOffered?.()) {
      activeTool.value = trace;
      return;
    }
    const earlier = signal(/** @type {Outlined[]} */ ([]));
    const stop = effect(() => {
      const [image, query] = [store.image.peek(), { time: alongTime.value }];
      if (!store.linkingKey.value || !image || image.plane < 0) return;
      let isWanted = true;
      api.get(imagePath(image, "sections/earlier"), query).then((answer) => {
        if (isWanted) earlier.value = answer.sections;
      });
      return () => (isWanted = false);
    });
    stopped.addEventListener("abort", stop);
    editsLinks.value = true;
    stopped.addEventListener("abort", () => (editsLinks.value = false));
    showLinks(() => earlier.value, stopped);
    captureStrokes(stopped, {
      color: COLORS.selected,
      onClick(point) {
        edit(earlier.peek(), point);
        return true;
      },
      onStroke: (points) => edit(earlier.peek(), points[0], points.at(-1)),
    });
  },
};
