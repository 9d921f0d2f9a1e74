"""The JSON of the VGG Image Annotator, versions 1 and 2: an export of annotations, or a whole project."""

from typing import Any

import numpy as np
import shapely
from pydantic import Field
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.json_files import Items, Record
from edgewise.formats.annotations.source_file import Source
from edgewise.geometry import checked_xy
from edgewise.image import Image

_CLASS_ATTRIBUTES = ("class", "label", "type", "category", "name")


class _Shape(Record):
    name: str
    all_points_x: Items[float] = Field(default_factory=list)
    all_points_y: Items[float] = Field(default_factory=list)
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    cx: float = 0
    cy: float = 0
    r: float = 0
    rx: float = 0
    ry: float = 0
    theta: float = 0


class _Region(Record):
    shape_attributes: _Shape
    region_attributes: dict[str, Any] = Field(default_factory=dict)


class _Entry(Record):
    filename: str
    regions: list[Any] | dict[str, Any]


def _items(source: Source) -> list[Any]:
    document = source.document
    listed = document.get("_via_img_metadata", document) if isinstance(document, dict) else document
    return list(listed.values()) if isinstance(listed, dict) else listed if isinstance(listed, list) else []


def _recognises(source: Source) -> bool:
    first = next(iter(_items(source)), None)
    return isinstance(first, dict) and {"filename", "regions"} <= first.keys()


def _entries(source: Source) -> tuple[file_names.Names, list[_Entry]]:
    entries = [_Entry.check(item, f"image {number}") for number, item in enumerate(_items(source), 1)]
    return file_names.Names(entry.filename for entry in entries), entries


def _read(source: Source, image: Image) -> vertices.Shapes:
    names, entries = source.parsed(_entries)
    listed = entries[names.only(image.name)].regions
    limits.check(len(listed), limits.MAX_OBJECTS, "shapes")
    for number, item in enumerate(listed.values() if isinstance(listed, dict) else listed, 1):
        region = _Region.check(item, f"region {number}")
        if (geometry := _geometry(region.shape_attributes)) is not None:
            yield vertices.classified(geometry, _class_name(region.region_attributes))
        else:
            yield "point" if region.shape_attributes.name == "point" else "unknown shape"


def _geometry(shape: _Shape) -> BaseGeometry | None:
    match name := shape.name.strip().lower():
        case "polygon" | "polyline":
            if len(shape.all_points_x) != len(shape.all_points_y):
                raise InputError("a polygon has not as many x as y coordinates")
            xy = np.column_stack([shape.all_points_x, shape.all_points_y])
            is_closed = name == "polygon" or np.array_equal(xy[:1], xy[-1:])
            return vertices.area([[xy]]) if is_closed else vertices.line(xy)
        case "rect":
            return shapely.box(
                *checked_xy([shape.x, shape.y, shape.x + shape.width, shape.y + shape.height]).flat
            )
        case "circle" | "ellipse":
            upright = vertices.ellipse((shape.cx, shape.cy), (shape.r or shape.rx, shape.r or shape.ry))
            return affinity.rotate(upright, shape.theta, use_radians=True)
    return None


def _class_name(attributes: dict[str, Any]) -> str | None:
    """The attribute that is named as a class is, or else the first. Checkboxes give the first tick."""
    by_name = {name.casefold(): value for name, value in attributes.items()}
    value = next((by_name[name] for name in (*_CLASS_ATTRIBUTES, *by_name) if name in by_name), None)
    if isinstance(value, dict):
        return next((option for option, ticked in value.items() if ticked), None)
    return None if value is None else str(value)


FORMAT = Format(
    "via",
    "VIA",
    _recognises,
    _read,
    endings=(),
    images_in=lambda source: source.parsed(_entries)[0],
    holds_many=True,
)
