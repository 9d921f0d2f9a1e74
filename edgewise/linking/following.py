"""Follow objects from the last frame to the first, choosing for each frame the cheapest explanation.

A trail may go on to one detection, to two that touch (a split), or share one with another trail (a merge);
or it is missed. Backwards in time both daughters of a division are known before they meet.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.spatial import KDTree

from edgewise.linking.motion import Detections, Motion
from edgewise.runtime.progress import heartbeat

MOST_MISSED = 4  # frames in a row
_MOST_HIDDEN = 5  # frames within another's detection
_MISS = 3.5  # Costs are negative log-likelihoods.
_MISS_OF_A_SPECK = 2.0
_BIRTH = 8.5
_SPLIT_OR_MERGE = 4.5
_STALE = 1.0  # for each frame since a trail was seen
_STILL_SPLIT = 1.0  # for each frame in a row that the pieces are apart
_TOUCHING = 1.3  # the distance of two that may be merged, over the sum of their radii
_OLDEST = 4  # frames of a piece's own past that count against a split
_NEAREST = 6  # detections that a trail may go on to


@dataclass(eq=False)
class Trail:
    """One object as it is followed.

    Attributes
    ----------
    seen, doubt
        By frame: its detections, and the doubt of the link from there to the next frame that has some.
    hidden
        By frame: the trail in whose detection it lay, and its own likely centre.
    """

    centre: np.ndarray
    size: float
    radius: float
    at: int
    seen: dict[int, list[int]]
    doubt: dict[int, float] = field(default_factory=dict)
    hidden: dict[int, tuple["Trail", np.ndarray]] = field(default_factory=dict)
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(3))
    split_for: int = 0

    @property
    def first(self) -> int:
        """The earliest frame in which it was seen."""
        return min(self.seen)

    @property
    def last(self) -> int:
        """The latest frame in which it was seen."""
        return max(self.seen)


class _Groups(NamedTuple):
    """Single things and then pairs of them. A single one is both of its (n, 2) `members`."""

    members: np.ndarray
    centre: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, centre: np.ndarray, size: np.ndarray, pairs: np.ndarray) -> "_Groups":
        together = size[pairs].sum(axis=1)
        middle = (centre[pairs] * size[pairs][..., None]).sum(axis=1) / together[:, None]
        singles = np.arange(len(size)).repeat(2).reshape(-1, 2)
        return cls(np.vstack([singles, pairs]), np.vstack([centre, middle]), np.r_[size, together])

    @property
    def is_pair(self) -> np.ndarray:
        return self.members[:, 0] != self.members[:, 1]


def follow(found: Detections, motion: Motion) -> list[Trail]:
    """Return trails that hold every detection once. Their centres have the drift taken out."""
    trails, active = list[Trail](), list[Trail]()
    centre = found.centre - motion.drift[found.frame]
    for frame in reversed(range(found.frames)):
        heartbeat()
        start, stop = found.starts[frame : frame + 2]
        free = set(range(start, stop))
        if active and free:
            for own, members, doubt in _explain(active, frame, found, centre, motion):
                middle, size = found.united(members)
                _advance(own, frame, members, middle - motion.drift[frame], size, motion)
                own[0].doubt[frame] = doubt
                own[0].radius += (math.hypot(*found.radius[members]) - own[0].radius) / 2 * (len(own) == 1)
                free -= set(members)
        born = [Trail(centre[n], found.size[n], found.radius[n], frame, {frame: [n]}) for n in sorted(free)]
        trails += born
        active = [trail for trail in active if _goes_on(trail, frame, found, centre)] + born
    return trails


def _explain(
    active: list[Trail], frame: int, found: Detections, centre: np.ndarray, motion: Motion
) -> list[tuple[list[Trail], list[int], float]]:
    """The chosen links: trails with the largest first, their detections, and the doubt."""
    start, stop = found.starts[frame : frame + 2]
    gap, size, radius, split_for = np.array(
        [(each.at - frame, each.size, each.radius, each.split_for) for each in active]
    ).T
    velocity = np.array([each.velocity for each in active])
    ahead = np.cumsum(motion.persistence ** np.arange(1, gap.max() + 1))[gap.astype(int) - 1]
    expected = np.array([each.centre for each in active]) + ahead[:, None] * velocity
    close = KDTree(expected).query_pairs(
        2 * _TOUCHING * np.percentile(radius, 90) + motion.step, output_type="ndarray"
    )
    touching = (
        np.linalg.norm(np.subtract(*expected[close.T]), axis=1)
        < _TOUCHING * radius[close].sum(axis=1) + motion.step
    )
    # Two that were last seen as one may be so again after a missed frame.
    may_merge = (gap == 1) | np.array([each.at in each.hidden for each in active])
    sources = _Groups.of(expected, size, close[touching & may_merge[close].any(axis=1)])
    contacts = found.contacts[slice(*np.searchsorted(found.contacts[:, 0], (start, stop)))]
    targets = _Groups.of(
        centre[start:stop], found.size[start:stop], contacts[~found.fixed[contacts].any(axis=1)] - start
    )

    count = min(_NEAREST + 2 * len(contacts) // (stop - start), len(targets.size))
    target = KDTree(targets.centre).query(sources.centre, count)[1].ravel()
    source = np.arange(len(sources.size)).repeat(count)
    own, members = sources.members[source], targets.members[target] + start
    merging, splitting = sources.is_pair[source], targets.is_pair[target]
    frames = gap[own].mean(axis=1)
    # What the edge of the image cuts changes its size quickly.
    ratio = (targets.size[target] / sources.size[source]) ** np.where(found.on_border[members[:, 0]], 0.5, 1)
    speed = np.linalg.norm(velocity, axis=1)[own].mean(axis=1)
    cost = motion.cost(targets.centre[target] - sources.centre[source], ratio, frames, speed)
    cost += _STALE * (frames - 1)
    apart_for = split_for[own[:, 0]] + motion.age[members].min(axis=1).clip(max=_OLDEST)
    cost += _SPLIT_OR_MERGE * (merging | splitting) + _STILL_SPLIT * splitting * apart_for
    # A trail of one sighting may be a speck, and has less claim than one that is established.
    miss = np.array([_MISS if len(each.seen) > 1 else _MISS_OF_A_SPECK for each in active])
    birth = _BIRTH * (0.5 + found.score[members] / 2)
    gain = miss[own[:, 0]] + merging * miss[own[:, 1]] + birth[:, 0] + splitting * birth[:, 1] - cost
    able = np.flatnonzero((gain > 0) & ~(merging & (splitting | found.fixed[members[:, 0]])))
    chosen, doubt = _best_disjoint(np.hstack([own, members - start + len(active)])[able], gain[able])
    links = zip(own[able[chosen]].tolist(), members[able[chosen]].tolist(), doubt.tolist(), strict=True)
    return [
        (
            sorted((active[n] for n in sorted(set(trails))), key=lambda trail: -trail.size),
            sorted(set(seen)),
            d,
        )
        for trails, seen, d in links
    ]


def _best_disjoint(uses: np.ndarray, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of greatest total gain that use nothing twice, and how nearly each lost to another."""
    if not len(gain):
        return np.zeros(0, int), np.zeros(0)
    from scipy import optimize  # slow to import, and every command loads this module

    rows = np.arange(len(gain)).repeat(uses.shape[1])
    matrix = (sparse.csr_array((np.ones(uses.size), (uses.ravel(), rows))) > 0).astype(float)
    # The relaxed problem is nearly always whole-numbered, and much quicker. The rest is rounded greedily.
    relaxed = optimize.linprog(-gain, A_ub=matrix, b_ub=np.ones(matrix.shape[0]), method="highs-ds")
    chosen, used = [], set[int]()
    for row in np.lexsort((-gain, -relaxed.x.round(3))).tolist():
        if used.isdisjoint(wanted := uses[row].tolist()):
            chosen.append(row)
            used.update(wanted)
    # A rival must also make up for the other links that it would break.
    share = np.zeros(matrix.shape[0])
    share[uses[chosen]] = (gain / matrix.sum(axis=0))[chosen, None]
    shortfall = matrix.T @ share - gain
    shortfall[chosen] = np.inf
    margin = np.full(matrix.shape[0], np.inf)
    np.minimum.at(margin, uses.ravel(), shortfall[rows])
    return np.array(chosen), special.expit(-np.minimum(margin[uses[chosen]].min(axis=1), gain[chosen] / 2))


