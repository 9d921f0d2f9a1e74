"""Label Studio's JSON and JSON-MIN exports. Coordinates are per cent of the image's sides."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import numpy as np
import shapely
from pydantic import Field
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.formats import file_names
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.json_files import Items, Record
from edgewise.formats.annotations.source_file import Source
from edgewise.geometry import checked_xy
from edgewise.image import Image

_BRUSH = "Left out the brush masks: export those from Label Studio as PNG, and import them."
_SEVERAL = "The image was annotated more than once: took the ground truth, or else the last annotation."


class _Result(Record):
    id: str | None = None
    original_width: int | None = None
    original_height: int | None = None
    value: dict[str, Any] = Field(default_factory=dict)


class _Annotation(Record):
    result: Items[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(Record):
    data: dict[str, Any]
    annotations: Items[_Annotation] = Field(default_factory=list)


class _Region(Record):
    original_width: int | None = None
    original_height: int | None = None
    points: Items[tuple[float, float]] | None = None
    x: float | None = None
    y: float = 0
    width: float = 0
    height: float | None = None
    radiusX: float | None = None
    radiusY: float = 0
    rotation: float = 0


def _items(source: Source) -> list[Any]:
    return source.document if isinstance(source.document, list) else [source.document]


def _recognises(source: Source) -> bool:
    first = next(iter(_items(source)), None)
    return isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or "annotation_id" in first)


def _tasks(source: Source) -> tuple[file_names.Names, list[list[_Annotation]]]:
    """The names of the images, and the annotations of each."""
    by_image: dict[str, list[_Annotation]] = {}
    for number, item in enumerate(_items(source), 1):
        is_minimal = isinstance(item, dict) and "data" not in item
        task = _Task.check(_expanded(item) if is_minimal else item, f"task {number}")
        texts = [each for each in (task.data.get("image"), *task.data.values()) if isinstance(each, str)]
        address = next((text for text in texts if "." in text), "")
        # A file on the server's disk is /data/local-files/?d=PATH. Other queries only grant access.
        name = unquote(address.partition("?d=")[2] or address.partition("?")[0])
        by_image.setdefault(name, []).extend(each for each in task.annotations if not each.was_cancelled)
    return file_names.Names(by_image), list(by_image.values())


def _expanded(item: dict[str, Any]) -> dict[str, Any]:
    """A task of JSON-MIN as a full one. It has a list of regions under each tool's name."""
    regions = (each for value in item.values() if isinstance(value, list) for each in value)
    return {
        "data": item,
        "annotations": [{"result": [{"value": each} for each in regions if isinstance(each, dict)]}],
    }


def _read(source: Source, image: Image) -> vertices.Shapes:
    names, by_image = source.parsed(_tasks)
    annotations = sorted(by_image[names.only(image.name)], key=lambda each: each.ground_truth)
    if len(annotations) > 1:
        yield _SEVERAL
    for number, fields in enumerate(_regions(annotations[-1].result if annotations else []), 1):
        region = _Region.check(fields, f"region {number}")
        vertices.check_made_for(region.original_width, region.original_height, image)
        labels = (
            value for key, value in fields.items() if key.endswith("labels") and isinstance(value, list)
        )
        if (geometry := _geometry(region, image)) is not None:
            yield vertices.classified(geometry, next((str(each[0]) for each in labels if each), None))
        elif "rle" in fields:
            yield _BRUSH
        elif region.original_width:
            yield "point" if region.x is not None else "unknown shape"


def _regions(results: list[_Result]) -> Iterator[dict[str, Any]]:
    """The fields of each region. Its shape and its label may be two results with one id."""
    limits.check(len(results), limits.MAX_OBJECTS, "shapes")
    regions: dict[object, dict[str, Any]] = {}
    for number, result in enumerate(results):
        size = result.model_dump(include={"original_width", "original_height"}, exclude_none=True)
        regions.setdefault(result.id or number, {}).update(size | result.value)
    yield from regions.values()


def _geometry(region: _Region, image: Image) -> BaseGeometry | None:
    scale = np.array([image.width, image.height]) / 100
    if region.points is not None:
        return vertices.area([[checked_xy(region.points) * scale]])
    if region.x is None:
        return None
    origin = checked_xy([region.x, region.y])[0] * scale
    if region.radiusX is not None:
        upright = vertices.ellipse(origin, scale * (region.radiusX, region.radiusY))
    elif region.height is not None:
        upright = shapely.box(*origin, *origin + scale * checked_xy([region.width, region.height])[0])
    else:
        return None
    return affinity.rotate(upright, region.rotation, origin=tuple(origin))


FORMAT = Format(
    "label_studio",
    "Label Studio",
    _recognises,
    _read,
    endings=(),
    images_in=lambda source: source.parsed(_tasks)[0],
    holds_many=True,
)
