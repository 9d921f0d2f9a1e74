import {
  CircleStyle,
  Feature,
  Fill,
  MultiLineString,
  MultiPoint,
  Stroke,
  Style,
} from "../../../vendor/ol.js";
import { useEffect } from "../../../vendor/preact.js";
import { toMap } from "../../map/coordinates.js";
import { overlaysHidden } from "../../map/layers.js";
import { addOverlay } from "../../map/map.js";
import { COLORS, lineStyle } from "../../map/styles.js";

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
  useEffect(() => {
    if (!marks || hidden) return;
    const controller = new AbortController();
    const lines = new MultiLineString(marks.lines.map((ends) => ends.map(toMap)));
    const { signal } = controller;
    addOverlay(lineStyle(COLORS.selected, { width: 1 }), signal).addFeature(new Feature(lines));
    addOverlay(dot(COLORS.doubt, "#ffffff", 3.5), signal).addFeature(
      new Feature(new MultiPoint(marks.hits.map(toMap))),
    );
    addOverlay(dot("#000000", "#ffffff", 3), signal).addFeature(
      new Feature(new MultiPoint(marks.left_out.map(toMap))),
    );
    return () => controller.abort();
  }, [marks, hidden]);
}
