"""Which of an image's shapes are its objects: the one answer behind every table, picture and export."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.geometry import polygons_of, row_runs
from edgewise.image import Image


def counted_objects(annotations: Sequence[Annotation], image: Image) -> dict[int, Annotation]:
    """The objects on an image's open plane, by their index in `annotations`.

    They are the outlines and proposals that own a pixel, cut back to outside the excluded regions and the
    data bar. A pixel belongs to the last shape that holds its centre. Objects that lie inside others share
    the pixels only among themselves, and come last. The objects' labels are 1, 2, 3, ...
    """
    objects = {n: each for n, each in enumerate(annotations) if each.is_result and each.lies_on(image.plane)}
    regions = excluded_regions(annotations, image.plane) + image.data_bar_regions
    if regions:
        outside = shapely.union_all(regions)
        shapely.prepare(outside)
        objects |= {
            n: replace(each, geometry=polygons_of(each.geometry.difference(outside)))
            for n, each in objects.items()
            if outside.intersects(each.geometry)
        }
    counted: dict[int, Annotation] = {}
    for is_inner in sorted({bool(each.inside) for each in objects.values()}):
        level = {n: each for n, each in objects.items() if bool(each.inside) == is_inner}
        owners = _owners([*(each.geometry for each in level.values()), *regions], image.shape)
        counted |= {n: each for order, (n, each) in enumerate(level.items()) if order in owners}
    return counted


def excluded_regions(annotations: Iterable[Annotation], plane: int) -> list[BaseGeometry]:
    """The areas that are left out of one plane."""
    return [each.geometry for each in annotations if each.kind == "excluded" and each.lies_on(plane)]


def _owners(areas: Sequence[BaseGeometry], shape: tuple[int, int]) -> set[int]:
    """The indices of the areas that `rasterize` leaves a pixel, found from runs and so at any image size."""
    index, row, start, stop = row_runs(areas, shape)
    cuts, ends = np.unique(np.r_[row * shape[1] + start, row * shape[1] + stop], return_inverse=True)
    first, last = ends.reshape(2, -1)
    counts = last - first
    pieces = np.arange(counts.sum()) + np.repeat(last - np.cumsum(counts), counts)
    owner = np.full(len(cuts), -1)
    np.maximum.at(owner, pieces, np.repeat(index, counts))
    return set(np.unique(owner[owner >= 0]).tolist())
