"""Results as files: the one way out for the browser, the command line and Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import overlay
from edgewise.formats.annotations import imagej, labelme, masks
from edgewise.formats.annotations.registry import FORMATS
from edgewise.formats.annotations.stacks import counted_on_planes
from edgewise.formats.file_names import plane_name
from edgewise.formats.files import StrPath, replacing
from edgewise.geometry import row_runs
from edgewise.image import Array, Image, as_image, display

PICTURES = ("overlay", "boundaries")
"""What can be written besides the annotation formats, and is never read."""

SUFFIXES = {name: each.suffix for name, each in FORMATS.items() if each.suffix} | {"overlay": "_overlay.png"}
"""What annotations can be written as, each with what follows the image's stem in the name of its file."""

RESULT_SUFFIXES = SUFFIXES | {
    "png": "_labels.png",
    "inner-labels": masks.INNER_SUFFIX,
    "boundaries": "_boundaries.tif",
}
"""The same for a `Result`. "png" is labels in 16 bits. Objects that lie inside others are "inner-labels"."""


@dataclass(frozen=True)
class Result:
    """What there is to write of an image.

    Attributes
    ----------
    annotations
        Objects in label order, with the excluded regions and whatever else was drawn, on any planes.
    labels, boundaries
        A model's (H, W) arrays of the open plane. Without `labels`, they are painted from the annotations.
    channels
        How pictures show the image; None for its default.
    """

    image: Image
    annotations: Sequence[Annotation]
    labels: Array | None = None
    boundaries: Array | None = None
    channels: Sequence[display.Channel] | None = None


def write_annotations(
    path: StrPath,
    annotations: Sequence[Annotation],
    image: Image | np.ndarray,
    *,
    format: str | None = None,
    keep_ids: bool = False,
) -> list[str]:
    """Write a file, whole or not at all, and return sentences about what its format could not hold.

    Parameters
    ----------
    path : str or Path
    annotations : list of Annotation
    image : Image or ndarray
        The image that they lie on.
    format : str, optional
        One of `SUFFIXES`; if not given, the path's ending tells.
    keep_ids : bool
        In a mask, give objects their names as values if all are distinct numbers, as those read from a
        mask are. Otherwise they count from 1 in their order.

    Examples
    --------
    >>> from shapely import box
    >>> outline = edgewise.Annotation(box(10, 10, 30, 20), origin="imported")
    >>> edgewise.write_annotations("outlines.geojson", [outline], np.zeros((48, 64)))
    []
    """
    format = format or _format_of(Path(path))
    if format not in SUFFIXES:
        raise InputError(f"there is no format {format}: choose from {', '.join(SUFFIXES)}")
    result = Result(as_image(image), annotations)
    objects = [each for each in annotations if each.is_result]
    if objects and not holds_planes(format) and not any(each.lies_on(result.image.plane) for each in objects):
        plane = plane_name(objects[0].plane or 0)
        raise InputError(f"{format} holds one plane, and no object lies on this one: choose plane {plane}")
    return write_result(Path(path), format, result, strokes=True, keep_ids=keep_ids)


def write_result(
    path: Path, format: str, result: Result, *, strokes: bool = False, keep_ids: bool = False
) -> list[str]:
    """Write a result in any of the `RESULT_SUFFIXES`, and return sentences about what it could not hold.

    GeoJSON gets everything. The others get the counted objects and, with `strokes`, the lines they can hold.
    """
    image, format = result.image, "labels" if format == "png" else format
    if format == "boundaries":
        if result.boundaries is None:
            raise InputError("a boundary map needs a model")
        masks.write_boundaries(path, result.boundaries)
        return []
    if format == "overlay":
        has_classes = any(each.colour for each in result.annotations)
        objects = result.annotations if result.labels is None or has_classes else result.labels
        overlay.write_overlay(path, image, objects, channels=result.channels)
        return []
    if format == "labels" and result.labels is not None:
        outer = dict(enumerate((a for a in result.annotations if a.is_result and not a.inside), 1))
        plane = image.plane if image.planes > 1 else None
        masks.write_labels(path, result.labels, proposed="all", plane=plane, objects=outer)
        return []
    if format in ("labels", "inner-labels"):
        return _write_mask(path, result, inner=format != "labels", keep_ids=keep_ids)

    single_roi = format == "imagej" and path.suffix.lower() == ".roi"
    kept, notes = held(format, result, strokes=strokes and not single_roi)
    with replacing(path) as partial:
        if format == "labelme":
            labelme.write(partial, kept, image, result.channels)
            if not labelme.embeds(image):
                notes.append("The image is too large to go into a LabelMe file: keep the two in one folder.")
        elif write := imagej.write_roi if single_roi else FORMATS[format].write:
            write(partial, kept, image)
    return notes


