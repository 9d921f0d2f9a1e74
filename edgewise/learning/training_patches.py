"""Cuts training patches out of the annotated images."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import compress, count, pairwise, product
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from edgewise.annotated_plane import AnnotatedPlane
from edgewise.errors import InputError
from edgewise.geometry import curves
from edgewise.image.contrast import Contrast
from edgewise.image.magnification import magnification
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Example
from edgewise.runtime.threads import parallel_map

_LONGEST_SIDE = 640
_STROKE_RADIUS = 2  # working pixels
_SURROUND = 32  # likewise


class Patch(NamedTuple):
    """A window on an annotated plane."""

    annotated: AnnotatedPlane
    window: ScaledWindow


def examples_of(
    annotated_planes: Sequence[AnnotatedPlane],
    contrast: Contrast,
    downscale: float,
    pixel_size: float | None,
    budget: int,
    rng: np.random.Generator,
    *,
    surround: int = _SURROUND,
) -> list[Example]:
    """Patches round all annotations. Past `budget` pixels, a random choice of them.

    Each working pixel spans `downscale` pixels of `pixel_size` µm, at whatever magnification an image has.
    The patches reach `surround` working pixels beyond the annotations.
    """
    patches = patches_of(annotated_planes, downscale, pixel_size, budget, rng, surround=surround)
    return parallel_map(lambda patch: example_of(patch, contrast), patches)


def patches_of(
    annotated_planes: Sequence[AnnotatedPlane],
    downscale: float,
    pixel_size: float | None,
    budget: int,
    rng: np.random.Generator,
    *,
    surround: int = _SURROUND,
) -> list[Patch]:
    """Where `examples_of` takes its examples."""
    patches = [
        Patch(annotated, window)
        for annotated in annotated_planes
        for window in _windows(annotated, downscale * magnification(annotated.image, pixel_size), surround)
    ]
    if not patches:
        return []
    order = rng.permutation(len(patches)).tolist()
    areas = np.array([math.prod(patches[index].window.shape) for index in order])
    affordable = np.cumsum(areas) - areas < budget
    outlined = (bool(patches[i].annotated.meeting(patches[i].window.box, "object")) for i in order)
    affordable[next(compress(count(), outlined), 0)] = True
    return [patches[index] for index in sorted(compress(order, affordable))]


def check_boundaries(examples: Sequence[Example]) -> None:
    """Refuse examples in which there is no boundary to learn."""
    if not any(len(example.edge_points) and example.labels.any() for example in examples):
        raise InputError("no outline shows a boundary: trace an object that is not excluded or all edge")


def _windows(annotated: AnnotatedPlane, downscale: float, surround: int) -> list[ScaledWindow]:
    """Windows that do not overlap: one for each cluster of annotations, or several for a large one."""
    shapes = [each.geometry for each in annotated.annotations if each.kind != "excluded"]
    margins = np.array([-1, -1, 1, 1]) * surround * downscale
    boxes = _clusters(shapely.bounds(shapes).reshape(-1, 4) + margins, surround * downscale)
    windows = []
    for bounds in sorted(boxes.tolist()):
        whole = ScaledWindow.around(bounds, downscale).within(annotated.image.shape)
        if min(whole.shape) > 1:
            rows, cols = _spans(whole.top, whole.height), _spans(whole.left, whole.width)
            for (top, height), (left, width) in product(rows, cols):
                windows.append(ScaledWindow(top, left, height, width, downscale))
    tree = shapely.STRtree(shapes)
    return [window for window in windows if len(tree.query(window.box))]


def _clusters(boxes: np.ndarray, margin: float) -> np.ndarray:
    """The (N, 4) boxes, with any that meet replaced by the box round them until none do.

    Each is at least two margins wide, so those that start in one cell of that size meet without a test.
    """
    x, y = boxes[:, :2].T // max(2 * margin, 1e-6)
    groups = np.unique(x + 1j * y, return_inverse=True)[1]
    while len(boxes):
        order = np.argsort(groups)
        firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        boxes = np.c_[
            np.minimum.reduceat(boxes[order, :2], firsts), np.maximum.reduceat(boxes[order, 2:], firsts)
        ]
        shapes = shapely.box(*boxes.T)
        pairs = shapely.STRtree(shapes).query(shapes)
        if pairs.shape[1] == len(boxes):
            break
        groups = csgraph.connected_components(sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs))))[1]
    return boxes


def _spans(first: int, length: int) -> list[tuple[int, int]]:
    """Return the start and length of each of the even parts that a long side is cut into."""
    cuts = np.linspace(0, length, math.ceil(length / _LONGEST_SIDE) + 1).astype(int).tolist()
    return [(first + start, stop - start) for start, stop in pairwise(cuts)]


def example_of(patch: Patch, contrast: Contrast) -> Example:
    """The pixels of a patch, and what its annotations say about them."""
    annotated, window = patch
    near = partial(annotated.meeting, window.box)
    outlines = near("object")
    valid = window.rasterize(annotated.shapes("excluded")) == 0
    labels = window.rasterize(outlines) * valid
    complete = (window.rasterize(annotated.shapes("complete")) > 0) & valid
    strokes = [
        shape if shape.area else shape.buffer(_STROKE_RADIUS * window.downscale, quad_segs=2)
        for shape in near("background")
    ]
    background = (complete | (window.rasterize(strokes) > 0)) & (labels == 0) & valid

    edges = [np.empty((0, 4))]
    for shape in [*outlines, *near("boundary")]:
        for points, closed in curves.curves_of(shape):
            points = curves.resample(window.from_image(points), closed, 0.7)
            edges.append(np.c_[points, curves.normals(points, closed, 2)])
    edge = np.concatenate(edges)
    on_patch = ((edge[:, :2] >= 0) & (edge[:, :2] <= np.subtract(window.shape, 1))).all(axis=1)
    edge = edge[on_patch & curves.lies_on(annotated.ground, window.to_image(edge[:, :2]))]
    wrong = near("object", trusted=False)
    rejected = window.rasterize(wrong) if wrong else None
    pixels = contrast.stretch(annotated.image).read(window)
    return Example(pixels, labels, background, complete, valid, edge[:, :2], edge[:, 2:], rejected)
