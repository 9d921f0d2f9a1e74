import { Fill, Style, VectorSource } from "../../vendor/ol.js";
import { computed, effect } from "../../vendor/preact.js";
import { covers, distance, polygon } from "../geometry.js";
import { store } from "../store.js";
import { CanvasLayer } from "./canvas-layer.js";
import { flipBox, toFeature, toMap, toMapGeometry } from "./coordinates.js";
import { deferWhileDrawing } from "./defer-while-drawing.js";
import { bindLayer, filled, layers } from "./layers.js";
import { map, zoom } from "./map.js";
import { objectColor } from "./object-colors.js";
import { COLORS, faded, hairStyle, lineStyle } from "./styles.js";

/** @import { Feature } from "../../vendor/ol.js" */
/** @import { Geometry, Point, Shape } from "../types.js" */

/** Past this many shapes in view they are drawn as hairlines. */
const CROWD = 600;
/** How near a click has to come to a line, in screen pixels. */
const REACH = 6;
const FILL = 0.28;

/** The proposals on the map, which lag behind those in the store during a stroke. */
export const drawnProposals = deferWhileDrawing(store.proposals);

const sources = {
  outlines: new VectorSource(),
  tracings: new VectorSource(),
  proposals: new VectorSource(),
  regions: new VectorSource(),
};

/** @param {import("ol/Feature.js").FeatureLike} feature @returns {Shape} */
const shapeOf = (feature) => feature.get("shape");

/** @param {Shape} shape */
const isRegion = ({ kind }) => kind !== "object" && kind !== "boundary";

/**
 * Returns a function that makes `source` hold the given shapes, touching only the features that differ.
 * @param {VectorSource} source @param {(shape: Shape) => Geometry | null | undefined | false} geometryOf
 */
function mirror(source, geometryOf) {
  /** @type {Map<string, Feature>} */
  let features = new Map();
  /** @param {Map<string, Shape>} shapes */
  return (shapes) => {
    const stale = features;
    const added = [];
    features = new Map();
    for (const shape of shapes.values()) {
      const geometry = geometryOf(shape);
      if (!geometry) continue;
      let feature = stale.get(shape.id);
      if (feature && shapeOf(feature) === shape) stale.delete(shape.id);
      else {
        feature = toFeature(geometry);
        feature.set("shape", shape, true);
        added.push(feature);
      }
      features.set(shape.id, feature);
    }
    if (stale.size && added.length === features.size) source.clear(true);
    else if (stale.size) source.removeFeatures([...stale.values()]);
    if (added.length) source.addFeatures(added);
  };
}

/** @param {keyof typeof layers} name @param {VectorSource} source */
function addLayer(name, source) {
  const layer = bindLayer(name, new CanvasLayer(source), source);
  map.addLayer(layer);
  return layer;
}

