"""Where a person's next look is best spent: the proposals most likely wrong, and objects likely missed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage
from scipy.special import expit, logit
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.editing.map_cache import MapCache
from edgewise.geometry.curves import diameter
from edgewise.guidance.review_history import Signs, Visit, chances
from edgewise.image.scaled_window import ScaledWindow


class MistakeCurve(NamedTuple):
    """The chance of a mistake as a logistic function of one sign of it."""

    even_odds: float
    steepness: float

    def log_odds(self, sign: np.ndarray) -> np.ndarray:
        """The log odds of a mistake."""
        return self.steepness * (sign - self.even_odds)


# `benchmarks/fit_constants.py` fits these three. Where objects fill the image, most gaps are missed ones.
WRONG_BY_DOUBT = MistakeCurve(even_odds=0.55, steepness=6)
MISSED_BY_DEPTH = MistakeCurve(even_odds=0.36, steepness=9)
MISSED_BY_DEPTH_IF_FILLED = MistakeCurve(even_odds=0.0, steepness=9)

_SIDE = 1280  # of the area that is searched, in working pixels
_NOTABLE_CLASS_DOUBT = 0.2
_SMALL, _LARGE = 0.5, 1.7  # times the usual diameter
_IRREGULAR = 0.85  # solidity
_UNSURE = 0.3  # doubt
_LEAST_DEPTH = 0.04
_LEAST_CHANCE = 0.3  # of an empty spot that is shown


@dataclass(frozen=True)
class ReviewItem:
    """Something to look at: a proposal, by its index, or a disc where there is none.

    `worth` is roughly the chance that there is a mistake to put right, and `signs` are what that rests on.
    """

    area: BaseGeometry
    signs: Signs
    reason: str
    proposal: int | None = None
    worth: float = 0


def search_area(map_cache: MapCache, x: float, y: float) -> ScaledWindow:
    """The whole image if the model sees it in a second or two, or else that much of it round a point."""
    downscale = map_cache.model.downscale if map_cache.model else 1
    centre, size = np.array([(y, x), map_cache.image.shape]) / downscale
    corner = np.minimum(centre - _SIDE / 2, size - _SIDE)
    top, left = np.ceil(np.maximum(corner, 0)).astype(int).tolist()
    return ScaledWindow(top, left, _SIDE, _SIDE, downscale).within(map_cache.image.shape)


def review_queue(
    map_cache: MapCache,
    annotations: Sequence[Annotation],
    proposals: Sequence[Annotation],
    area: ScaledWindow,
    visits: Sequence[Visit] = (),
) -> list[ReviewItem]:
    """The proposals, and the suspect empty spots in a `search_area`, the most useful first.

    Kinds of place that the earlier `visits` passed over count for less, and those that paid for more.
    """
    doubts = _weighed(_doubts(annotations, proposals), [each for each in visits if each.is_proposal])
    gaps = _gaps(map_cache, [*annotations, *proposals], area)
    gaps = _weighed(gaps, [each for each in visits if not each.is_proposal])
    return sorted(doubts + [gap for gap in gaps if gap.worth > _LEAST_CHANCE], key=lambda place: -place.worth)


def _weighed(places: list[ReviewItem], visits: list[Visit]) -> list[ReviewItem]:
    worths = chances([place.signs for place in places], visits).tolist()
    return [replace(place, worth=worth) for place, worth in zip(places, worths, strict=True)]


def _doubts(annotations: Sequence[Annotation], proposals: Sequence[Annotation]) -> list[ReviewItem]:
    objects = [a for a in [*annotations, *proposals] if a.is_outline or a.doubt is not None]
    medians = {
        level: np.median([diameter(a.geometry) for a in objects if bool(a.inside) == level])
        for level in {bool(a.inside) for a in objects}
    }
    found = []
    for index, proposal in enumerate(proposals):
        shape, doubt, usual = proposal.geometry, proposal.doubt or 0, medians.get(bool(proposal.inside), 0)
        if diameter(shape) < _SMALL * usual:
            reason = "Much smaller than most: a fragment, or no object?"
        elif shape.area < _IRREGULAR * shape.convex_hull.area:
            reason = "An irregular shape: two objects in one?"
        elif diameter(shape) > _LARGE * usual:
            reason = "Much larger than most: several objects in one?"
        elif doubt > _UNSURE:
            reason = "The model is unsure of this outline."
        else:
            reason = "This one is probably right."
        wrong_shape, wrong_class = expit(WRONG_BY_DOUBT.log_odds(np.array(doubt))), proposal.class_doubt or 0
        if wrong_class > max(wrong_shape, _NOTABLE_CLASS_DOUBT):
            reason = f"Its class is in doubt: is it “{proposal.class_name or 'no class'}”?"
        prior = float(logit(min(wrong_shape + (1 - wrong_shape) * wrong_class, 0.999)))
        found.append(ReviewItem(shape, (prior, _relative(diameter(shape), usual)), reason, index))
    return found


def _gaps(map_cache: MapCache, annotations: Sequence[Annotation], area: ScaledWindow) -> list[ReviewItem]:
    """The empty spots that could be missed objects."""
    model = map_cache.model
    if model is None:
        return []
    curve = MISSED_BY_DEPTH_IF_FILLED if model.fills_image else MISSED_BY_DEPTH
    reason = "Nothing is outlined here: a missed object?"
    spots = empty_spots(map_cache, annotations, area)
    walls = shapely.STRtree([area.box.exterior, *(each.geometry for each in annotations if each.is_result)])
    _, rooms = walls.query_nearest(
        np.array([spot for spot, _ in spots], object), return_distance=True, all_matches=False
    )
    return [
        ReviewItem(
            spot.buffer(model.size / 2, quad_segs=6),
            (float(curve.log_odds(depth)), _relative(2 * room, model.size)),
            reason,
        )
        for (spot, depth), room in zip(spots, rooms, strict=True)
    ]


def _relative(size: float, usual: float) -> float:
    return float(np.log(np.clip(size / max(usual, 1), 0.1, 3)))


def empty_spots(
    map_cache: MapCache, annotations: Sequence[Annotation], area: ScaledWindow
) -> list[tuple[shapely.Point, np.ndarray]]:
    """The local maxima of the predicted depth that no annotation covers, each with its smoothed depth."""
    model = map_cache.model
    view = map_cache.on(area)
    assert model is not None and view.depth is not None
    settled = [
        a.geometry.buffer(model.size / 2) if a.kind == "background" else a.geometry
        for a in annotations
        if not (a.origin == "rejected" and model.fills_image)  # there, a rejected shape leaves a hole to fill
    ]
    size = model.size / view.window.downscale
    room = ndimage.distance_transform_edt(np.pad(view.window.rasterize(settled) == 0, 1))[1:-1, 1:-1]
    depth = ndimage.gaussian_filter(np.where(room > 1, view.depth, 0), size / 12)
    peaks = (depth == ndimage.maximum_filter(depth, int(size) + 1)) & (room > 1)
    peaks &= depth > _LEAST_DEPTH
    _, firsts = np.unique(ndimage.label(peaks)[0][peaks], return_index=True)
    return [(shapely.Point(view.to_xy(spot)), depth[*spot]) for spot in np.argwhere(peaks)[firsts]]
