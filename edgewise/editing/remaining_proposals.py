"""Which proposals are left to review, given what the user has settled."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.geometry import polygons_of

_SAME_SHAPE = 0.6  # IoU with a rejected shape. Each half of a rejected pair has about 0.5, and may return.
_LEAST_LEFT = 0.5  # Share of a proposal that must lie outside the outlines.


def remaining(proposals: dict[str, Annotation], settled: Collection[Annotation]) -> dict[str, Annotation]:
    """The proposals that are still open, cut back so that none overlaps an outline.

    Gone are those that repeat an outline or a rejected shape, and those in a reviewed or excluded area.
    Objects that lie inside others settle only their like.
    """
    left: dict[str, Annotation] = {}
    for is_inner in {bool(each.inside) for each in proposals.values()}:
        level = {id: each for id, each in proposals.items() if bool(each.inside) == is_inner}
        alike = [each for each in settled if each.kind != "object" or bool(each.inside) == is_inner]
        left |= _remaining(level, alike)
    return {id: left[id] for id in proposals if id in left}


def _remaining(proposals: dict[str, Annotation], settled: Collection[Annotation]) -> dict[str, Annotation]:
    shapes = _array(proposals.values())
    outlines = _array(each for each in settled if each.is_outline)
    rejected = _array(each for each in settled if each.origin == "rejected" and each.kind == "object")
    regions = _array(each for each in settled if each.is_reviewed_area or each.kind == "excluded")
    areas, centres = shapely.area(shapes), shapely.STRtree(shapely.centroid(shapes))

    is_open = np.ones(len(shapes), bool)
    is_open[centres.query(regions, "covers")[1]] = False
    # Most proposals that meet an outline simply repeat it, which shows without cutting anything.
    outline, proposal = centres.query(outlines, "contains")
    is_open[proposal[shapely.area(outlines[outline]) > (1 - _LEAST_LEFT) * areas[proposal]]] = False

    ids, left, shown = list(proposals), dict(proposals), shapes.copy()
    for index, pairs in groupby(zip(*_meeting(shapes, is_open, outlines), strict=True), lambda pair: pair[0]):
        rest = polygons_of(shapes[index].difference(shapely.union_all([outlines[pair[1]] for pair in pairs])))
        largest = max(shapely.get_parts(rest), key=shapely.area, default=rest)
        is_open[index] = largest.area >= _LEAST_LEFT * areas[index]
        left[ids[index]] = replace(proposals[ids[index]], geometry=largest)
        shown[index] = largest

    # A rejection stores the shape as it was on show, which may have been cut back or not.
    for versions in shapes, shown:
        proposal, wrong = _meeting(versions, is_open, rejected)
        shared = shapely.area(shapely.intersection(versions[proposal], rejected[wrong]))
        joined = shapely.area(versions[proposal]) + shapely.area(rejected[wrong]) - shared
        is_open[proposal[shared >= _SAME_SHAPE * joined]] = False
    return {id: left[id] for id, wanted in zip(ids, is_open.tolist(), strict=True) if wanted}


def _array(annotations: Iterable[Annotation]) -> np.ndarray:
    return np.fromiter((each.geometry for each in annotations), dtype=object)


def _meeting(shapes: np.ndarray, is_open: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs of an open shape and another that it meets, in the order of the shapes."""
    return tuple(shapely.STRtree(others).query(np.where(is_open, shapes, np.array(None)), "intersects"))
