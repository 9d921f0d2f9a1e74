"""Plane geometry that the corrections share. All of it is in (x, y) pixels."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon
from shapely.geometry.base import BaseGeometry

from edgewise.geometry.conversion import polygons_of

SPECK = 2.0
"""Areas under this many square pixels are rounding, not something a person meant."""


def overlap(a: BaseGeometry, b: BaseGeometry) -> float:
    """Intersection over union."""
    common = a.intersection(b).area
    return common / (a.area + b.area - common) if common else 0.0


def middle(area: BaseGeometry) -> shapely.Point:
    """The point that lies deepest in an area."""
    return shapely.Point(shapely.maximum_inscribed_circle(area, 0.5).coords[0])


def same_objects(new: Sequence[BaseGeometry], old: Sequence[BaseGeometry]) -> list[tuple[int, int]]:
    """The index pairs of a new and an old area that outline one object.

    They share over two thirds of the smaller, which for equal sizes is an IoU above 0.5, and over two fifths
    of the larger. So neighbours that overlap are two objects, and so are a cell and a small body within it.
    """
    ours, theirs = np.fromiter(new, dtype=object), np.fromiter(old, dtype=object)
    i, j = shapely.STRtree(theirs).query(ours, "intersects")
    shared, differ = shapely.area(ours[i]), ~shapely.equals_exact(ours[i], theirs[j])
    shared[differ] = shapely.area(shapely.intersection(ours[i[differ]], theirs[j[differ]]))
    smaller, larger = np.sort([shapely.area(ours[i]), shapely.area(theirs[j])], axis=0)
    same = (shared > 2 / 3 * smaller) & (shared > 2 / 5 * larger)
    return sorted(zip(i[same].tolist(), j[same].tolist(), strict=True))


def parts(geometry: BaseGeometry) -> list[Polygon]:
    """The polygons in any geometry, largest first."""
    found = shapely.get_parts(polygons_of(geometry))
    return sorted((part for part in found if not part.is_empty), key=lambda part: -part.area)


def holes(shape: BaseGeometry) -> list[Polygon]:
    """Every hole of an area, as a polygon."""
    return [Polygon(ring) for part in parts(shape) for ring in part.interiors]


def tidy(geometry: BaseGeometry) -> BaseGeometry:
    """A Polygon or MultiPolygon, possibly empty, without the specks and pinholes that overlays leave."""
    kept = [
        Polygon(part.exterior, [ring for ring in part.interiors if Polygon(ring).area >= SPECK])
        for part in parts(geometry)
        if part.area >= SPECK
    ]
    return kept[0] if len(kept) == 1 else shapely.union_all(kept) if kept else MultiPolygon()


def weld(shapes: list[BaseGeometry], gap: float) -> BaseGeometry:
    """The union, with the gaps between the shapes filled where they are up to `gap` wide."""
    union = shapely.union_all(shapes)
    closed = union.buffer(gap / 2, quad_segs=4).buffer(-gap / 2, quad_segs=4)
    fills = [
        fill.buffer(0.01, quad_segs=1)  # an overlap, so that rounding leaves no crack
        for fill in parts(closed.difference(union))
        if shapely.dwithin(fill, shapes, 0.01).sum() > 1
    ]
    return tidy(shapely.union_all([union, *fills]))
