import {
  DragPan,
  MouseWheelZoom,
  OlMap,
  PinchZoom,
  Projection,
  VectorLayer,
  VectorSource,
  View,
} from "../../vendor/ol.js";
import { effect, signal } from "../../vendor/preact.js";
import { distance } from "../geometry.js";
import { flipBox, toImage, toMapGeometry } from "./coordinates.js";

/** @import { Geometry, Image, Point } from "../types.js" */

export const projection = new Projection({ code: "image", units: "pixels" });

/** Screen pixels per image pixel. */
export const zoom = signal(1);
/** The image position under the cursor. */
export const cursor = signal(/** @type {Point | null} */ (null));
export const spaceHeld = signal(false);
export const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** Top, right, bottom, left. It clears the toolbar and the floating bars. */
const FIT_PADDING = [52, 16, 58, 62];
const MAX_ZOOM = 64;
const FLIGHT_MS = 220;

/** Whether a press belongs to the tool rather than to panning. @param {PointerEvent} event */
export const isDrawing = (event) => event.button === 0 && event.pointerType !== "touch" && !spaceHeld.peek();

export const map = new OlMap({
  controls: [],
  interactions: [
    new DragPan({
      condition: ({ originalEvent }) => !isDrawing(/** @type {PointerEvent} */ (originalEvent)),
    }),
    new PinchZoom(),
    new MouseWheelZoom({ duration: 120, timeout: 30 }),
  ],
  // Of a browser's six connections, the others stay free for saving and for the status poll.
  maxTilesLoading: 3,
});

// The browser's zoom changes both, and OpenLayers reads the ratio only once.
map.on("change:size", () => map.setPixelRatio(devicePixelRatio));

/** Takes the pointer's events. */
export const viewport = /** @type {HTMLElement} */ (map.getViewport());

/** The image point under a pointer event. @param {MouseEvent} event */
export const pointOf = (event) => toImage(map.getEventCoordinate(event));

/**
 * Give a tool the pointer and the keys, until `signal` aborts. `press` hears only of presses that draw.
 * @param {AbortSignal} signal
 * @param {Record<"press" | "move" | "release", (event: PointerEvent) => void> & {key: (event: KeyboardEvent) => void}} handlers
 */
export function captureInput(signal, { press, move, release, key }) {
  /** @param {PointerEvent} event */
  function down(event) {
    if (!isDrawing(event)) return;
    viewport.setPointerCapture(event.pointerId);
    press(event);
  }
  viewport.addEventListener("pointerdown", down, { signal });
  viewport.addEventListener("pointermove", move, { signal });
  viewport.addEventListener("pointerup", release, { signal });
  addEventListener("keydown", key, { signal, capture: true });
}

/** Whether two image points are within `radius` screen pixels. @param {Point} a @param {Point} b @param {number} radius */
export const near = (a, b, radius) => distance(a, b) * zoom.peek() < radius;

/** The map extent of a whole image. @param {Image} image */
export const extentOf = ({ width, height }) => flipBox([0, 0, width, height]);

/** Give the map a view of this image, showing all of it. @param {Image} image */
export function resetView(image) {
  const view = new View({
    projection,
    extent: extentOf(image),
    constrainOnlyCenter: true,
    smoothExtentConstraint: false,
    enableRotation: false,
    minResolution: 1 / Math.max(MAX_ZOOM, 600 / Math.max(image.width, image.height)),
    maxResolution: Math.max(image.width, image.height, 200) / 200,
  });
  view.on("change:resolution", () => {
    zoom.value = 1 / Number(view.getResolution());
  });
  map.setView(view);
  fit(image, 0);
}

/** Does again what the last `fit` did, unless the user has moved the view since. */
let keepFitted = () => {};
map.on("change:size", () => keepFitted());

/** Zoom to show the whole image. @param {Image} image */
export function fit(image, duration = FLIGHT_MS) {
  const view = map.getView();
  const place = () => String([view.getCenter(), view.getResolution()]);
  function callback(/** @type {boolean} */ arrived) {
    const fitted = arrived && place();
    keepFitted = () => {
      if (map.getSize() && view === map.getView() && place() === fitted) fit(image, 0);
    };
  }
  view.cancelAnimations();
  view.fit(extentOf(image), { size: map.getSize(), padding: FIT_PADDING, duration, callback });
}

/** Of two flights under way, OpenLayers may let the older win. @param {import("ol/View.js").AnimationOptions} flight */
function fly(flight) {
  map.getView().cancelAnimations();
  map.getView().animate(flight);
}

/** Zoom about the middle of the view. @param {number} factor */
export function zoomBy(factor) {
  fly({ resolution: 1 / (zoom.peek() * factor), duration: FLIGHT_MS / 2 });
}

/**
 * Centre a shape, and zoom only if it would be too small or too large to judge.
 * @param {Geometry} geometry @param {{least?: number, most?: number}} [shares] Of the view, for the shape.
 */
export function flyTo(geometry, { least = 0.12, most = 0.7 } = {}) {
  const [left, bottom, right, top] = toMapGeometry(geometry).getExtent();
  const side = Math.max(right - left, top - bottom, 4);
  const room = Math.min(...(map.getSize() ?? [600]));
  const share = Math.min(Math.max((side * zoom.peek()) / room, least), most);
  const center = [(left + right) / 2, (bottom + top) / 2];
  fly({ center, resolution: side / (share * room), duration: FLIGHT_MS });
}

/**
 * A layer above all others, until `signal` aborts.
 * @param {import("ol/style/Style.js").StyleLike} style @param {AbortSignal} [signal]
 * @returns {VectorSource} Takes the features to show.
 */
export function addOverlay(style, signal) {
  const source = new VectorSource({ useSpatialIndex: false });
  const layer = new VectorLayer({
    source,
    style,
    zIndex: 100,
    updateWhileAnimating: true,
    updateWhileInteracting: true,
  });
  layer.setVisible(false);
  source.on("change", () => layer.setVisible(!source.isEmpty()));
  map.addLayer(layer);
  signal?.addEventListener("abort", () => map.removeLayer(layer));
  return source;
}

/**
 * An overlay that shows whatever `featuresOf` gives, and follows the signals that it reads.
 * @param {import("ol/style/Style.js").StyleLike} style @param {() => import("ol/Feature.js").default[]} featuresOf
 * @param {AbortSignal} [signal]
 */
export function addLiveOverlay(style, featuresOf, signal) {
  const source = addOverlay(style, signal);
  const stop = effect(() => {
    const features = featuresOf();
    if (!source.isEmpty()) source.clear(); // Clearing an empty one would redraw the map at every edit.
    if (features.length) source.addFeatures(features);
  });
  signal?.addEventListener("abort", stop);
}

viewport.addEventListener("pointermove", (event) => {
  cursor.value = map.getView().isDef() ? pointOf(event) : null;
});
viewport.addEventListener("pointerleave", () => {
  cursor.value = null;
});
viewport.addEventListener("contextmenu", (event) => event.preventDefault());
