"""LabelMe's JSON. Shapes with the same label and group are one object."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import shapely
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.json_files import Items, Record, write_json
from edgewise.formats.annotations.own_fields import OwnFields, fields_of, restored
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.files import decoding
from edgewise.formats.images.pillow_formats import read_picture
from edgewise.geometry import checked_xy
from edgewise.image import Image, display

MAX_EMBEDDED_PIXELS = 2**25
"""With a larger picture in it, a file could be too large to import again."""

_SKIPPED = {"point": "point", "points": "point", "line": "straight line"}


class _Shape(Record):
    label: str | None = None
    points: Items[tuple[float, float]]
    shape_type: str | None = None
    group_id: str | None = None
    description: str | None = None
    mask: str | None = None
    edgewise: OwnFields | None = None


class File(Record):
    """The fields of a LabelMe file that are read."""

    shapes: list[Any]
    imagePath: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None


def read(file: File, image: Image) -> vertices.Shapes:
    """The shapes of a LabelMe file."""
    vertices.check_made_for(file.imageWidth, file.imageHeight, image)
    limits.check(len(file.shapes), limits.MAX_OBJECTS, "shapes")
    drawn = [_Shape.check(item, f"shape {number}") for number, item in enumerate(file.shapes, 1)]
    masks = vertices.outlines_of(_crop(shape) for shape in drawn if shape.shape_type == "mask")
    groups: dict[object, tuple[_Shape, list[BaseGeometry]]] = {}
    for number, shape in enumerate(drawn):
        geometry = next(masks) if shape.shape_type == "mask" else _geometry(shape)
        if geometry is None:
            yield _SKIPPED.get(shape.shape_type or "", "unknown shape")
            continue
        alone = shape.group_id is None or isinstance(geometry, LineString)
        groups.setdefault(number if alone else (shape.label, shape.group_id), (shape, []))[1].append(geometry)
    for shape, members in groups.values():
        geometry = vertices.grouped(members)
        annotation = vertices.classified(geometry, shape.label, name=shape.description or None)
        yield restored(annotation, shape.edgewise, image)


def write(
    path: Path,
    annotations: Sequence[Annotation],
    image: Image,
    channels: Sequence[display.Channel] | None = None,
) -> None:
    """Write the shapes with the picture as it is shown, so that LabelMe needs no image beside the file."""
    header: dict[str, Any] = {
        "version": "5.4.1",
        "flags": {},
        "imagePath": file_names.readable(image.name),
        "imageData": _picture(image, channels) if embeds(image) else None,
        "imageHeight": image.height,
        "imageWidth": image.width,
    }
    write_json(path, header, shapes=_shapes(annotations))


def embeds(image: Image) -> bool:
    """Whether an image is small enough to be written into its file."""
    return image.height * image.width <= MAX_EMBEDDED_PIXELS


def _picture(image: Image, channels: Sequence[display.Channel] | None) -> str:
    """The open plane as an 8-bit PNG in base64."""
    rgb = display.render(image, slice(None), slice(None), channels)
    pixels = rgb[..., 0] if (rgb == rgb[..., :1]).all() else rgb
    PIL.Image.fromarray(pixels).save(png := io.BytesIO(), "PNG", compress_level=1)
    return base64.b64encode(png.getvalue()).decode()


def _geometry(shape: _Shape) -> BaseGeometry | None:
    points = checked_xy(shape.points)
    match shape.shape_type or "polygon", len(points):
        case "rectangle", 2:
            return shapely.box(*points.min(axis=0), *points.max(axis=0))
        case "circle", 2:
            return vertices.ellipse(points[0], [np.hypot(*points[1] - points[0])] * 2)
        case "polygon" | "rectangle" | "oriented_rectangle" | "rotation" | "quadrilateral", _:
            return vertices.area([[points]])
        case "linestrip", _:
            return vertices.line(points)
    return None


def _crop(shape: _Shape) -> vertices.Crop:
    if not shape.mask or not shape.points:
        raise InputError("a mask shape has no mask, or no position")
    with decoding("mask of a shape"):
        stored = read_picture(io.BytesIO(base64.b64decode(shape.mask)), "PNG", indices=True)
    if stored.axes not in ("YX", "YXS"):
        raise InputError("the mask of a shape is not one picture")
    col, row = checked_xy(shape.points).min(axis=0).round()
    mask = stored.values[slice(None), slice(None)]
    return np.atleast_3d(mask).max(axis=2) > 0, int(row), int(col)


def _shapes(annotations: Sequence[Annotation]) -> Iterator[dict[str, Any]]:
    rings = vertices.rings_of([annotation.geometry for annotation in annotations])
    for number, (annotation, parts) in enumerate(zip(annotations, rings, strict=True), 1):
        outlines = [vertices.bridged(part) for part in parts] or [
            shapely.get_coordinates(annotation.geometry)
        ]
        label = vertices.class_of(annotation) or vertices.UNCLASSIFIED
        for outline in outlines:
            yield {
                "label": label,
                "points": outline.tolist(),
                "group_id": number if len(parts) > 1 else None,
                "description": annotation.name or "",
                "shape_type": "polygon" if parts else "linestrip",
                "flags": {},
                "edgewise": fields_of(annotation, label),
            }


def _file(source: Source) -> File:
    return File.check(source.document, "the LabelMe file")


FORMAT = Format(
    "labelme",
    "LabelMe",
    lambda source: source.has_keys("shapes"),
    lambda source, image: read(_file(source), image),
    endings=(".labelme.json", "_labelme.json"),
    images_in=lambda source: file_names.Names(filter(None, [_file(source).imagePath])),
    write=write,
    suffix=".json",
    output_endings=("labelme.json",),
    holds_lines=True,
)
