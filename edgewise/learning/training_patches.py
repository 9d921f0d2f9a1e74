"""Cuts training patches out of the annotated images."""

import math
from collections.abc import Container, Sequence
from functools import partial
from itertools import product

import numpy as np
import shapely

from edgewise.annotated_plane import Sheet
from edgewise.annotations import Annotation
from edgewise.geometry import curves
from edgewise.image.contrast import Contrast
from edgewise.image.magnification import magnification
from edgewise.image.scaled_window import Frame
from edgewise.learning.detector import Example
from edgewise.runtime.threads import parallel_map

_SURROUND = 32  # working pixels round each annotation
_LONGEST_SIDE = 640
_STROKE_RADIUS = 2  # working pixels


def examples_of(
    sheets: Sequence[Sheet],
    contrast: Contrast,
    step: float,
    pixel_size: float | None,
    budget: int,
    rng: np.random.Generator,
    *,
    only: Container[Annotation] | None = None,
) -> list[Example]:
    """Patches round all annotations, or `only` some. Past `budget` pixels, a random choice of them.

    Each working pixel spans `step` pixels of `pixel_size` µm, at whatever magnification an image has.
    """
    pieces = [
        (sheet, frame)
        for sheet in sheets
        for frame in _frames(sheet, step * magnification(sheet.image, pixel_size), only)
    ]
    if not pieces:
        return []
    order = rng.permutation(len(pieces))
    areas = np.array([np.prod(pieces[index][1].shape) for index in order])
    outlined = [bool(pieces[i][0].meeting(pieces[i][1].box, "object")) for i in order]
    affordable = np.cumsum(areas) - areas < budget
    affordable[np.argmax(outlined)] = True
    chosen = [pieces[index] for index in np.sort(order[affordable])]
    return parallel_map(lambda piece: _example(*piece, contrast), chosen)


def _frames(sheet: Sheet, step: float, only: Container[Annotation] | None) -> list[Frame]:
    """Windows that do not overlap: one for each cluster of annotations, or several for a large one."""
    wanted = [each for each in sheet.annotations if only is None or each in only]
    shapes = [each.geometry for each in wanted if each.kind != "excluded"]
    boxes = shapely.box(
        *(shapely.bounds(shapes).reshape(-1, 4) + np.array([-1, -1, 1, 1]) * _SURROUND * step).T
    )
    while len(merged := shapely.envelope(shapely.get_parts(shapely.union_all(boxes)))) < len(boxes):
        boxes = merged
    frames = []
    for bounds in sorted(shapely.bounds(boxes).tolist()):
        whole = Frame.around(bounds, step).within(sheet.image.shape)
        if min(whole.shape) > 1:
            rows, cols = (
                np.linspace(0, n, math.ceil(n / _LONGEST_SIDE) + 1).astype(int) for n in whole.shape
            )
            for i, j in product(range(len(rows) - 1), range(len(cols) - 1)):
                height, width = int(rows[i + 1] - rows[i]), int(cols[j + 1] - cols[j])
                frames.append(Frame(whole.top + int(rows[i]), whole.left + int(cols[j]), height, width, step))
    tree = shapely.STRtree(shapes)
    return [frame for frame in frames if len(tree.query(frame.box))]


def _example(sheet: Sheet, frame: Frame, contrast: Contrast) -> Example:
    near = partial(sheet.meeting, frame.box)
    outlines = near("object")
    valid = frame.rasterize(sheet.shapes("excluded")) == 0
    labels = frame.rasterize(outlines) * valid
    complete = (frame.rasterize(sheet.shapes("complete")) > 0) & valid
    strokes = [
        shape if shape.area else shape.buffer(_STROKE_RADIUS * frame.step, quad_segs=2)
        for shape in near("background")
    ]
    background = (complete | (frame.rasterize(strokes) > 0)) & (labels == 0) & valid

    edges = [np.empty((0, 4))]
    for shape in [*outlines, *near("boundary")]:
        for points, closed in curves.curves_of(shape):
            points = curves.resample(frame.from_image(points), closed, 0.7)
            edges.append(np.c_[points, curves.normals(points, closed, 2)])
    edge = np.concatenate(edges)
    on_patch = ((edge[:, :2] >= 0) & (edge[:, :2] <= np.subtract(frame.shape, 1))).all(axis=1)
    edge = edge[on_patch & curves.lies_on(sheet.ground, frame.to_image(edge[:, :2]))]
    wrong = near("object", trusted=False)
    rejected = frame.rasterize(wrong) if wrong else None
    pixels = contrast.stretch(sheet.image).read(frame)
    return Example(pixels, labels, background, complete, valid, edge[:, :2], edge[:, 2:], rejected)
