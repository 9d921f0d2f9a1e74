import { getIntersection, ImageTile, isEmpty, TileGrid, TileLayer } from "../../vendor/ol.js";
import { computed, effect } from "../../vendor/preact.js";
import { api, apiUrl, imagePath } from "../api.js";
import { neighbour } from "../route.js";
import { refresher } from "../store/refresher.js";
import { store } from "../store.js";
import { deferWhileDrawing } from "./defer-while-drawing.js";
import { bindLayer, byDirection, layers } from "./layers.js";
import { extentOf, map, projection, zoom } from "./map.js";
import { COLORS } from "./styles.js";

/** @import { Image } from "../types.js" */

const PREFETCH_DELAY_MS = 200;
/** From here on pixels are drawn as squares. */
const CRISP_ZOOM = 4;
const BOUNDARY_TILE_SCALE = 2;

/** @param {Image} image @param {number} scale How many times wider the tiles are than the image's own. */
function gridOf(image, scale = 1) {
  const resolutions = Array.from({ length: image.max_zoom + 1 }, (_, z) => 2 ** (image.max_zoom - z));
  return new TileGrid({ extent: extentOf(image), resolutions, tileSize: scale * image.tile_size });
}

/**
 * The URL of one tile of an image, or the template for all.
 * @param {Image} image @param {(number | string)[]} [tile] Its z, x and y; a template for OpenLayers if not given.
 */
export const tileUrl = (image, tile = ["{z}", "{x}", "{y}"]) =>
  apiUrl(imagePath(image, `tiles/${tile.join("/")}`), { v: image.view_key });

/** The URL of an image's thumbnail. @param {Image} image */
export const thumbnailUrl = (image) => apiUrl(imagePath(image, "thumbnail"), { v: image.view_key });

/**
 * Keep a layer on the tiles at `url`. Within one image, old tiles stay up until the new ones are there.
 * @param {TileLayer} layer @param {import("@preact/signals").ReadonlySignal<string | null>} url @param {number} [scale]
 */
function follow(layer, url, scale) {
  let shownKey = "";
  effect(() => {
    const image = store.image.peek();
    const source = layer.getSource();
    if (!url.value || !store.stackViewKey.value || !image) return layer.setSource(null);
    if (source instanceof ImageTile && shownKey === store.stackViewKey.value) return source.setUrl(url.value);
    shownKey = store.stackViewKey.value;
    const tileGrid = gridOf(image, scale);
    // Of two levels take the finer, so that the picture is never softer than the screen.
    layer.setSource(new ImageTile({ url: url.value, tileGrid, projection, transition: 0, zDirection: -1 }));
  });
  // A renderer never asks again for a tile that failed while the server was away.
  effect(() => {
    if (!store.online.value) return;
    layer.clearRenderer();
    layer.changed();
  });
}

/**
 * Bring tiles into the browser's cache: those that an image opens with, or those of a view.
 * @param {Image} image @param {import("ol/View.js").default} [view]
 */
function prefetch(image, view) {
  const [width, height] = map.getSize() ?? [1, 1];
  const grid = gridOf(image);
  const resolution = view?.getResolution() ?? Math.max(image.width / width, image.height / height);
  const extent = getIntersection(extentOf(image), view?.calculateExtent() ?? extentOf(image));
  if (isEmpty(extent)) return;
  grid.forEachTileCoord(extent, grid.getZForResolution(resolution, -1), (tile) => {
    Object.assign(document.createElement("img"), { fetchPriority: "low", src: tileUrl(image, tile) });
  });
}

/** A tile that fails gives no reason. Asking for a pixel does, and the refusal becomes a toast. */
const explainFailure = refresher(async () => {
  const image = store.image.peek();
  if (image) await api.get(imagePath(image, "value"), { x: 0, y: 0 });
});

/** Draw the image and the detected boundaries. */
export function showTiles() {
  const pixels = new TileLayer();
  const boundaries = bindLayer("boundaries", new TileLayer());
  for (const layer of [pixels, boundaries]) {
    layer.on("prerender", ({ context }) =>
      Object.assign(context ?? {}, { imageSmoothingEnabled: zoom.peek() < CRISP_ZOOM }),
    );
    map.addLayer(layer);
  }

  pixels.on("change:source", () => pixels.getSource()?.on("tileloaderror", explainFailure.refresh));
  follow(
    pixels,
    computed(() => store.image.value && tileUrl(store.image.value)),
  );
  const shownModel = deferWhileDrawing(store.proposedBy);
  follow(
    boundaries,
    computed(() => {
      const image = store.image.value;
      const model = store.proposedBy.value && shownModel.value;
      if (!image || model === null || !layers.boundaries.visible.value) return null;
      const query = {
        model_id: model,
        direction: byDirection.value,
        color: COLORS.boundaries.slice(1),
        v: `${store.planeKey.value} ${Object.values(image.pixel_size ?? {})} ${store.coverage.value}`,
      };
      return apiUrl(imagePath(image, "boundaries/{z}/{x}/{y}"), query);
    }),
    BOUNDARY_TILE_SCALE,
  );

  effect(() => {
    store.view.value;
    for (const plane of store.nearPlanes.value) if (map.getSize()) prefetch(plane, map.getView());
  });

  effect(() => {
    if (!store.stackViewKey.value) return;
    const timer = setTimeout(() => {
      for (const image of [neighbour(1), neighbour(-1)]) if (image) prefetch(image);
    }, PREFETCH_DELAY_MS);
    return () => clearTimeout(timer);
  });
}
