"""Measure every object of one image, strip by strip, before any rule or filter is applied."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.classes import ObjectClass
from edgewise.errors import InputError
from edgewise.geometry import rasterize
from edgewise.image import Array, Image, PixelSize, as_image
from edgewise.measuring.border_weights import border_weights
from edgewise.measuring.counted import counted_objects, excluded_regions
from edgewise.measuring.grains import EXCLUDED, line_positions, line_segments
from edgewise.measuring.parents import parents_of
from edgewise.measuring.properties import Columns, properties, tally
from edgewise.measuring.spot_checks import Checks, checks_of
from edgewise.runtime.progress import Progress, silent
from edgewise.units import PIXELS

ObjectOrigin = Literal["reviewed", "model", "unknown"]
"""Who stands behind an object. A label image does not say."""

NO_SCALE = PixelSize(1, 1, PIXELS)
_STRIP_PIXELS = 2_000_000
_STRIP_ROWS = 256


@dataclass(frozen=True)
class Measurement:
    """All that tables, distributions and grain sizes need of one image.

    Attributes
    ----------
    pixel_size
        1 "px" for an image with no scale. Any other of the same proportions may take its place.
    field_pixels
        How many pixels are not excluded.
    objects
        The columns of `properties.properties`, with `class`, `name`, `origin` and `uncut_weight` (see
        `border_weights`). Lengths are in pixel widths. An inner object has the class that it lies
        `inside` and the number of its `parent`, or 0; an outer one has its number of `children`.
    segments
        What the grain size test lines pass through; see `grains.line_segments`.
    folder
        The image's group, where images are grouped by folder.
    checks
        Its spot checks, if it has been given frames.
    colours
        Those of its classes, by name.
    z, t
        Its place in a stack that was measured whole, unless the pages are unrelated.
    part
        What tells it from the other planes of such a stack, such as "t 2, z 5".
    """

    name: str
    shape: tuple[int, int]
    plane: int
    pixel_size: PixelSize
    field_pixels: int
    objects: Columns
    segments: np.ndarray
    folder: str = ""
    checks: Checks | None = None
    colours: dict[str, str] = field(default_factory=dict)
    z: int | None = None
    t: int | None = None
    part: str = ""

    @property
    def title(self) -> str:
        """Its name for a reader."""
        return f"{self.name} ({self.part})" if self.part else self.name

    @property
    def count(self) -> int:
        """The number of objects."""
        return len(self.objects["object"])

    def save(self, file: Path | BinaryIO) -> None:
        """Write plain arrays. A path should end in .npz."""
        header = {**vars(self), "pixel_size": asdict(self.pixel_size), "objects": None, "segments": None}
        header["checks"] = self.checks and self.checks.model_dump(by_alias=True)
        np.savez(file, allow_pickle=False, header=json.dumps(header), segments=self.segments, **self.objects)

    @classmethod
    def load(cls, file: Path | BinaryIO) -> "Measurement":
        """The measurement that `save` wrote."""
        with np.load(file) as stored:
            objects = dict(stored)
        header = json.loads(str(objects.pop("header")))
        header.update(
            shape=tuple(header["shape"]),
            pixel_size=PixelSize(**header["pixel_size"]),
            segments=objects.pop("segments"),
            objects=objects,
            checks=Checks(**header["checks"]) if header["checks"] else None,
        )
        return cls(**header)


def measure_labels(
    image: Image | np.ndarray,
    labels: Array,
    *,
    excluded: Sequence[BaseGeometry] = (),
    origin: ObjectOrigin = "unknown",
    classes: Mapping[int, ObjectClass] | None = None,
) -> Measurement:
    """The measurement of a label image, whose objects keep their labels as their numbers.

    `labels` may be on disk: it is read a strip at a time.
    Pixels in `excluded` regions belong to no object, and an object beside one counts as cut by the border.
    `classes` has the class of each label that has one.
    """
    image = as_image(image)
    if tuple(labels.shape) != image.shape:
        found = " × ".join(map(str, labels.shape[::-1]))
        raise InputError(f"{image.name} is {image.width} × {image.height} pixels, but its labels are {found}")
    if labels.dtype.kind not in "iu":
        raise InputError(f"labels are integers with one value for each object, not {labels.dtype}")
    measured = _measure(image, lambda top, bottom: labels[top:bottom, :], excluded, silent)
    classes = classes or {}
    names = [classes[label].name if label in classes else "" for label in measured.objects["object"].tolist()]
    columns = {
        "class": np.array(names, str),
        "name": np.full(measured.count, ""),
        "origin": np.full(measured.count, origin),
        **_unnested(measured.count),
    }
    colours = {each.name: each.colour for each in classes.values() if each.colour}
    return replace(measured, objects=measured.objects | columns, colours=colours)


def measure_annotations(
    image: Image | np.ndarray, annotations: Sequence[Annotation], *, progress: Progress = silent
) -> Measurement:
    """The measurement of outlines and proposals by the pixels that they own, exactly as their label image.

    Objects are numbered from 1 in the order of `counted_objects`.
    """
    image = as_image(image)
    objects = list(counted_objects(annotations, image).values())
    outer = [item.geometry for item in objects if not item.inside]
    inner = [item.geometry for item in objects if item.inside]
    excluded = excluded_regions(annotations, image.plane)
    measured = _measure_shapes(image, "outer", outer, excluded, progress)
    table = measured.objects | _unnested(measured.count)
    if inner:
        table = _with_inner(table, _measure_shapes(image, "inner", inner, excluded, silent), inner, outer)
    found = [objects[label - 1] for label in table["object"]]
    columns = {
        "class": np.array([item.class_name or "" for item in found], str),
        "inside": np.array([item.inside or "" for item in found], str),
        "name": np.array([item.name or "" for item in found], str),
        "origin": np.array(["reviewed" if item.is_outline else "model" for item in found], str),
    }
    colours = {item.class_name: item.colour for item in found if item.class_name and item.colour}
    return replace(measured, objects=table | columns, checks=checks_of(annotations, image), colours=colours)


def _measure_shapes(
    image: Image, level: str, shapes: list[BaseGeometry], excluded: list[BaseGeometry], progress: Progress
) -> Measurement:
    """The image remembers the last of each level, as classes and thresholds change more often than shapes."""

    def paint(top: int, bottom: int) -> np.ndarray:
        return rasterize(shapes, (bottom - top, image.width), origin=(top, 0))

    drawn = shapely.to_wkb(np.fromiter(shapes + excluded, object))
    key = len(shapes), hashlib.sha256(b"".join(drawn)).digest()
    last = image.cache.get(("measurement", level), dict)
    if key not in last:
        last = image.cache.put(("measurement", level), {key: _measure(image, paint, excluded, progress)})
    return last[key]


def _unnested(count: int) -> Columns:
    return {"inside": np.full(count, ""), "parent": np.zeros(count, int), "children": np.zeros(count, int)}


def _with_inner(
    table: Columns, measured: Measurement, inner: Sequence[BaseGeometry], outer: Sequence[BaseGeometry]
) -> Columns:
    """The table of the outer objects, followed by the measured inner ones."""
    labels = measured.objects["object"]
    parents = parents_of(inner, outer)[labels - 1]
    more = measured.objects | _unnested(measured.count) | {"object": labels + len(outer), "parent": parents}
    table = table | {"children": np.bincount(parents, minlength=len(outer) + 1)[table["object"]]}
    return {name: np.concatenate([column, more[name]]) for name, column in table.items()}


def _measure(
    image: Image, read: Callable[[int, int], np.ndarray], excluded: Sequence[BaseGeometry], progress: Progress
) -> Measurement:
    height, width = image.shape
    excluded = [*excluded, *image.data_bar_regions]
    line_rows, line_cols = line_positions(height), line_positions(width)
    tallies, across, down = [], [], []
    field_pixels = 0
    above = np.zeros(width, np.int64)
    step = max(_STRIP_PIXELS // width, _STRIP_ROWS)
    for top in range(0, height, step):
        bottom = min(top + step, height)
        outside, rim = _outside(excluded, image.shape, top, bottom)
        labels = np.asarray(read(top, bottom)).astype(np.int64).clip(0)
        labels[outside] = EXCLUDED
        tallies.append(tally(labels, above, image.window(slice(top, bottom), slice(None)), rim, top))
        above = labels[-1]
        across.append(labels[line_rows[(top <= line_rows) & (line_rows < bottom)] - top])
        down.append(labels[:, line_cols])
        field_pixels += outside.size - int(np.count_nonzero(outside))
        progress(bottom / height)

    size = image.pixel_size or NO_SCALE
    objects = properties(tallies, np.array([size.y / size.x, 1]))
    boxes = np.stack([objects["box_height"], objects["box_width"]], axis=1)
    return Measurement(
        name=image.name,
        shape=image.shape,
        plane=image.plane,
        pixel_size=size,
        field_pixels=field_pixels,
        objects=objects | {"uncut_weight": border_weights(boxes, image.shape, excluded)},
        segments=line_segments(np.vstack(across), np.vstack(down).T),
    )


def _outside(
    excluded: Sequence[BaseGeometry], shape: tuple[int, int], top: int, bottom: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels of a strip are excluded, and which lie beside such a pixel or on the image's edge."""
    outside = rasterize(excluded, (bottom - top + 2, shape[1] + 2), origin=(top - 1, -1)) > 0
    outside[:, [0, -1]] = True
    outside[0] |= top == 0
    outside[-1] |= bottom == shape[0]
    beside = outside[:-2, 1:-1] | outside[2:, 1:-1] | outside[1:-1, :-2] | outside[1:-1, 2:]
    return outside[1:-1, 1:-1], beside
