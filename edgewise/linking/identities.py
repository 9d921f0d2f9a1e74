"""The values of a label stack, where they already say which sections are one object."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from edgewise.linking.links import Linking, Place
from edgewise.linking.sections import Sections

_NEAR = 2  # the distance of two sections, over the sum of their radii
_PERSISTENT = 0.9  # the share of the recurring values that must recur near by


def has_identities(sections: Sections) -> bool:
    """Return whether values follow objects from plane to plane, and are not counted anew on each."""
    first, second = _successive(sections, sections.value)
    beside = sections.plane[second] == sections.plane[first] + 1
    first, second = first[beside], second[beside]
    radius = np.sqrt(sections.area / np.pi)
    distance = np.linalg.norm(sections.centre[first] - sections.centre[second], axis=1)
    overlapping = np.isin(first << 32 | second, sections.overlaps.first << 32 | sections.overlaps.second)
    near = overlapping | (distance < _NEAR * (radius[first] + radius[second]))
    return bool(len(near) and near.mean() >= _PERSISTENT)


def with_identities(
    linking: Linking, cut: Iterable[tuple[Place, Place]], joined: Iterable[tuple[Place, Place]]
) -> Linking:
    """Return a linking in which sections keep their values as numbers, but for the user's later changes.

    A section without a value takes one from those that it was linked to, or else gets a new number.
    """
    sections, automatic = linking.sections, linking.number
    value = _edited(linking, cut, joined)
    taken = np.where(np.arange(automatic.max() + 1) > 0, value.max() + np.arange(automatic.max() + 1), 0)
    taken[automatic[value > 0]], taken[0] = value[value > 0], 0
    number = np.where(value > 0, value, taken[automatic])

    frame = sections.plane // linking.depth
    begins = dict(zip(number[::-1].tolist(), frame[::-1].tolist(), strict=True))
    ends = dict(zip(number.tolist(), frame.tolist(), strict=True))
    first, second, doubt = linking.pairs
    in_turn = [ends[a] < begins[b] for a, b in np.c_[number[first], number[second]].tolist()]
    divides = (automatic[first] != automatic[second]) & np.array(in_turn, bool)
    parents = dict(zip(number[second[divides]].tolist(), number[first[divides]].tolist(), strict=True))
    own = divides | ((number[first] == number[second]) & (value[first] * value[second] == 0))
    earlier, later = _successive(sections, value)
    pairs = np.r_[first[own], earlier], np.r_[second[own], later], np.r_[doubt[own], np.zeros(len(later))]
    return replace(linking, number=number, parents=parents, gaps={}, pairs=pairs)


def _successive(sections: Sections, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each section that has a value, and the next with the same."""
    order = np.flatnonzero((value > 0) & (sections.area > 0))
    order = order[np.argsort(value[order], kind="stable")]
    same = value[order[1:]] == value[order[:-1]]
    return order[:-1][same], order[1:][same]


def _edited(
    linking: Linking, cut: Iterable[tuple[Place, Place]], joined: Iterable[tuple[Place, Place]]
) -> np.ndarray:
    """The values, where a cut gives the rest of an object a new one, and a join swaps the rests of two.

    A join that makes a division ends the mother's value, and begins the daughter's.
    """
    sections, automatic = linking.sections, linking.number
    frame = sections.plane // linking.depth
    value = np.where(sections.area > 0, sections.value, 0)
    edits = [
        (*sorted(sections.index(*end) for end in pair), is_join)
        for pairs, is_join in ((cut, False), (joined, True))
        for pair in pairs
    ]
    for first, second, is_join in sorted(edits, key=lambda edit: edit[1]):
        own, other = value[first], value[second]
        in_time = frame[first] < frame[second]
        onwards = frame >= frame[second] if in_time else sections.plane >= sections.plane[second]
        if not own or not other or (own == other) == is_join:
            continue
        if not is_join:
            value[onwards & (value == other)] = value.max() + 1
        elif not in_time:
            value[value == other] = own
        elif linking.parents.get(automatic[second]) == automatic[first]:
            for earlier in np.intersect1d([own, other], value[~onwards]):
                value[onwards & (value == earlier)] = value.max() + 1
        else:
            value[onwards] = np.select([value == other, value == own], [own, other], value)[onwards]
    return value