/** Draw the store's annotations and proposals. */
export function showShapes() {
  const mirrors = [
    mirror(sources.outlines, (shape) => !isRegion(shape) && shape.origin !== "rejected" && shape.geometry),
    mirror(sources.tracings, (shape) => shape.origin === "snapped" && shape.tracing),
    mirror(sources.regions, (shape) => isRegion(shape) && shape.kind !== "link" && shape.geometry),
  ];
  const mirrorProposals = mirror(sources.proposals, (shape) => shape.geometry);

  effect(() => {
    for (const update of mirrors) update(store.annotations.value);
  });
  effect(() => mirrorProposals(drawnProposals.value));

  const crowded = computed(() => {
    const extent = flipBox(store.view.value);
    store.annotations.value;
    drawnProposals.value;
    const inView = (/** @type {VectorSource} */ source) => source.getFeaturesInExtent(extent).length;
    return inView(sources.outlines) + inView(sources.proposals) > CROWD;
  });

  const outlines = addLayer("outlines", sources.outlines);
  const proposals = addLayer("proposals", sources.proposals);
  effect(() => {
    const fill = filled.value ? FILL : 0;
    const [thin, colorOf] = [crowded.value, objectColor.value];
    /** @param {string} usual @param {{width?: number, dash?: number[]}} [options] */
    function styler(usual, options) {
      const byColor = /** @type {Record<string, Style[]>} */ ({});
      return (/** @type {Feature} */ feature) => {
        const color = colorOf(shapeOf(feature)) ?? usual;
        byColor[color] ??= thin ? [hairStyle(color, fill)] : lineStyle(color, { ...options, fill });
        return byColor[color];
      };
    }
    const [outline, notYetSnapped] = [styler(COLORS.outline), lineStyle(COLORS.tracing, { width: 2 })];
    outlines.setStyle((feature) => (shapeOf(feature).origin === "traced" ? notYetSnapped : outline(feature)));
    // Where each object has a colour of its own, only the dashes tell a proposal from an outline.
    const [plain, dashed] = [undefined, [5, 4]].map((dash) => styler(COLORS.proposal, { width: 1.4, dash }));
    proposals.setStyle((feature) => (colorOf(shapeOf(feature)) ? dashed : plain)(feature));
  });

  addLayer("tracings", sources.tracings).setStyle([hairStyle(COLORS.tracing)]);

  /** @type {Record<string, Style[]>} */
  const regionStyles = {
    background: lineStyle(COLORS.background, { width: 4, fill: 0.2 }),
    complete: lineStyle(COLORS.complete, { width: 2, dash: [12, 6] }),
    check: lineStyle(COLORS.complete, { width: 1 }),
    excluded: [
      new Style({ fill: new Fill({ color: "#16181dad" }) }),
      ...lineStyle(COLORS.excluded, { dash: [2, 5] }),
    ],
  };
  addLayer("regions", sources.regions).setStyle((feature) => regionStyles[shapeOf(feature).kind]);

  const shades = Array.from(
    { length: 11 },
    (_, step) => new Style({ fill: new Fill({ color: faded(COLORS.doubt, step / 10) }) }),
  );
  addLayer("doubt", sources.proposals).setStyle((feature) => [
    shades[Math.round(10 * (shapeOf(feature).doubt ?? 0))],
  ]);
}

/** @param {number[]} extent */
function visibleFeatures(extent) {
  const names = /** @type {const} */ (["outlines", "proposals", "regions"]);
  return names
    .filter((name) => layers[name].shown.peek())
    .flatMap((name) => sources[name].getFeaturesInExtent(extent));
}

/**
 * The visible shape that a click at `point` means: a line near it, or else the smallest area round it.
 * A complete region or a checked frame is picked by its edge alone, as it lies under all that is in it.
 * @param {Point} point
 */
export function shapeAt(point) {
  const [x, y] = toMap(point);
  const reach = REACH / zoom.peek();
  const hits = visibleFeatures([x - reach, y - reach, x + reach, y + reach]).flatMap((feature) => {
    const shape = shapeOf(feature);
    const geometry = /** @type {ReturnType<typeof toMapGeometry>} */ (feature.getGeometry());
    if ("getArea" in geometry && shape.kind !== "complete" && shape.kind !== "check") {
      return geometry.intersectsCoordinate([x, y]) ? { shape, size: geometry.getArea() } : [];
    }
    return distance(geometry.getClosestPoint([x, y]), [x, y]) < reach ? { shape, size: 0 } : [];
  });
  return hits.sort((a, b) => a.size - b.size).at(0)?.shape;
}

/** The visible shapes whose middle lies in a lasso; of regions, only those wholly in its box. @param {Point[]} points */
export function shapesIn(points) {
  const lasso = toMapGeometry(polygon(points));
  return visibleFeatures(lasso.getExtent())
    .filter((feature) => {
      const extent = feature.getGeometry()?.getExtent() ?? [];
      const middle = [(extent[0] + extent[2]) / 2, (extent[1] + extent[3]) / 2];
      return (
        lasso.intersectsCoordinate(middle) &&
        (!isRegion(shapeOf(feature)) || covers(lasso.getExtent(), extent))
      );
    })
    .map(shapeOf);
}
