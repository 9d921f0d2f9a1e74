import { Feature, MultiLineString } from "../../../vendor/ol.js";
import { toDots, toMap } from "../../map/coordinates.js";
import { useOverlays } from "../../map/overlays.js";
import { COLORS, dotStyle, lineStyle } from "../../map/styles.js";

/**
 * Draw the grain size test lines with their hits, and a black dot on each object that does not count.
 * @param {import("./types.js").Marks | null} [marks]
 */
export function useMarks(marks) {
  useOverlays(
    (show) => {
      if (!marks) return;
      const lines = new MultiLineString(marks.lines.map((ends) => ends.map(toMap)));
      show(lineStyle(COLORS.selected, { width: 1 }), [new Feature(lines)]);
      show(dotStyle(COLORS.doubt, 3.5, "#ffffff"), [toDots(marks.hits)]);
      show(dotStyle("#000000", 3, "#ffffff"), [toDots(marks.left_out)]);
    },
    [marks],
  );
}
