"""Between shapes and arrays: the one place that knows both conventions.

Shapes are shapely geometries in (x, y), with the top-left pixel's corner at (0, 0). Points and arrays are
(row, col), with pixel centres on integers. So the centre of the top-left pixel is (0.5, 0.5) as a shape
and (0, 0) as a point.
"""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike, DTypeLike
from shapely import LineString, MultiPolygon, Polygon
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.errors import InputError

_EDGES_AT_ONCE = 16
_FEW_VERTICES = 1000


def to_points(line: BaseGeometry | ArrayLike) -> np.ndarray:
    """The (N, 2) points of a line, or of an (..., 2) array of x, y. A ring repeats its first point last."""
    xy = shapely.get_coordinates(line) if isinstance(line, BaseGeometry) else np.asarray(line, dtype=float)
    return xy[..., ::-1] - 0.5


def to_xy(points: ArrayLike) -> np.ndarray:
    """The (..., 2) x, y of (..., 2) points."""
    return np.asarray(points, dtype=float)[..., ::-1] + 0.5


def checked_xy(xy: ArrayLike) -> np.ndarray:
    """Vertices as (N, 2) floats, refused unless they are finite and within the limit."""
    vertices = np.asarray(xy, dtype=float).reshape(-1, 2)
    if not np.abs(vertices).max(initial=0) <= limits.MAX_COORDINATE:
        raise InputError(f"a coordinate is not a number within ±{limits.MAX_COORDINATE:,.0f} pixels")
    return vertices


def clean_polygon(drawn: BaseGeometry | ArrayLike, shape: tuple[int, int]) -> Polygon | MultiPolygon:
    """A valid area inside an image of (height, width) `shape`. It is empty if none is left.

    A stroke (a line, or (N, 2) x, y) is closed and gives everything that it encloses: all lobes and no
    holes. An area keeps its holes, and comes back unchanged if it was valid and inside the image.
    """
    xy = checked_xy(shapely.get_coordinates(drawn) if isinstance(drawn, BaseGeometry) else drawn)
    if len(xy) < 3:
        return Polygon()
    is_area = isinstance(drawn, BaseGeometry) and not isinstance(drawn, LineString)
    area = drawn if is_area else Polygon(xy)
    if len(xy) > _FEW_VERTICES:
        most = limits.MAX_CLOSE_EDGES + limits.MAX_CLOSE_EDGES_EACH * len(xy)
        _check_pairs(area, None, most, "places where a shape crosses itself or doubles back")
    if not shapely.is_valid(area):
        _check_pairs(area, "intersects", limits.MAX_CROSSINGS, "places where a shape crosses itself")
        if is_area:
            area = shapely.make_valid(area, method="structure", keep_collapsed=False)
        else:
            faces = shapely.polygonize([shapely.union_all(shapely.boundary(area))])
            area = shapely.union_all(shapely.get_parts(faces))
    if xy.min() < 0 or (xy > shape[::-1]).any():
        area = shapely.intersection(area, image_box(shape))
    return polygons_of(area)


