"""Annotation files out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import coco, geojson, imagej, labelme, masks, overlay
from edgewise.formats.files import StrPath, replacing
from edgewise.geometry import row_runs
from edgewise.image import Image, as_image

SUFFIXES = {
    "labels": "_labels.tif",
    "geojson": ".geojson",
    "imagej": "_rois.zip",
    "coco": "_coco.json",
    "labelme": ".json",
    "overlay": "_overlay.png",
}
"""The formats, each with what follows the image's stem in the name of its file."""

_FORMAT_OF_ENDING = {
    "labelme.json": "labelme",
    ".geo.json": "geojson",
    "overlay.png": "overlay",
    ".geojson": "geojson",
    ".json": "coco",
    ".zip": "imagej",
    ".roi": "imagej",
    ".png": "labels",
    ".tif": "labels",
    ".tiff": "labels",
}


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
    format
        One of `SUFFIXES`; if not given, the path's ending tells.
    keep_ids
        In a mask, give objects their names as values if all are distinct numbers, as those read from a
        mask are. Otherwise they count from 1 in their order.
    """
    path, image = Path(path), as_image(image)
    format = format or _format_of(path)
    if format not in SUFFIXES:
        raise InputError(f"there is no format {format}: choose from {', '.join(SUFFIXES)}")
    single_roi = path.suffix.lower() == ".roi"
    kept, notes = _held(format, annotations, image, single_roi=single_roi)

    if format == "labels":
        areas = [each.geometry for each in kept]
        masks.write_labels(path, masks.Painted(areas, image.shape, _ids(kept) if keep_ids else None))
        if _overlap(areas, image.shape):
            notes.append("A mask cannot hold overlaps: where objects overlap, the later one has the pixels.")
    elif format == "overlay":
        overlay.write_overlay(path, image, kept)
    elif format == "coco":
        coco.write(path, kept, image)
    else:
        rois = imagej.write_roi if single_roi else imagej.write_zip
        write = {"geojson": geojson.write, "labelme": labelme.write, "imagej": rois}[format]
        with replacing(path) as partial:
            write(partial, kept, image)
    return notes


def _format_of(path: Path) -> str:
    for ending, format in _FORMAT_OF_ENDING.items():
        if path.name.lower().endswith(ending):
            return format
    raise InputError(f"{path.name}: end the name in .geojson, .json, .labelme.json, .zip, .roi, .tif or .png")


def _held(
    format: str, annotations: Sequence[Annotation], image: Image, *, single_roi: bool
) -> tuple[list[Annotation], list[str]]:
    """The annotations that a format can hold, and sentences about the others."""
    if format == "geojson":
        return list(annotations), []
    # Other programs would take a rejected shape or a region for an object.
    wanted = [each for each in annotations if each.origin != "rejected" and not each.geometry.is_empty]
    here = wanted if format == "imagej" else [each for each in wanted if each.lies_on(image.plane)]
    holds_lines = format in ("imagej", "labelme") and not single_roi
    kept = [
        each
        for each in here
        if each.kind == "object" or (holds_lines and isinstance(each.geometry, shapely.LineString))
    ]
    notes = []
    if format == "labelme" and not labelme.embeds(image):
        notes.append("The image is too large to go into a LabelMe file: keep the two in one folder.")
    if lost := len(wanted) - len(here):
        notes.append(f"Left out {lost} of the shapes, which lie on other planes: this format holds one.")
    if lost := len(here) - len(kept):
        notes.append(f"Left out {lost} of the strokes and regions: only GeoJSON holds them all.")
    return kept, notes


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
