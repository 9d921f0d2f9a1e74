"""What the annotation formats share: from lists of vertices to shapes, and back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import LineString, MultiPolygon, Polygon
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation, Kind
from edgewise.errors import InputError
from edgewise.geometry import checked_xy, vectorize
from edgewise.image import Image

Shapes = Iterator[Annotation | str]
"""What a reader yields: annotations that are not yet cleaned, a noun for each thing that it skips,
and whole sentences for the user."""

Crop = tuple[np.ndarray, int, int]
"""One object as a boolean mask, with the row and column of the mask's first pixel."""

CONTAINER = "container"
"""What a reader yields for a region that holds objects and is none itself."""

UNCLASSIFIED = "object"
"""The class written where a format needs one and the object has none."""

_CLASS_OF_KIND: dict[Kind, str] = {
    "background": "Background",
    "complete": "Complete",
    "excluded": "Excluded",
    "check": "Spot check",
}
_KIND_OF_CLASS: dict[str | None, Kind] = {
    **{name: kind for kind, name in _CLASS_OF_KIND.items()},
    "background": "background",
    "_background_": "background",  # LabelMe's conventions
    "__ignore__": "excluded",
    "Ignore*": "excluded",  # QuPath's
}
RESERVED_CLASSES = frozenset(_KIND_OF_CLASS)
"""The names that stand for a kind of annotation in files, and so for no class of objects."""

_SHEET_PIXELS = 2**22


def classified(
    geometry: BaseGeometry, class_name: str | None = None, *, colour: object = None, **fields: Any
) -> Annotation:
    """An annotation whose kind follows from its class name and its geometry. `colour` is its class's."""
    class_name = unicodedata.normalize("NFC", class_name or "").strip() or None
    kind = _KIND_OF_CLASS.get(class_name)
    fields["colour"] = hex_colour(colour) if class_name and not kind else None
    if isinstance(geometry, LineString) and kind != "background":
        return Annotation(geometry, "boundary", class_name=class_name, **fields)
    return Annotation(geometry, kind or "object", class_name=None if kind else class_name, **fields)


def hex_colour(written: object) -> str | None:
    """A colour as "#rrggbb", from that, from [r, g, b] or from one packed number. None from anything else."""
    if isinstance(written, int):
        return f"#{written & 0xFFFFFF:06x}"
    if isinstance(written, list) and len(written) in (3, 4):
        is_bytes = all(isinstance(each, int) and 0 <= each <= 0xFF for each in written)
        return f"#{bytes(written[:3]).hex()}" if is_bytes else None
    return written.lower() if isinstance(written, str) and re.fullmatch("#[0-9a-fA-F]{6}", written) else None


def rgb(colour: str) -> list[int]:
    """The [r, g, b] of "#rrggbb"."""
    return list(bytes.fromhex(colour[1:]))


def class_of(annotation: Annotation) -> str | None:
    """The class name from which `classified` gets the kind back."""
    return _CLASS_OF_KIND.get(annotation.kind, annotation.class_name)


def bridged(rings: list[np.ndarray]) -> np.ndarray:
    """One ring for a polygon with holes: each hole is reached by a cut of no width, and walked backwards."""
    outer = rings[0][:-1]
    if len(rings) == 1:
        return outer
    turns = shapely.is_ccw([shapely.linearrings(ring) for ring in rings])
    places, detours = [], []
    for hole, turn in zip(rings[1:], turns[1:], strict=True):
        nearest = np.hypot(*(outer - hole[0]).T).argmin()
        detours += [hole[::-1] if turn == turns[0] else hole, outer[nearest : nearest + 1]]
        places += [nearest + 1] * (len(hole) + 1)
    return np.insert(outer, places, np.concatenate(detours), axis=0)


def line(xy: ArrayLike) -> LineString:
    """The line through (N, 2) x, y; empty if there are under two."""
    vertices = checked_xy(xy)
    return shapely.linestrings(vertices) if len(vertices) > 1 else LineString()