def are_clean(areas: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Which of many areas `clean_polygon` would surely leave as they are. This is far quicker to tell."""
    bounds = shapely.bounds(areas)
    clean = (bounds[:, :2] >= 0).all(axis=1) & (bounds[:, 2:] <= shape[::-1]).all(axis=1)
    clean &= shapely.get_num_coordinates(areas) <= _FEW_VERTICES
    clean[clean] = shapely.is_valid(areas[clean])
    return clean


def _check_pairs(area: BaseGeometry, predicate: Literal["intersects"] | None, limit: int, what: str) -> None:
    """Count the pairs of edges that meet, or for None whose boxes do, but for neighbours on a ring.

    Testing and repairing a shape take time for each pair, so a tangle is refused part way through.
    """
    xy, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(area)), return_index=True)
    if len(xy) ** 2 <= 2 * limit:
        return
    is_edge = (ring[:-1] == ring[1:]) & (xy[:-1] != xy[1:]).any(axis=1)
    edges = shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1)[is_edge])
    tree, pairs = shapely.STRtree(edges), 0
    for first in range(0, len(edges), _EDGES_AT_ONCE):
        some = edges[first : first + _EDGES_AT_ONCE]
        # Each edge meets itself and its two neighbours.
        pairs += tree.query(some, predicate).shape[1] - 3 * len(some)
        limits.check(pairs / 2, limit, what)


def image_box(shape: tuple[int, int]) -> Polygon:
    """The whole of an image of (height, width) `shape`."""
    return shapely.box(0, 0, shape[1], shape[0])


def polygons_of(geometry: BaseGeometry) -> Polygon | MultiPolygon:
    """The area of a geometry, without the points and lines that set operations leave beside it."""
    if isinstance(geometry, Polygon | MultiPolygon):
        return geometry
    parts = [part for part in shapely.get_parts(shapely.get_parts(geometry)) if part.area > 0]
    return MultiPolygon(parts) if len(parts) > 1 else Polygon(*parts)


def rasterize(
    geometries: Iterable[BaseGeometry], shape: tuple[int, int], *, origin: tuple[int, int] = (0, 0)
) -> np.ndarray:
    """The areas painted into int32 labels of `shape`, each with its index + 1.

    A pixel counts if its centre is inside, and a later area wins. Lines paint nothing. `origin` is the
    (row, col) in the image of the window's first pixel.
    """
    labels = np.zeros(shape, np.int32)
    runs = (column.tolist() for column in row_runs(geometries, shape, origin=origin))
    for index, row, start, stop in zip(*runs, strict=True):
        labels[row, start:stop] = index + 1
    return labels


def row_runs(
    geometries: Iterable[BaseGeometry], shape: tuple[int, int], *, origin: tuple[int, int] = (0, 0)
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The pixels that `rasterize` paints, as sorted runs: the area's index, row, start and stop column.

    A centre exactly on an edge belongs to the area on its right or below, so neighbours never share one.
    """
    areas = np.fromiter(geometries, dtype=object)
    left, top, right, bottom = (shapely.bounds(areas) - np.tile(origin[::-1], 2)).T
    near = np.flatnonzero((right > 0) & (bottom > 0) & (left < shape[1]) & (top < shape[0]))
    parts, area_of_part = shapely.get_parts(areas[near], return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    rows, cols = to_points(xy).T

    # Where each edge crosses each row of pixel centres that it spans.
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    descends = rows[edge] < rows[edge + 1]
    upper, lower = edge + ~descends, edge + descends
    first, last = (
        np.clip(np.ceil(rows[end]) - origin[0], 0, shape[0]).astype(np.intp) for end in (upper, lower)
    )
    counts = last - first
    upper, lower = np.repeat(upper, counts), np.repeat(lower, counts)
    row = np.arange(len(upper)) + np.repeat(last - np.cumsum(counts), counts)
    slope = (cols[lower] - cols[upper]) / (rows[lower] - rows[upper])
    crossing = cols[upper] + (row + origin[0] - rows[upper]) * slope
    col = np.clip(np.ceil(crossing) - origin[1], 0, shape[1]).astype(np.intp)

    # Along a row, an area's crossings enter it and leave it in turn.
    index = near[area_of_part[part_of_ring[ring[upper]]]]
    order = np.argsort((index * shape[0] + row) * (shape[1] + 1) + col)
    enters, leaves = order[::2], order[1::2]
    filled = col[enters] < col[leaves]
    enters, leaves = enters[filled], leaves[filled]
    return index[enters], row[enters], col[enters], col[leaves]


def vectorize(
    labels: np.ndarray, *, origin: tuple[int, int] = (0, 0), smooth: bool = False
) -> dict[int, Polygon | MultiPolygon]:
    """The valid outline of each non-zero label, in rising order. `rasterize` gives its pixels back exactly.

    Outlines follow the pixels' edges, or with `smooth` run between the pixel centres without stair steps.
    `origin` is the (row, col) in the image of the window's first pixel.
    """
    if not labels.any():
        return {}
    from edgewise.geometry import contours  # scipy.sparse is slow to import

    rings = contours.trace(labels)
    points, ring = contours.smoothed(rings, labels.shape) if smooth else contours.corners(rings)
    outlines = shapely.linearrings(to_xy(points + origin).round(2), indices=ring)
    parts = shapely.polygons(outlines, indices=rings.part)
    values, owner, counts = np.unique(rings.label, return_inverse=True, return_counts=True)
    several = counts[owner] > 1
    areas = parts[np.cumsum(counts) - 1]
    if several.any():
        shapely.multipolygons(parts[several], indices=owner[several], out=areas)
    return dict(zip(values.astype(np.int64).tolist(), areas, strict=True))


def renumbered(labels: np.ndarray, kept: np.ndarray | None = None, dtype: DTypeLike = np.int32) -> np.ndarray:
    """Labels with the kept objects numbered 1..n in their order, and the others made background.

    `kept` has a boolean for each label from 1 on; if it is not given, all that have a pixel are kept.
    """
    if kept is None:
        kept = np.bincount(labels.ravel())[1:] > 0
    return np.r_[0, np.cumsum(kept) * kept].astype(dtype)[labels]
