import { Fill, Style } from "../../vendor/ol.js";
import { effect } from "../../vendor/preact.js";
import { boxArea, linesOf } from "../geometry.js";
import { frame, inFrame, isAtFrame } from "../review/spot-check.js";
import { store } from "../store.js";
import { toDots, toFeature } from "./coordinates.js";
import { overlaysHidden } from "./layers.js";
import { addOverlay } from "./map.js";
import { COLORS, dotStyle, lineStyle } from "./styles.js";

/** Show the frame that is being checked: a veil round it, and a tint and a dot on each of its objects. */
export function showCheckFrame() {
  const veil = addOverlay(new Style({ fill: new Fill({ color: "#00000059" }) }));
  const objects = addOverlay(lineStyle(COLORS.complete, { width: 2, fill: 0.16 }));
  const edge = addOverlay(lineStyle(COLORS.selected, { width: 2 }));
  const dots = addOverlay(dotStyle(COLORS.complete, 3));
  effect(() => {
    for (const source of [veil, objects, edge, dots]) if (!source.isEmpty()) source.clear();
    const image = isAtFrame.value && store.image.peek();
    if (!image || !frame.value) return;
    const area = boxArea(frame.value.box);
    edge.addFeature(toFeature(area));
    if (overlaysHidden.value) return;
    const [whole] = linesOf(boxArea([0, 0, image.width, image.height]));
    veil.addFeature(toFeature({ type: "Polygon", coordinates: [whole, linesOf(area)[0].toReversed()] }));
    objects.addFeatures(inFrame.value.map(({ shape }) => toFeature(shape.geometry)));
    if (inFrame.value.length) dots.addFeature(toDots(inFrame.value.map(({ centroid }) => centroid)));
  });
}
