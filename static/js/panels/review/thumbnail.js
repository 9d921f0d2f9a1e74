import { html } from "../../../vendor/preact.js";
import { apiUrl } from "../../api.js";
import { boxOf, linesOf } from "../../geometry.js";
import { store } from "../../store.js";

/** @import { Geometry, Image } from "../../types.js" */

const THUMBNAIL_PIXELS = 96;

/** A shape on its piece of the image. @param {{geometry: Geometry, color: string}} props */
export function Thumbnail({ geometry, color }) {
  const {
    id,
    width,
    height,
    tile_size: tileSize,
    max_zoom: maxZoom,
    view_key: v,
  } = /** @type {Image} */ (store.image.value);
  const rings = linesOf(geometry);
  const box = boxOf(rings.flat());
  const side = 1.4 * Math.max(box[2] - box[0], box[3] - box[1], 12);
  const [left, top] = [0, 1].map((axis) => (box[axis] + box[axis + 2] - side) / 2);
  const level = Math.min(Math.max(Math.floor(Math.log2(side / THUMBNAIL_PIXELS)), 0), maxZoom);
  const span = tileSize * 2 ** level;
  /** @param {number} start @param {number} limit */
  const tilesOver = (start, limit) => [
    ...new Set([start, start + side].map((at) => Math.floor(Math.min(Math.max(at, 0), limit - 1) / span))),
  ];
  const tiles = tilesOver(left, width).flatMap((x) =>
    tilesOver(top, height).map(
      (y) => html`<image href=${apiUrl(`/images/${id}/tiles/${maxZoom - level}/${x}/${y}`, { v })}
        x=${x * span} y=${y * span} width=${span} height=${span} />`,
    ),
  );
  return html`<svg class="thumbnail crop" aria-hidden="true" viewBox="${left} ${top} ${side} ${side}">
    ${tiles}<path d=${rings.map((ring) => `M${ring.join("L")}Z`).join("")} stroke=${color} />
  </svg>`;
}
