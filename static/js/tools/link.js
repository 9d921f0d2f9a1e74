import { effect, signal } from "../../vendor/preact.js";
import { api, imagePath } from "../api.js";
import { contains, distance, line, linesOf, nearestOn } from "../geometry.js";
import { toDots, toFeature } from "../map/coordinates.js";
import { colorOf, editsLinks } from "../map/object-colors.js";
import { drawOverlays } from "../map/overlays.js";
import { shapeAt } from "../map/shapes.js";
import { captureStrokes } from "../map/strokes.js";
import { COLORS, dotStyle, lineStyle } from "../map/styles.js";
import { store } from "../store.js";
import { toast } from "../ui/toasts.js";
import { activeTool } from "./tool.js";
import { trace } from "./trace.js";

/** @import { Feature } from "../../vendor/ol.js" */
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

/** Show the earlier objects, and a line from each to what it has become. @param {{value: Outlined[]}} earlier */
const showLinks = (earlier) =>
  drawOverlays((show) => {
    if (!earlier.value.length) return;
    const ghosts = earlier.value.map((each) => {
      const feature = toFeature(each.geometry);
      feature.setStyle(lineStyle(colorOf(each), { width: 1.5, dash: [0.5, 4] }).slice(1));
      return feature;
    });
    const [lines, linked, beginning] = /** @type {[Feature[], Point[], Point[]]} */ ([[], [], []]);
    for (const section of store.sections.value ?? []) {
      const from = predecessorOf(section, earlier.value)?.point;
      if (from) lines.push(toFeature(line([from, section.point])));
      (from ? linked : beginning).push(section.point);
    }
    show([], ghosts);
    show(lineStyle(COLORS.selected, { width: 1.5 }), lines);
    show(dotStyle(COLORS.selected, 2.5), [toDots(linked)]);
    show(dotStyle(COLORS.doubt, 4, COLORS.selected), [toDots(beginning)]);
  });

/** @type {import("./tool.js").Tool} */
export const link = {
  label: "Cut or join links",
  icon: "Link",
  slot: [1, 9],
  key: "J",
  hint: "Click an object to cut it from the plane before. Drag from it to a dotted outline to join them.",
  isOffered: () => store.hasPlanes.value && store.stack.value?.pages !== "separate",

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
    const hideLinks = showLinks(earlier);
    editsLinks.value = true;
    stopped.addEventListener("abort", () => {
      stop();
      hideLinks();
      editsLinks.value = false;
    });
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
