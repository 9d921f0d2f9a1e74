"""From what a client drew to an annotation that is valid and lies in the image."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.annotations import Annotation, Kind, Origin
from edgewise.errors import InputError
from edgewise.geometry import clean_polygon, image_box

from ...schemas import geometry as geojson
from ...schemas.annotations import AnnotationIn, AnnotationUpdate
from ...tables import OnPlane

_AS_DRAWN = ("traced", "as_drawn")
_LEAST_AREA = 0.5


def created(row: OnPlane, drawn: AnnotationIn) -> Annotation:
    """Return the annotation for a new stroke, fitted to its image."""
    plane = row.plane if drawn.plane is None else row.at(drawn.plane).plane
    if drawn.kind == "link":
        return _link(row, plane, drawn)
    geometry, tracing = _fitted(row, shape_of(drawn.geometry), drawn.kind, drawn.origin)
    return Annotation(
        geometry,
        **drawn.model_dump(include={"kind", "origin", "class_name", "name", "zoom", "band"}),
        plane=plane,
        tracing=_stroke(shape_of(drawn.tracing)) if drawn.tracing else tracing,
    )


def updated(row: OnPlane, old: Annotation, update: AnnotationUpdate) -> Annotation:
    """Return an annotation with an update applied."""
    if old.kind == "link":
        raise InputError("A link is not edited: add a new one between the same objects.")
    changed: dict[str, Any] = update.model_dump(include={"class_name", "name", "band"}, exclude_unset=True)
    origin = update.origin or ("edited" if update.geometry else old.origin)
    if update.geometry:
        changed["geometry"], tracing = _fitted(row, shape_of(update.geometry), old.kind, origin)
        changed["tracing"] = tracing or old.tracing
    elif update.origin in _AS_DRAWN and old.tracing:
        changed["geometry"], _ = _fitted(row, old.tracing, old.kind, origin)
    return replace(old, origin=origin, **changed)


def shape_of(geometry: geojson.Geometry) -> BaseGeometry:
    """Return a GeoJSON geometry as a Shapely one."""
    if isinstance(geometry, geojson.LineString):
        return LineString(geometry.coordinates)
    parts = [geometry.coordinates] if isinstance(geometry, geojson.Polygon) else geometry.coordinates
    if any(len(ring) < 3 for rings in parts for ring in rings):
        raise InputError("A ring needs at least three points.")
    polygons = [
        shapely.polygons(shell, [shapely.linearrings(hole) for hole in holes] or None)
        for shell, *holes in parts
    ]
    return polygons[0] if isinstance(geometry, geojson.Polygon) else shapely.multipolygons(polygons)


def _link(row: OnPlane, plane: int, drawn: AnnotationIn) -> Annotation:
    line = shape_of(drawn.geometry)
    if drawn.to_plane is None or plane < 0 or row.at(drawn.to_plane).plane == plane:
        raise InputError("A link needs two planes of a stack: give it a plane, and another as to_plane.")
    if not (isinstance(line, LineString) and image_box((row.height, row.width)).covers(line)):
        raise InputError("A link must be a line from one object of the image to another.")
    # Each end goes within its pixel, to a place of its own: a line without length would be lost in a file.
    ends = np.floor(shapely.get_coordinates(line)[[0, -1]]) + np.array([[0.25], [0.75]])
    origin: Origin = "rejected" if drawn.origin == "rejected" else "accepted"
    return Annotation(LineString(ends), "link", origin, plane=plane, to_plane=drawn.to_plane)


def _stroke(shape: BaseGeometry) -> LineString | None:
    """The one line that a shape is made of, if it has no holes or further parts."""
    line = shape if isinstance(shape, LineString) else shapely.boundary(shape)
    if not isinstance(line, LineString):
        return None
    limits.check(shapely.get_num_points(line), limits.MAX_STROKE_VERTICES, "points in one stroke")
    return line


def _fitted(
    row: OnPlane, shape: BaseGeometry, kind: Kind, origin: str
) -> tuple[BaseGeometry, LineString | None]:
    """The geometry to store, and the tracing if this is one."""
    size = (row.height, row.width)
    if kind == "boundary" or (kind == "background" and isinstance(shape, LineString)):
        line = _stroke(shape)
        if line is None or not line.length or not line.intersects(image_box(size)):
            raise InputError("A stroke must be one line that passes over the image.")
        return line, line if kind == "boundary" and origin in _AS_DRAWN else None
    tracing = _stroke(shape) if origin in _AS_DRAWN or isinstance(shape, LineString) else None
    area = clean_polygon(tracing or shape, size)
    if area.area < _LEAST_AREA:
        raise InputError("This stroke encloses nothing in the image: draw all the way round an object.")
    return area, tracing if kind == "object" and origin in _AS_DRAWN else None
