// The API's y runs down and the map's runs up. Nothing else in the page flips it.
import { Feature, LineString, MultiPoint, MultiPolygon, Polygon } from "../../vendor/ol.js";

/** @import { Box, Geometry, Point } from "../types.js" */

/** An image point as a map coordinate. @param {Point} point */
export const toMap = ([x, y]) => [x, -y];

/** A map coordinate as an image point, to a hundredth of a pixel. @param {number[]} coordinate @returns {Point} */
export const toImage = ([x, y]) => [Math.round(100 * x) / 100, Math.round(-100 * y) / 100];

/** An image box as a map extent, or the other way. @param {Box} box */
export const flipBox = ([left, top, right, bottom]) => [left, -bottom, right, -top];

/** A GeoJSON geometry as an OpenLayers one, in map coordinates. @param {Geometry} geometry */
export function toMapGeometry(geometry) {
  const made =
    geometry.type === "LineString"
      ? new LineString(geometry.coordinates)
      : geometry.type === "Polygon"
        ? new Polygon(geometry.coordinates)
        : new MultiPolygon(geometry.coordinates);
  made.scale(1, -1, [0, 0]);
  return made;
}

/** A GeoJSON geometry as a map feature. @param {Geometry} geometry */
export const toFeature = (geometry) => new Feature(toMapGeometry(geometry));

/** Image points as one map feature. @param {Point[]} points */
export const toDots = (points) => new Feature(new MultiPoint(points.map(toMap)));
