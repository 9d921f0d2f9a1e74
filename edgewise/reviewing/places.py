"""Where a person's next look is best spent: the proposals most likely wrong, and objects likely missed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.curves import diameter
from edgewise.reviewing.evidence import Evidence

_REACH = 512
_LEAST_GAP = 0.15


@dataclass(frozen=True)
class Place:
    """Something to look at: a proposal, by its index, or a disc where there is none.

    `worth` is roughly the chance that there is a mistake to put right.
    """

    area: BaseGeometry
    worth: float
    reason: str
    proposal: int | None = None


def places(
    evidence: Evidence,
    annotations: Sequence[Annotation],
    proposals: Sequence[Annotation],
    near: tuple[float, float] | None = None,
) -> list[Place]:
    """Everything left to review, the most useful first.

    In an image of more than about a thousand working pixels a side, empty areas are sought only `near` a
    point, by default the middle.
    """
    image = evidence.image
    found = _doubts(annotations, proposals)
    found += _gaps(evidence, [*annotations, *proposals], near or (image.width / 2, image.height / 2))
    return sorted(found, key=lambda place: -place.worth)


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


def _gaps(evidence: Evidence, annotations: Sequence[Annotation], near: tuple[float, float]) -> list[Place]:
    """The spots that nothing covers, though they look like the inside of an object."""
    model = evidence.model
    if model is None:
        return []
    view = evidence.view(near, _REACH if max(evidence.image.shape) > 2 * _REACH * model.step else 4 * _REACH)
    assert view.inside is not None and view.depth is not None
    settled = [
        a.geometry.buffer(model.size / 2) if a.kind == "background" else a.geometry
        for a in annotations
        if not (a.origin == "rejected" and model.fills_image)  # there, a rejected shape leaves a hole to fill
    ]
    size = model.size / view.step
    room = ndimage.distance_transform_edt(np.pad(view.rasterize(settled) == 0, 1))[1:-1, 1:-1]
    likeness = ndimage.gaussian_filter(np.where(room > 1, (view.inside + view.depth) / 2, 0), size / 10)
    peaks = (likeness == ndimage.maximum_filter(likeness, int(size * 0.75) + 1)) & (likeness > _LEAST_GAP)
    plateaus, count = ndimage.label(peaks & (room > 1))
    found = []
    for spot in ndimage.maximum_position(room, plateaus, range(1, count + 1)):
        disc = shapely.Point(view.to_xy(np.array(spot))).buffer(model.size / 2)
        found.append(Place(disc, float(likeness[spot]), "Nothing is outlined here: a missed object?"))
    return found
