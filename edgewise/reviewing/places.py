"""Where a person's next look is best spent: the proposals most likely wrong, and objects likely missed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.curves import diameter
from edgewise.frames import Frame
from edgewise.learning.network import sigmoid
from edgewise.reviewing.evidence import Evidence

_SIDE = 1280
# The chance that an uncovered peak of depth is a missed object: logistic, fitted on the training images.
_EVEN_ODDS, _STEEPNESS = 0.26, 9
_LEAST_DEPTH = 0.1


@dataclass(frozen=True)
class Place:
    """Something to look at: a proposal, by its index, or a disc where there is none.

    `worth` is roughly the chance that there is a mistake to put right.
    """

    area: BaseGeometry
    worth: float
    reason: str
    proposal: int | None = None


def search_area(evidence: Evidence, x: float = 0, y: float = 0) -> Frame:
    """The whole image if the model sees it in a second or two, or else that much of it round a point."""
    step = evidence.model.step if evidence.model else 1
    corner = np.minimum(np.array([y, x]) / step - _SIDE / 2, np.array(evidence.image.shape) / step - _SIDE)
    top, left = np.ceil(np.maximum(corner, 0)).astype(int).tolist()
    return Frame(top, left, _SIDE, _SIDE, step).within(evidence.image.shape)


def places(
    evidence: Evidence,
    annotations: Sequence[Annotation],
    proposals: Sequence[Annotation],
    area: Frame | None = None,
) -> list[Place]:
    """The proposals, and the suspect empty spots in a `search_area`, the most useful first."""
    gaps = _gaps(evidence, [*annotations, *proposals], area or search_area(evidence))
    return sorted(_doubts(annotations, proposals) + gaps, key=lambda place: -place.worth)


def _doubts(annotations: Sequence[Annotation], proposals: Sequence[Annotation]) -> list[Place]:
    sizes = [diameter(a.geometry) for a in [*annotations, *proposals] if a.is_outline or a.doubt is not None]
    usual = np.median(sizes) if sizes else 0
    found = []
    for index, proposal in enumerate(proposals):
        shape, doubt = proposal.geometry, proposal.doubt or 0
        if diameter(shape) < 0.5 * usual:
            reason = "Much smaller than most: a fragment, or no object?"
        elif shape.area < 0.85 * shape.convex_hull.area:
            reason = "An irregular shape: two objects in one?"
        elif diameter(shape) > 1.7 * usual:
            reason = "Much larger than most: several objects in one?"
        else:
            reason = "The model is unsure of this outline." if doubt > 0.3 else "This one is probably right."
        found.append(Place(shape, doubt, reason, index))
    return found


def _gaps(evidence: Evidence, annotations: Sequence[Annotation], area: Frame) -> list[Place]:
    """The spots that nothing covers, though they look like the inside of an object."""
    model = evidence.model
    if model is None:
        return []
    view = evidence.on(area)
    assert view.depth is not None
    settled = [
        a.geometry.buffer(model.size / 2) if a.kind == "background" else a.geometry
        for a in annotations
        if not (a.origin == "rejected" and model.fills_image)  # there, a rejected shape leaves a hole to fill
    ]
    size = model.size / view.frame.step
    room = ndimage.distance_transform_edt(np.pad(view.frame.rasterize(settled) == 0, 1))[1:-1, 1:-1]
    depth = ndimage.gaussian_filter(np.where(room > 1, view.depth, 0), size / 12)
    peaks = (depth == ndimage.maximum_filter(depth, int(size) + 1)) & (depth > _LEAST_DEPTH) & (room > 1)
    _, firsts = np.unique(ndimage.label(peaks)[0][peaks], return_index=True)
    return [
        Place(
            shapely.Point(view.to_xy(spot)).buffer(model.size / 2, quad_segs=6),
            float(sigmoid(_STEEPNESS * (depth[*spot] - _EVEN_ODDS))),
            "Nothing is outlined here: a missed object?",
        )
        for spot in np.argwhere(peaks)[firsts]
    ]
