"""How imported annotations join those that an image has, so that no object gets a second outline."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.geometry import rasterize
from edgewise.geometry.polygons import same_objects
from edgewise.image import Image
from edgewise.measuring.counted import counted_objects

_PIXEL_STEP = 0.75  # As far as an outline can move by being turned into pixels.
_ROUNDING = 0.02


def join(
    old: Mapping[str, Annotation],
    new: Sequence[Annotation],
    image: Image,
    *,
    replace: bool,
    proposed: Sequence[Annotation] = (),
) -> tuple[list[Annotation], list[str]]:
    """Which of `new` to add, and the ids of those in `old` that give way. All lie on the open plane.

    A shape that is already there stays as it is, with its tracing and origin, even if it comes back as
    exports hold it: cut back by excluded regions, or in a mask by its neighbours. Another outline of the same
    object takes the old one's place, though a proposal never takes a person's. With `replace`, all other old
    objects, complete regions and checked frames go too. What the model has `proposed` already is not added.
    """
    ids, before = list(old), list(old.values())
    repeats = _repeats(new, [*proposed, *before], image)
    staying = {index - len(proposed) for indices in repeats.values() for index in indices}
    fresh = [each for index, each in enumerate(new) if index not in repeats]
    others = [index for index in range(len(before)) if index not in staying]
    if replace:
        return fresh, [ids[at] for at in others if before[at].is_result or before[at].is_reviewed_area]

    ours = [index for index, each in enumerate(fresh) if each.is_result]
    theirs = [index for index in others if before[index].is_result]
    pairs = same_objects([fresh[at].geometry for at in ours], [before[at].geometry for at in theirs])
    rivals = [(ours[i], theirs[j]) for i, j in pairs]
    rivals = [(i, j) for i, j in rivals if bool(fresh[i].inside) == bool(before[j].inside)]
    beaten = {i for i, j in rivals if before[j].is_outline and not fresh[i].is_outline}
    gone = {ids[j]: None for i, j in rivals if i not in beaten}
    return [each for index, each in enumerate(fresh) if index not in beaten], list(gone)


def _repeats(new: Sequence[Annotation], old: Sequence[Annotation], image: Image) -> dict[int, list[int]]:
    """For each new annotation that says nothing but what old ones do, the indices of those."""
    # As in an export, a person's outlines lie over the proposals.
    order = sorted(range(len(old)), key=lambda index: old[index].is_trusted)
    counted = counted_objects([old[index] for index in order], image)
    indices, exported = [order[at] for at in counted], list(counted.values())
    pairs = _coinciding(new, old)
    found = {i for i, _ in pairs}
    rest = [i for i, each in enumerate(new) if i not in found and each.is_result]
    cut = [new[i] for i in rest]
    pairs += [(rest[i], indices[j]) for i, j in (*_coinciding(cut, exported), *_same_pixels(cut, exported))]
    repeats = defaultdict(list)
    for i, j in pairs:
        repeats[i].append(j)
    return repeats


def _coinciding(new: Sequence[Annotation], old: Sequence[Annotation]) -> list[tuple[int, int]]:
    """The index pairs of annotations that say the same, and whose outlines differ only by rounding."""
    ours, theirs = (np.fromiter((each.geometry for each in some), dtype=object) for some in (new, old))
    i, j = shapely.STRtree(theirs).query(ours)
    alike = (np.abs(shapely.bounds(ours[i]) - shapely.bounds(theirs[j])) < 4 * _PIXEL_STEP).all(axis=1)
    i, j = i[alike], j[alike]
    is_pixelated = np.array([_is_pixelated(each) for each in ours[i]], bool)
    close = shapely.hausdorff_distance(ours[i], theirs[j]) <= np.where(is_pixelated, _PIXEL_STEP, _ROUNDING)
    pairs = zip(i[close].tolist(), j[close].tolist(), strict=True)
    return [(i, j) for i, j in pairs if _says_the_same(new[i], old[j])]


def _same_pixels(new: Sequence[Annotation], old: Sequence[Annotation]) -> Iterator[tuple[int, int]]:
    """The index pairs where a new object is an old one's pixels, with or without those under later ones."""
    tree = shapely.STRtree([each.geometry for each in old])
    for i, each in enumerate(new):
        area = each.geometry
        near = np.sort(tree.query(area)) if _is_pixelated(area) else np.empty(0, int)
        for j in near.tolist():
            box = old[j].geometry.envelope.buffer(1, join_style="mitre")
            if not (box.covers(area.envelope) and _says_the_same(each, old[j])):
                continue
            left, top, right, bottom = map(int, box.bounds)
            paint = partial(rasterize, shape=(bottom - top + 1, right - left + 1), origin=(top, left))
            pixels, later = paint([area]) > 0, [k for k in sorted(tree.query(box)) if k >= j]
            later = [k for k in later if bool(old[k].inside) == bool(old[j].inside)]
            if any(np.array_equal(pixels, paint(tree.geometries[some]) == 1) for some in ([j], later)):
                yield i, j


def _is_pixelated(geometry: shapely.Geometry) -> bool:
    return not (shapely.get_coordinates(geometry) % 1).any()


def _says_the_same(new: Annotation, old: Annotation) -> bool:
    return (
        (new.kind, new.is_trusted, new.is_result) == (old.kind, old.is_trusted, old.is_result)
        and (new.baseline, new.to_plane) == (old.baseline, old.to_plane)
        and new.class_name in (None, old.class_name)
        and not new.is_rough
    )
