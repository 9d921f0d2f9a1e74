"""Outline the object under a click."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy import ndimage
from shapely import Point
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.editing.map_cache import MapCache
from edgewise.errors import InputError
from edgewise.geometry.polygons import parts, tidy
from edgewise.papers.horn_berthold.polar_contours import polar_contour

_REACH = 90
_SCALES = (0.5, 1, 2.2)
_LEAST_RIM = 0.08
_SCREEN_SIZE = 60
"""With nothing else to go by, objects are taken to be about this many screen pixels across."""


def pick(
    map_cache: MapCache, point: Point, taken: Sequence[BaseGeometry], *, zoom: float = 1
) -> BaseGeometry:
    """The area inside the best closed contour round a point, at several scales, less the `taken` areas."""
    if not geometry.image_box(map_cache.image.shape).intersects(point):
        raise InputError("Click inside the image.")
    tree = shapely.STRtree(taken)
    if len(tree.query(point, "intersects")):
        raise InputError("This spot is already outlined or excluded.")
    model = map_cache.model
    size = model.size if model else _SCREEN_SIZE / zoom
    view = map_cache.view((point.x, point.y), _REACH, zoom=zoom)
    free = np.pad(view.window.rasterize(tree.geometries[tree.query(view.window.box)]) == 0, 1)
    # An object may end where the image ends or a neighbour begins, though nothing shows there.
    walls = free ^ ndimage.binary_dilation(free)
    boundary = np.maximum(np.pad(view.boundary, 1), 0.5 * walls)
    # The model missed this object, so its opinion of what is inside counts for little.
    inside = None if view.inside is None else np.pad(0.35 + 0.4 * view.inside, 1) * free
    seed = view.to_points((point.x, point.y)) + 1

    candidates = []
    for scale in _SCALES:
        radius = max(scale * size / 2 / view.window.downscale, 2)
        contour = polar_contour(boundary, seed, radius, inside=inside)
        # A click near the rim sees the object askew, so look again from nearer its middle.
        contour = polar_contour(boundary, (contour.mean(axis=0) * 2 + seed) / 3, radius, inside=inside)
        area = geometry.clean_polygon(view.to_xy(contour - 1), map_cache.image.shape)
        if area.intersects(point):
            candidates.append((_merit(boundary, contour), area))
    merit, area = max(candidates, key=lambda candidate: candidate[0], default=(0, point))
    pieces = parts(tidy(area.difference(shapely.union_all(tree.geometries[tree.query(area)]))))
    if merit < _LEAST_RIM or not pieces:
        raise InputError("No boundary shows round this spot. Trace the object instead.")
    return min(pieces, key=point.distance)


def _merit(boundary: np.ndarray, contour: np.ndarray) -> float:
    """A strong rim round a quiet interior."""
    middle = contour.mean(axis=0)
    rings = middle + np.linspace(0.2, 0.7, 8)[:, None, None] * (contour - middle)
    interior = ndimage.map_coordinates(boundary, rings.T, order=1).max(axis=1)
    return float(ndimage.map_coordinates(boundary, contour.T, order=1).mean() - 0.5 * interior.mean())