def area(parts: Iterable[Iterable[ArrayLike]]) -> Polygon | MultiPolygon:
    """Polygons, each an outer ring and its holes. Rings of under three vertices are left out."""
    polygons = []
    for part in parts:
        rings = [checked_xy(ring) for ring in part]
        if rings and len(rings[0]) > 2:
            polygons.append(Polygon(rings[0], [hole for hole in rings[1:] if len(hole) > 2]))
    return MultiPolygon(polygons) if len(polygons) > 1 else Polygon(*polygons)


def grouped(members: Sequence[BaseGeometry]) -> BaseGeometry:
    """The one shape of a group: its only member, or all their polygons."""
    return members[0] if len(members) == 1 else MultiPolygon(list(shapely.get_parts(members)))


def ellipse(centre: ArrayLike, radii: ArrayLike) -> Polygon:
    """A polygon with the area of an upright ellipse."""
    angles, step = np.linspace(0, 2 * np.pi, 96, endpoint=False, retstep=True)
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(step / np.sin(step))
    return Polygon(checked_xy(circle * checked_xy(radii) + checked_xy(centre)))


def rings_of(geometries: Sequence[BaseGeometry]) -> list[list[list[np.ndarray]]]:
    """For each area its parts, for each part its outer ring and holes, as closed (N, 2) x, y."""
    parts, area_of_part = shapely.get_parts(np.fromiter(geometries, dtype=object), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    vertices = np.split(shapely.get_coordinates(rings), np.cumsum(shapely.get_num_coordinates(rings)))
    by_part: list[list[np.ndarray]] = [[] for _ in parts]
    for ring, part in zip(vertices[:-1], part_of_ring.tolist(), strict=True):
        by_part[part].append(ring)
    by_area: list[list[list[np.ndarray]]] = [[] for _ in geometries]
    for its_rings, owner in zip(by_part, area_of_part.tolist(), strict=True):
        if its_rings:
            by_area[owner].append(its_rings)
    return by_area


def outlines_of(crops: Iterable[Crop]) -> Iterator[Polygon | MultiPolygon]:
    """The outline of each crop. Many are traced on one sheet, which is far quicker than one by one."""
    batch: list[Crop] = []
    height = width = 0
    for crop in crops:
        rows, cols = crop[0].shape
        if batch and (height + rows) * max(width, cols) > _SHEET_PIXELS:
            yield from _traced(batch, height, width)
            batch, height, width = [], 0, 0
        batch.append(crop)
        height, width = height + rows, max(width, cols)
    yield from _traced(batch, height, width)


def _traced(crops: list[Crop], height: int, width: int) -> Iterator[Polygon | MultiPolygon]:
    sheet = np.zeros((height, width), np.min_scalar_type(len(crops)))
    shifts, top = [], 0
    for label, (mask, row, col) in enumerate(crops, 1):
        sheet[top : top + mask.shape[0], : mask.shape[1]][mask] = label
        shifts.append(np.array([col, row - top], dtype=float))
        top += mask.shape[0]
    outlines = vectorize(sheet)
    for label, shift in enumerate(shifts, 1):
        yield shapely.transform(outlines.get(label, Polygon()), partial(np.add, shift))


def check_made_for(width: int | None, height: int | None, image: Image) -> None:
    """Refuse annotations that state another size than the image's."""
    if width and height and (height, width) != image.shape:
        raise InputError(
            f"made for {width} x {height} pixels, but {image.name} is {image.width} x {image.height}"
        )


def plane_at(image: Image, z: int, t: int) -> int | None:
    """The plane of another program's z and t, from 0. Shapes from a stack also apply to its projection."""
    if image.planes == 1:
        return None
    # One row of pages may have been taken for z here and for time there.
    plane = z + t if image.depth in (1, image.planes) and not (z and t) else t * image.depth + z
    if plane >= image.planes:
        raise InputError(f"a shape lies at z = {z}, t = {t}, but {image.name} has {image.planes} planes")
    return plane
