import { html } from "../../../vendor/preact.js";
import { boundsOf, linesOf, middleOf } from "../../geometry.js";
import { tileUrl } from "../../map/tiles.js";
import { store } from "../../store.js";

/** @import { Geometry, Image } from "../../types.js" */

const THUMBNAIL_PIXELS = 96;

/** A shape on its piece of the image. @param {{geometry: Geometry, color: string, plane?: number}} props */
export function Thumbnail({ geometry, color, plane }) {
  const open = /** @type {Image} */ (store.image.value);
  // The key of another plane's view is not known here, so its tiles are not kept by the browser.
  const image = plane === undefined ? open : { ...open, plane, view_key: "" };
  const [rings, box] = [linesOf(geometry), boundsOf(geometry)];
  const side = 1.4 * Math.max(box[2] - box[0], box[3] - box[1], 12);
  const [left, top] = middleOf(box).map((middle) => middle - side / 2);
  const level = Math.min(Math.max(Math.floor(Math.log2(side / THUMBNAIL_PIXELS)), 0), image.max_zoom);
  const span = image.tile_size * 2 ** level;

  /** @param {number} start @param {number} limit */
  const tilesOver = (start, limit) => [
    ...new Set([start, start + side].map((at) => Math.floor(Math.min(Math.max(at, 0), limit - 1) / span))),
  ];
  /** @param {number} pixels */
  const share = (pixels) => `${(100 * pixels) / side}%`;
  /** HTML images are laid on whole screen pixels. In an SVG, their blended edges would show as a seam. @param {number} x @param {number} y */
  function tile(x, y) {
    const src = tileUrl(image, [image.max_zoom - level, x, y]);
    const style = {
      left: share(x * span - left),
      top: share(y * span - top),
      width: share(span),
      height: share(span),
    };
    return html`<img key=${src} src=${src} alt="" style=${style} draggable=${false} />`;
  }

  return html`<div class="thumbnail crop" aria-hidden="true">
    ${tilesOver(left, image.width).flatMap((x) => tilesOver(top, image.height).map((y) => tile(x, y)))}
    <svg viewBox="${left} ${top} ${side} ${side}">
      <path d=${rings.map((ring) => `M${ring.join("L")}Z`).join("")} stroke=${color} />
    </svg>
  </div>`;
}
