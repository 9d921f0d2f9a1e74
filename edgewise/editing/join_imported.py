"""How imported annotations join those that an image has, so that no object gets a second outline."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.geometry.polygons import same_objects

_PIXEL_STEP = 0.75  # As far as an outline can move by being turned into pixels.
_ROUNDING = 0.02


def join(
    old: Mapping[str, Annotation],
    new: Sequence[Annotation],
    *,
    replace: bool,
    proposed: Sequence[Annotation] = (),
) -> tuple[list[Annotation], list[str]]:
    """Which of `new` to add, and the ids of those in `old` that give way. All lie on one plane.

    A shape that is already there stays as it is, with its tracing and origin. Another outline of the same
    object takes the old one's place, though a proposal never takes a person's. With `replace`, all other old
    objects and complete regions go too. What the model has `proposed` already is not added either.
    """
    ids, before = list(old), list(old.values())
    repeats = _repeats(new, before)
    staying = set(repeats.values())
    known = repeats | _repeats(new, proposed)
    fresh = [each for index, each in enumerate(new) if index not in known]
    others = [index for index in range(len(before)) if index not in staying]
    if replace:
        return fresh, [ids[at] for at in others if before[at].is_result or before[at].kind == "complete"]

    ours = [index for index, each in enumerate(fresh) if each.is_result]
    theirs = [index for index in others if before[index].is_result]
    pairs = same_objects([fresh[at].geometry for at in ours], [before[at].geometry for at in theirs])
    rivals = [(ours[i], theirs[j]) for i, j in pairs]
    beaten = {i for i, j in rivals if before[j].is_outline and not fresh[i].is_outline}
    gone = {ids[j]: None for i, j in rivals if i not in beaten}
    return [each for index, each in enumerate(fresh) if index not in beaten], list(gone)


def _repeats(new: Sequence[Annotation], old: Sequence[Annotation]) -> dict[int, int]:
    """For each new annotation that says nothing but what an old one does, the index of that."""
    ours, theirs = (np.fromiter((each.geometry for each in some), dtype=object) for some in (new, old))
    i, j = shapely.STRtree(theirs).query(ours)
    alike = (np.abs(shapely.bounds(ours[i]) - shapely.bounds(theirs[j])) < 4 * _PIXEL_STEP).all(axis=1)
    i, j = i[alike], j[alike]
    is_pixelated = np.array([not (shapely.get_coordinates(each) % 1).any() for each in ours[i]], bool)
    close = shapely.hausdorff_distance(ours[i], theirs[j]) <= np.where(is_pixelated, _PIXEL_STEP, _ROUNDING)
    pairs = zip(i[close].tolist(), j[close].tolist(), strict=True)
    return {i: j for i, j in pairs if _says_the_same(new[i], old[j])}


def _says_the_same(new: Annotation, old: Annotation) -> bool:
    return (
        (new.kind, new.is_trusted, new.is_result) == (old.kind, old.is_trusted, old.is_result)
        and new.class_name in (None, old.class_name)
        and not new.is_rough
    )
