"""A linked stack as files: the one way out for the browser, the command line and Python."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import label_stacks
from edgewise.formats.files import StrPath
from edgewise.formats.result_files import PICTURES, RESULT_SUFFIXES, Result, holds_planes, write_result
from edgewise.linking.stack import LinkedStack
from edgewise.runtime.progress import Progress, part_of, silent, tracked

STACK_SUFFIXES = RESULT_SUFFIXES | {"ctc": "_RES"}
"""What a stack can be written as. "ctc" is a folder in the layout of the Cell Tracking Challenge."""

_WITHOUT_LINKS = STACK_SUFFIXES.keys() - {"labels", "geojson", "ctc", *PICTURES}


class Written(NamedTuple):
    """The files' names, relative to their folder, and sentences about what they could not hold."""

    names: list[str]
    notes: list[str]


def write_stack(
    folder: StrPath,
    stem: str,
    formats: Iterable[str],
    stack: LinkedStack,
    *,
    others: Sequence[Annotation] = (),
    boundaries: Callable[[int], np.ndarray] | None = None,
    progress: Progress = silent,
) -> Written:
    """Write a stack's objects with their numbers, and return the files' names and notes on them.

    Parameters
    ----------
    folder : str or Path
    stem : str
        What the names begin with.
    formats : list of str
        "labels", "geojson" and "imagej" hold all planes in one file, and "ctc" in a folder.
        "coco", "labelme", "overlay" and "png" give a file for each plane.
    stack : LinkedStack
    others : list of Annotation
        Strokes, regions and links, which go into GeoJSON. The links go into "labels" too.
    boundaries : callable, optional
        Gives a plane's boundary map, for the format "boundaries".
    progress : callable, optional

    Examples
    --------
    >>> from edgewise import synthetic
    >>> pixels, truth = synthetic.cells((128, 128))
    >>> model = edgewise.train([pixels], [synthetic.rough_tracings(truth, 4)], quick=True)
    >>> frames = np.stack([np.roll(pixels, 2 * t, axis=1) for t in range(3)])
    >>> stack = edgewise.segment_stack(model, frames, pages="time")
    >>> edgewise.write_stack("results", "cells", ["labels", "imagej"], stack).names
    ['cells_labels.tif', 'cells_rois.zip']
    """
    folder, formats = Path(folder), list(formats)
    if unknown := set(formats) - set(STACK_SUFFIXES):
        raise InputError(f"there is no format {min(unknown)!r}: choose from {', '.join(STACK_SUFFIXES)}")
    names, notes, shapes = list[str](), list[str](), list[Annotation]()
    links = [each for each in others if each.kind == "link"]
    if links and stack.pages in ("time", "both") and _WITHOUT_LINKS.intersection(formats):
        notes.append(
            "Only the label TIFF and GeoJSON hold the divisions that you joined or cut. "
            "An import of other files works them out again."
        )
    for done, format in enumerate(formats):
        name = stem + STACK_SUFFIXES[format]
        planes = tracked(
            range(stack.image.planes), part_of(progress, done / len(formats), (done + 1) / len(formats))
        )
        labels = (stack.labels[plane] for plane in planes)
        if format == "ctc":
            names += [
                f"{name}/{each}" for each in label_stacks.write_tracking_folder(folder / name, stack, labels)
            ]
        elif format == "labels":
            label_stacks.write_label_stack(folder / name, stack, labels, links)
            names.append(name)
        elif format == "boundaries":
            if boundaries is None:
                raise InputError("a boundary map needs a model")
            label_stacks.write_hyperstack(folder / name, stack, map(boundaries, planes), np.uint8)
            names.append(name)
        elif holds_planes(format):
            shapes = shapes or [each for plane in planes for each in stack.annotations(plane)]
            notes += write_result(folder / name, format, Result(stack.image, [*shapes, *others]))
            names.append(name)
        else:
            for plane in planes:
                names.append(stem + file_names.plane_tag(plane) + STACK_SUFFIXES[format])
                notes += write_result(folder / names[-1], format, _plane_result(stack, plane, format))
    return Written(names, list(dict.fromkeys(notes)))


def _plane_result(stack: LinkedStack, plane: int, format: str) -> Result:
    image = replace(stack.image, plane=plane)
    if format in ("overlay", "png"):
        return Result(image, [], labels=stack.labels[plane])
    return Result(image, stack.annotations(plane))