def _advance(
    own: list[Trail], frame: int, members: list[int], centre: np.ndarray, size: float, motion: Motion
) -> None:
    host, *others = own
    host.seen[frame] = members
    host.split_for = host.split_for + 1 if len(members) > 1 else 0
    centres, sizes = [each.centre for each in own], [each.size for each in own]
    step = centre - (np.average(centres, axis=0, weights=sizes) if others else host.centre)
    for each in own:
        each.velocity = 0.7 * step / (each.at - frame) + 0.3 * each.velocity
        each.centre, each.at = each.centre + step, frame
    for each in others:
        each.hidden[frame] = host, each.centre + motion.drift[frame]
    if not others:
        host.size = float(np.sqrt(host.size * size))


def _goes_on(trail: Trail, frame: int, found: Detections, centre: np.ndarray) -> bool:
    """Whether a trail is still looked for. One that has been hidden too long becomes part of its host."""
    unseen = next(reversed(trail.seen)) - frame
    if frame in trail.hidden and unseen >= _MOST_HIDDEN:
        host = trail.hidden[frame][0]
        (whole,) = host.seen[frame]
        host.centre, host.size, host.radius = centre[whole], found.size[whole], found.radius[whole]
        return False
    return trail.at - frame <= min(MOST_MISSED, len(trail.seen) + 1)
