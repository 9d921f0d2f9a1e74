import {
  CircleStyle,
  Feature,
  Fill,
  MultiLineString,
  MultiPoint,
  Stroke,
  Style,
} from "../../../vendor/ol.js";
import { toMap } from "../../map/coordinates.js";
import { overlaysHidden } from "../../map/layers.js";
import { COLORS, lineStyle } from "../../map/styles.js";
import { useOverlays } from "../../ui/use-overlays.js";

/** @param {string} fill @param {string} rim @param {number} radius */
const dot = (fill, rim, radius) =>
  new Style({
    image: new CircleStyle({
      radius,
      fill: new Fill({ color: fill }),
      stroke: new Stroke({ color: rim, width: 1.5 }),
    }),
  });

/**
 * Draw the grain size test lines with their hits, and a black dot on each object that does not count.
 * @param {import("./types.js").Marks | null} [marks]
 */
export function useMarks(marks) {
  const hidden = overlaysHidden.value;
  useOverlays(
    (show) => {
      if (!marks || hidden) return;
      const lines = new MultiLineString(marks.lines.map((ends) => ends.map(toMap)));
      show(lineStyle(COLORS.selected, { width: 1 }), [new Feature(lines)]);
      show(dot(COLORS.doubt, "#ffffff", 3.5), [new Feature(new MultiPoint(marks.hits.map(toMap)))]);
      show(dot("#000000", "#ffffff", 3), [new Feature(new MultiPoint(marks.left_out.map(toMap)))]);
    },
    [marks, hidden],
  );
}