def _write_mask(path: Path, result: Result, *, inner: bool, keep_ids: bool) -> list[str]:
    """Write the objects of one level. The inner ones are numbered on from the outer, as in the table."""
    kept, notes = held("labels", result)
    objects = [each for each in kept if bool(each.inside) == inner]
    others = len(kept) - len(objects)
    ids = range(others + 1, len(kept) + 1) if inner else _ids(objects) if keep_ids else None
    masks.write(path, objects, result.image, ids)
    if others and not inner:
        notes.append(
            f"Left out {others} of the objects, which lie inside others: export the inner labels too."
        )
    if _overlap([each.geometry for each in objects], result.image.shape):
        notes.append("A mask cannot hold overlaps: where objects overlap, the later one has the pixels.")
    return notes


def holds_planes(format: str) -> bool:
    """Whether one file of a format holds all planes of a stack."""
    return format in FORMATS and FORMATS[format].holds_planes


def held(format: str, result: Result, *, strokes: bool = False) -> tuple[list[Annotation], list[str]]:
    """The annotations that go into an annotation format, and sentences about the others."""
    if format == "geojson":
        return list(result.annotations), []
    # Other programs would take a rejected shape or a region for an object.
    shapes = [each for each in result.annotations if each.kind != "link"]
    wanted = [a for a in shapes if (a.is_trusted or a.is_result) and not a.geometry.is_empty]
    here = [each for each in wanted if holds_planes(format) or each.lies_on(result.image.plane)]
    objects = counted_on_planes(here, result.image)
    with_lines = strokes and FORMATS[format].holds_lines
    lines = {
        n: each for n, each in enumerate(here) if with_lines and isinstance(each.geometry, shapely.LineString)
    }
    drawn_objects = sum(each.is_result for each in here)
    left_out = {
        "shapes, which lie on other planes: this format holds one": len(wanted) - len(here),
        "objects, which own no pixel: excluded, tiny or under later ones": drawn_objects - len(objects),
        "strokes and regions: only GeoJSON holds them all": len(here) - drawn_objects - len(lines),
    }
    kept = [each for _, each in sorted((objects | lines).items())]
    return kept, [f"Left out {count} of the {what}." for what, count in left_out.items() if count]


def _format_of(path: Path) -> str:
    """The format of the longest ending that fits."""
    formats = {ending: each.name for each in FORMATS.values() for ending in each.output_endings}
    formats["overlay.png"] = "overlay"
    if fitting := [ending for ending in formats if path.name.lower().endswith(ending)]:
        return formats[max(fitting, key=len)]
    raise InputError(f"{path.name}: end the name in .geojson, .json, .labelme.json, .zip, .roi, .tif or .png")


def _ids(objects: Sequence[Annotation]) -> list[int] | None:
    names = [each.name or "" for each in objects]
    ids = [
        int(name) for name in names if name.isdecimal() and len(name) <= 10 and 0 < int(name) <= masks.MAX_ID
    ]
    return ids if len(set(ids)) == len(objects) else None


def _overlap(areas: Sequence[shapely.Geometry], shape: tuple[int, int]) -> bool:
    """Whether two areas claim the same pixel."""
    _, row, start, stop = row_runs(areas, shape)
    starts, stops = np.sort(row * shape[1] + start), np.sort(row * shape[1] + stop)
    return bool((starts[1:] < stops[:-1]).any())
