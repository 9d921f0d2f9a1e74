// OpenLayers draws every layer again when one shape changes. This layer keeps a canvas of its own, and
// paints over only the part that an edit touched.
import {
  buffer,
  containsExtent,
  createEmpty,
  extend,
  getIntersection,
  isEmpty,
  Layer,
} from "../../vendor/ol.js";

/** @import { Feature, LineString, MultiPolygon, Polygon, Style, VectorSource } from "../../vendor/ol.js" */
/** @typedef {(feature: Feature) => Style[]} Styler A feature's styles, from the bottom up. */
/** @typedef {{extent: number[], resolution: number, pixelRatio: number}} Picture What the canvas covers. */

/** How far the picture reaches past each side of the view, as a share of the view's shorter side. */
const MARGIN = 0.2;
/** How far a line's paint may lie from its geometry, in screen pixels. */
const BLEED = 4;
/** A vertex is left out if it is nearer than this to the last one drawn, in canvas pixels. */
const DETAIL = 1.5;

/** Shows the features of a vector source. */
export class CanvasLayer extends Layer {
  #canvas = Object.assign(document.createElement("canvas"), { className: "canvas-layer" });
  #context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  /** @type {Picture | null} */
  #picture = null;
  #stale = createEmpty();
  /** @type {Styler} */
  #stylesOf = () => [];

  /** @param {VectorSource} features */
  constructor(features) {
    super({});
    this.features = features;
    features.on(["addfeature", "removefeature"], (event) => {
      const { feature } = /** @type {import("ol/source/Vector.js").VectorSourceEvent} */ (event);
      this.#outdate(feature?.getGeometry()?.getExtent());
    });
    features.on("clear", () => this.#outdate(this.#picture?.extent));
    this.on("change:visible", () => {
      this.#picture = null;
    });
  }

  /** @param {Style[] | Styler} styles */
  setStyle(styles) {
    this.#stylesOf = Array.isArray(styles) ? () => styles : styles;
    this.#outdate(this.#picture?.extent);
  }

  /** While the view moves, the picture only moves with it. @override @param {import("ol/Map.js").FrameState} frame */
  render({ extent, viewState: { resolution }, pixelRatio, viewHints }) {
    const view = /** @type {number[]} */ (extent);
    const fits = (/** @type {Picture} */ old) =>
      old.resolution === resolution && old.pixelRatio === pixelRatio && containsExtent(old.extent, view);
    if (!this.#picture || !(viewHints.some(Boolean) || fits(this.#picture))) {
      this.#picture = this.#blank(view, resolution, pixelRatio);
      this.#stale = [...this.#picture.extent];
      this.#paintStale();
    }
    const [left, , , top] = this.#picture.extent;
    const scale = this.#picture.resolution / this.#picture.pixelRatio / resolution;
    const [x, y] = [left - view[0], view[3] - top].map(
      (offset) => Math.round((offset / resolution) * pixelRatio) / pixelRatio,
    );
    this.#canvas.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.#canvas.style.opacity = String(this.getOpacity());
    return this.#canvas;
  }

  /** @param {number[] | undefined} extent */
  #outdate(extent) {
    if (!extent) return;
    if (isEmpty(this.#stale)) requestAnimationFrame(() => this.#paintStale());
    extend(this.#stale, extent);
  }

  #paintStale() {
    const picture = this.#picture;
    if (picture && !isEmpty(this.#stale))
      this.#paint(picture, buffer(this.#stale, BLEED * picture.resolution));
    this.#stale = createEmpty();
  }

  /** Its pixels coincide with the screen's. @param {number[]} view @param {number} resolution @param {number} pixelRatio */
  #blank(view, resolution, pixelRatio) {
    const canvas = this.#canvas;
    const unit = resolution / pixelRatio;
    const [width, height] = [view[2] - view[0], view[3] - view[1]].map((side) => Math.round(side / unit));
    const margin = Math.round(MARGIN * Math.min(width, height));
    Object.assign(canvas, { width: width + 2 * margin, height: height + 2 * margin });
    const [left, top] = [view[0] - margin * unit, view[3] + margin * unit];
    return {
      extent: [left, top - canvas.height * unit, left + canvas.width * unit, top],
      resolution,
      pixelRatio,
    };
  }

  /** @param {Picture} picture @param {number[]} wanted */
  #paint({ extent, resolution, pixelRatio }, wanted) {
    const context = this.#context;
    const [left, , , top] = extent;
    const scale = pixelRatio / resolution;
    const box = getIntersection(wanted, extent);
    if (isEmpty(box)) return;
    const [x, y] = [Math.floor((box[0] - left) * scale), Math.floor((top - box[3]) * scale)];
    const [width, height] = [Math.ceil((box[2] - left) * scale) - x, Math.ceil((top - box[1]) * scale) - y];
    context.save();
    context.beginPath();
    context.rect(x, y, width, height);
    context.clip();
    context.clearRect(x, y, width, height);

    const features = this.features.getFeaturesInExtent(buffer(box, BLEED * resolution));
    const styles = features.map(this.#stylesOf);
    /** @type {Style | undefined} */
    let current;
    for (let level = 0; styles.some((list) => list[level]); level++) {
      features.forEach((feature, i) => {
        const style = styles[i][level];
        if (!style) return;
        if (style !== current) takeUp(context, style, pixelRatio);
        current = style;
        tracePath(context, feature, left, top, scale);
        if (style.getFill() && feature.getGeometry()?.getType() !== "LineString") context.fill("evenodd");
        if (style.getStroke()) context.stroke();
      });
    }
    context.restore();
  }
}

/** @param {CanvasRenderingContext2D} context @param {Style} style @param {number} pixelRatio */
function takeUp(context, style, pixelRatio) {
  const stroke = style.getStroke();
  Object.assign(context, {
    fillStyle: style.getFill()?.getColor(),
    strokeStyle: stroke?.getColor(),
    lineWidth: (stroke?.getWidth() ?? 1) * pixelRatio,
    lineCap: stroke?.getLineCap() ?? "round",
    lineJoin: stroke?.getLineJoin() ?? "round",
  });
  context.setLineDash(stroke?.getLineDash()?.map((length) => length * pixelRatio) ?? []);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Feature} feature
 * @param {number} left @param {number} top @param {number} scale
 */
function tracePath(context, feature, left, top, scale) {
  const geometry = /** @type {LineString | Polygon | MultiPolygon} */ (feature.getGeometry());
  const flat = geometry.getFlatCoordinates();
  const ends =
    "getEndss" in geometry
      ? geometry.getEndss().flat()
      : "getEnds" in geometry
        ? geometry.getEnds()
        : [flat.length];
  context.beginPath();
  let start = 0;
  for (const end of ends) {
    let lastX = (flat[start] - left) * scale;
    let lastY = (top - flat[start + 1]) * scale;
    context.moveTo(lastX, lastY);
    for (let i = start + 2; i < end; i += 2) {
      const x = (flat[i] - left) * scale;
      const y = (top - flat[i + 1]) * scale;
      if (i + 2 < end && Math.abs(x - lastX) + Math.abs(y - lastY) < DETAIL) continue;
      context.lineTo(x, y);
      lastX = x;
      lastY = y;
    }
    start = end;
  }
}
