"""Rectangles in which every object is outlined, so that a tool may take the rest for background."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import shapely
from shapely.affinity import translate

from edgewise import geometry
from edgewise.annotated_plane import AnnotatedPlane
from edgewise.annotations import Annotation
from edgewise.geometry.polygons import parts
from edgewise.image import Image
from edgewise.measuring.counted import counted_objects

LEAST_SIDE = 32
_LONGEST_SIDE = 4096
_WORTH_KEEPING = 0.05, 256**2  # A further rectangle has this share of its region, or this many pixels.
_GRID = 64  # cells to a side, besides those that a region's corners add

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""


@dataclass(frozen=True, eq=False)
class Crop:
    """A box on a plane, and the outlines that it cuts or holds, in the plane's coordinates."""

    image: Image
    box: Box
    outlines: list[Annotation]

    @classmethod
    def of(cls, image: Image, box: Box, outlines: list[Annotation]) -> "Crop":
        """The crop with those of the outlines that have a pixel in it."""
        left, top, right, bottom = box
        shapes = [each.geometry for each in outlines]
        within = geometry.row_runs(shapes, (bottom - top, right - left), origin=(top, left))[0]
        return cls(image, box, [outlines[index] for index in np.unique(within).tolist()])

    @property
    def window(self) -> tuple[slice, slice]:
        """Its rows and columns."""
        return slice(*self.box[1::2]), slice(*self.box[::2])

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width)."""
        return self.box[3] - self.box[1], self.box[2] - self.box[0]

    @cached_property
    def objects(self) -> list[Annotation]:
        """The outlines cut to the box, in its own coordinates."""
        frame, (left, top) = shapely.box(*self.box), self.box[:2]
        shapes = (each.geometry for each in self.outlines)
        cut = (shape if frame.covers(shape) else geometry.polygons_of(shape & frame) for shape in shapes)
        moved = (translate(shape, -left, -top) for shape in cut)
        return [replace(each, geometry=shape) for each, shape in zip(self.outlines, moved, strict=True)]

    def cut(self, share: float) -> list["Crop"]:
        """Two crops, parted where few outlines cross, with about this share of them in the second."""
        axis = int(self.shape[0] > self.shape[1])
        starts, stops = np.sort(shapely.bounds([each.geometry for each in self.outlines])[:, axis::2], 0).T
        lines = np.arange(self.box[axis] + LEAST_SIDE // 2, self.box[axis + 2] - LEAST_SIDE // 2 + 1)
        before, after = np.searchsorted(stops, lines, "right"), len(starts) - np.searchsorted(starts, lines)
        misfit = len(starts) - before - after + np.abs(after - max(share * len(starts), 1))
        first, second = list(self.box), list(self.box)
        first[axis + 2] = second[axis] = int(np.quantile(lines[misfit == misfit.min()], 0.5, method="lower"))
        return [Crop.of(self.image, (a, b, c, d), self.outlines) for a, b, c, d in (first, second)]


def crops_of(plane: AnnotatedPlane) -> list[Crop]:
    """Crops that do not overlap, within the plane's complete regions and clear of its excluded ones."""
    image = plane.image
    complete = shapely.union_all(plane.shapes("complete")) & geometry.image_box(image.shape)
    known = complete - shapely.union_all(plane.shapes("excluded"))
    boxes = [tile for region in parts(known) for box in _boxes_in(region) for tile in _tiles(box)]
    outlines = list(counted_objects(plane.annotations, image).values()) if boxes else []
    return [Crop.of(image, box, outlines) for box in boxes]


def _boxes_in(region: shapely.Polygon) -> Iterator[Box]:
    """The largest box whose pixels all lie in a region, then the largest in what is left, and so on."""
    # Where a region is made of boxes, their corners lie on lines of the grid, so that it is covered exactly.
    marks = np.vstack(
        [np.reshape(region.bounds, (2, 2)), shapely.get_coordinates(region.simplify(0))[:_GRID]]
    )
    xs, ys = (
        np.unique(np.r_[at, np.linspace(at.min(), at.max(), _GRID + 1)].round().astype(int)) for at in marks.T
    )
    shapely.prepare(region)
    inset = 0.49  # A pixel lies where its centre does.
    free = shapely.covers(
        region, shapely.box(xs[:-1] + inset, ys[:-1, None] + inset, xs[1:] - inset, ys[1:, None] - inset)
    )
    least_area = 0.0
    while cells := _largest(free, xs, ys, least_area):
        left, top, right, bottom = cells
        free[top:bottom, left:right] = False
        least_area = min(_WORTH_KEEPING[0] * region.area, _WORTH_KEEPING[1])
        yield int(xs[left]), int(ys[top]), int(xs[right]), int(ys[bottom])


def _largest(free: np.ndarray, xs: np.ndarray, ys: np.ndarray, least_area: float) -> Box | None:
    """The cells of the largest free box with long enough sides, in a grid with lines at `xs` and `ys`."""
    best, count = None, np.arange(1, len(xs))
    for top in range(len(free)):
        clear = np.logical_and.accumulate(free[top:])
        lefts = np.maximum.accumulate(np.where(clear, 0, count), axis=1)
        widths, heights = xs[1:] - xs[lefts], ys[top + 1 :, None] - ys[top]
        areas = widths * heights * (np.minimum(widths, heights) >= LEAST_SIDE)
        if areas.max(initial=0) > least_area:
            down, right = map(int, np.unravel_index(areas.argmax(), areas.shape))
            best, least_area = (int(lefts[down, right]), top, right + 1, top + down + 1), areas.max()
    return best


def _tiles(box: Box) -> Iterator[Box]:
    """Even parts of a box that is too large for other tools to hold in memory."""
    cols, rows = (
        pairwise(np.linspace(start, stop, math.ceil((stop - start) / _LONGEST_SIDE) + 1).astype(int).tolist())
        for start, stop in (box[::2], box[1::2])
    )
    return ((left, top, right, bottom) for (top, bottom), (left, right) in product(rows, cols))
