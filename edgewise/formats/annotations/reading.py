"""Annotation files in: the format is told by content, and every shape is cleaned the same way."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import shapely
from shapely import LineString, Polygon

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations import registry
from edgewise.formats.annotations.json_files import without_garbage_collection
from edgewise.formats.annotations.partial_masks import seems_partial
from edgewise.formats.annotations.source_file import open_source
from edgewise.formats.annotations.vertices import CONTAINER, Shapes
from edgewise.formats.files import StrPath, refusing_as
from edgewise.geometry import are_clean, clean_polygon, image_box
from edgewise.image import Image, as_image

_log = logging.getLogger(__name__)

_OUTSIDE = "outside"


@dataclass(frozen=True)
class Imported:
    """A file's annotations in its order, and sentences for the user about what was left out."""

    annotations: list[Annotation]
    notes: list[str]


def read_annotations(
    path: StrPath,
    image: Image | np.ndarray,
    *,
    finished: bool | None = None,
    mask: str = "auto",
    complete: bool | None = None,
) -> list[Annotation]:
    """The annotations in a file of any annotation format. What had to be left out is logged as a warning.

    Parameters
    ----------
    path : str or Path
    image : Image or ndarray
        The image that they were drawn on.
    finished : bool, optional
        Whether the shapes are outlines to keep or rough tracings to snap. If it is not given, a mask is
        finished, Edgewise's own exports say for each shape, and all else is rough.
    mask : str
        What a mask's objects are: "labels", "pieces", "classes", or values, such as "1", "1,3" or "1+2".
    complete : bool, optional
        Whether the file outlines every object, which adds a complete region over the image. If it is not
        given, a finished mask does, unless most of what looks like its objects lies outside them.

    Examples
    --------
    >>> labels = np.zeros((48, 64), np.uint8)
    >>> labels[10:20, 10:30] = 1
    >>> np.save("labels.npy", labels)
    >>> annotations = edgewise.read_annotations("labels.npy", np.zeros((48, 64)), complete=False)
    >>> [(each.kind, each.geometry.bounds) for each in annotations]
    [('object', (10.0, 10.0, 30.0, 20.0))]
    """
    imported = import_annotations(path, as_image(image), finished=finished, mask=mask, complete=complete)
    for note in imported.notes:
        _log.warning("%s: %s", Path(path).name, note)
    return imported.annotations


@without_garbage_collection()
def import_annotations(
    path: StrPath,
    image: Image,
    *,
    finished: bool | None = None,
    mask: str = "auto",
    complete: bool | None = None,
    keep_proposals: bool = False,
    name: str | None = None,
    companions: Mapping[str, Path] | None = None,
) -> Imported:
    """The annotations of `read_annotations`, with the notes on them. A refusal imports nothing.

    With `keep_proposals`, exported proposals stay proposals even in a mask or among finished shapes.
    `name` is what refusals call the file, and `companions` are the side files uploaded with it.
    """
    path = Path(path)
    with refusing_as(name or path.name):
        source = open_source(path, mask, companions)
        format = registry.format_of(source)
        is_mask = format.name == "labels"
        finished = True if is_mask and finished is None else finished
        shapes = (
            each if isinstance(each, str) else _with_origin(each, finished, keep_proposals)
            for each in format.read(source, image)
        )
        annotations, skipped = _cleaned(shapes, image)
    notes = [_skipped_note(what, count) for what, count in skipped.items()]
    areas = [each for each in annotations if each.kind != "link"]
    could_be_all = all(each.is_trusted and not each.inside for each in areas)
    if complete is None and is_mask and finished and could_be_all:
        complete = not seems_partial(image, [each.geometry for each in areas if each.lies_on(image.plane)])
        if not complete:
            notes.append("Not taken as complete: most of what looks like its objects is not in the mask.")
    return Imported(_completed(annotations, image) if complete else annotations, notes)


def _completed(annotations: list[Annotation], image: Image) -> list[Annotation]:
    """With a complete region over each plane that has shapes. That accepts the proposals on it."""
    whole = image_box(image.shape)
    planes = dict.fromkeys(each.plane for each in annotations) or {None: None}
    covered = {each.plane for each in annotations if each.kind == "complete" and each.geometry.covers(whole)}
    return [
        *(replace(a, origin="accepted") if a.is_result and not a.is_outline else a for a in annotations),
        *(Annotation(whole, "complete", "imported", plane=plane) for plane in planes if plane not in covered),
    ]


def _cleaned(shapes: Shapes, image: Image) -> tuple[list[Annotation], Counter[str]]:
    drawn: list[Annotation] = []
    skipped: Counter[str] = Counter()
    vertices = 0
    for shape in shapes:
        if isinstance(shape, str):
            skipped[shape] += 1
            continue
        drawn.append(shape)
        vertices += shapely.get_num_coordinates(shape.geometry)
        limits.check(vertices, limits.MAX_VERTICES, "vertices")
        limits.check(len(drawn), limits.MAX_OBJECTS, "shapes")

    before = np.fromiter((each.geometry for each in drawn), dtype=object)
    after, whole = before.copy(), image_box(image.shape)
    for index in np.flatnonzero(~are_clean(before, image.shape)):
        drawn[index] = _valid(drawn[index], image)
        after[index] = drawn[index].geometry
    lengths = shapely.length(after)
    limits.check(lengths.sum(), limits.MAX_OUTLINE_LENGTH, "pixels of outline")
    kept = (lengths > 0) & shapely.intersects(whole, after)
    for lost in before[~kept]:
        skipped[_OUTSIDE if lost.length > 0 and not whole.intersects(lost.envelope) else "empty shape"] += 1
    if skipped[_OUTSIDE] and not kept.any():
        raise InputError(f"all objects lie outside the image, which is {image.width} x {image.height}")
    return list(compress(drawn, kept)), skipped


def _with_origin(annotation: Annotation, finished: bool | None, keep_proposals: bool) -> Annotation:
    if finished is None or annotation.kind not in ("object", "boundary") or annotation.origin == "rejected":
        return annotation
    if not finished:
        return replace(annotation, origin="traced")
    if annotation.origin == "traced" or (annotation.origin == "proposed" and not keep_proposals):
        return replace(annotation, origin="imported")
    return annotation


def _valid(annotation: Annotation, image: Image) -> Annotation:
    """Repair and clip an area. A rough stroke that this changes is kept as the tracing."""
    drawn = annotation.geometry
    if isinstance(drawn, LineString):
        return annotation
    try:
        area = clean_polygon(drawn, image.shape)
        if area is drawn:
            return annotation
        is_stroke = annotation.is_rough and annotation.tracing is None and isinstance(drawn, Polygon)
        if is_stroke and not drawn.is_empty and not drawn.interiors:
            stroke = LineString(drawn.exterior)
            filled = clean_polygon(stroke, image.shape)
            # A ring that leaves out a pixel or more goes round a hole on purpose.
            if filled.area - area.area < 1:
                return replace(annotation, geometry=filled, tracing=stroke)
    except shapely.errors.GEOSException as error:
        raise InputError(f"a shape is too tangled to repair ({error})") from error
    return replace(annotation, geometry=area)


def _skipped_note(what: str, count: int) -> str:
    if what.endswith("."):
        return what
    plural = "s" if count > 1 else ""
    if what == _OUTSIDE:
        return f"Left out {count} shape{plural} outside the image."
    if what == CONTAINER:
        return f"Left out {count} region{plural}: drawn round objects, or of a class that QuPath ignores."
    return f"Left out {count} {what}{plural}: no area to outline."
