"""Curves as (N, 2) arrays of points."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from edgewise import geometry

_EDGE_WIDTH = 1.5  # pixels


def curves_of(shape: BaseGeometry) -> Iterator[tuple[np.ndarray, bool]]:
    """A line, or each ring of an area, and whether it is closed. Rings turn so that `normals` point out."""
    for part in shapely.get_parts(shapely.orient_polygons(shape)):
        if isinstance(part, shapely.Polygon):
            yield from ((geometry.to_points(ring)[:-1], True) for ring in shapely.get_rings(part))
        elif part.length > 0:
            yield geometry.to_points(part), False


def resample(points: np.ndarray, closed: bool, spacing: float = 1) -> np.ndarray:
    """At least four evenly spaced points, at most `spacing` apart."""
    path = np.vstack([points, points[:1]]) if closed else points
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(path, axis=0).T))]
    at = np.linspace(0, along[-1], max(int(along[-1] / spacing) + 2, 4), endpoint=not closed)
    return np.column_stack([np.interp(at, along, axis) for axis in path.T])


def smooth(values: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """The values after a Gaussian blur along a curve, which is the first axis."""
    return ndimage.gaussian_filter1d(values, sigma, axis=0, mode="wrap" if closed else "nearest")


def normals(points: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """Unit normals of evenly spaced points, with the direction averaged over `sigma` points."""
    tangents = ndimage.gaussian_filter1d(points, sigma, axis=0, order=1, mode="wrap" if closed else "nearest")
    angles = np.arctan2(*tangents.T)
    return np.c_[-np.cos(angles), np.sin(angles)]


def open_ground(shape: tuple[int, int], excluded: Sequence[BaseGeometry]) -> BaseGeometry:
    """Where a boundary can be seen: clear of the image's edge and of excluded regions."""
    ground = (
        geometry.image_box(shape).difference(shapely.union_all(excluded)).buffer(-_EDGE_WIDTH, quad_segs=2)
    )
    shapely.prepare(ground)
    return ground


def lies_on(ground: BaseGeometry, points: np.ndarray) -> np.ndarray:
    """Which of the (row, col) points lie on the `open_ground`."""
    return shapely.contains_xy(ground, geometry.to_xy(points))


def diameter(area: BaseGeometry) -> float:
    """The equivalent diameter: that of the disc with the same area."""
    return float(2 * np.sqrt(area.area / np.pi))


def width(points: np.ndarray, closed: bool) -> float:
    """The diameter of what a curve encloses, or a third of an open curve's length."""
    return diameter(shapely.Polygon(points)) if closed else shapely.LineString(points).length / 3
