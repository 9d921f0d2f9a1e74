"""From trails to a lineage: pieces rejoin their object, specks go, daughters find their mother."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from edgewise.linking.following import Trail, follow
from edgewise.linking.motion import Detections, Motion
from edgewise.linking.volumes import weighted_median

_BRIEF = 3  # frames; what is seen beside another object for no longer is a piece of it
_DIVISION = 9.0  # the highest cost of one
_OFF_CENTRE, _PLAY = 2.5, 0.3  # the cost of daughters whose middle is off their mother, and its play in radii
_UNEQUAL, _NOT_ADDING_UP = 0.4, 0.5  # usual log ratios: of the daughters' sizes, and of their sum to hers
_LATE, _SISTER_FIRST = 1.0, 2.0  # the costs of each frame without a daughter, and of an older sister
_FROM_OUTSIDE = 3.0  # the cost of a daughter on the image's edge, who may just have wandered in
_MOTHER_MISSED = 2  # frames; a nucleus in mitosis looks unlike those that were traced


@dataclass(eq=False)
class Spot:
    """One object in one frame.

    Attributes
    ----------
    members
        Its detections: more than one where it was split.
    previous, doubt
        What it was before, or its mother, and the doubt of that link.
    hidden
        For frames between the two: a detection that had swallowed it, and its own likely centre.
    """

    frame: int
    members: list[int]
    previous: "Spot | None" = None
    doubt: float = 0.0
    hidden: dict[int, tuple[int, np.ndarray]] = field(default_factory=dict)


def trace_lineage(found: Detections, cut: np.ndarray, joined: np.ndarray) -> list[Spot]:
    """Return the spots that are believed, by frame. `cut` and `joined` are the user's (n, 2) detections."""
    if not len(found.size):
        return []
    motion, kept = Motion.fit(found), found.fixed.copy()
    kept[np.r_[cut.ravel(), joined.ravel()]] = True
    trails = _without_pieces(follow(found, motion), found, kept)
    believed = _believed(trails, found, kept)
    spots = {trail: _spots(trail) for trail in believed}
    for cost, mother, daughters in _divisions(spots, found, motion):
        for daughter in daughters:
            daughter.previous, daughter.hidden = mother, {}
            daughter.doubt = float(special.expit((cost - _DIVISION) / 2 + 1))
    every = sorted((spot for own in spots.values() for spot in own), key=lambda spot: spot.frame)
    _apply_edits(every, cut, joined)
    return every


def _without_pieces(trails: list[Trail], found: Detections, kept: np.ndarray) -> list[Trail]:
    """Give back to its host what a trail holds while it is more often part of the host than beside it."""
    touching = set(map(tuple, np.vstack([found.contacts, found.contacts[:, ::-1]]).tolist()))
    for trail in sorted(trails, key=lambda trail: len(trail.seen)):
        hosts = Counter(host for host, _ in trail.hidden.values())
        if not hosts:
            continue
        host, beside = hosts.most_common(1)[0][0], []
        for frame, members in sorted(trail.seen.items()):
            theirs = host.seen.get(frame, [])
            if kept[members + theirs].any() or not any((a, b) in touching for a in members for b in theirs):
                break
            beside.append(frame)
        within = sorted(frame for frame, (other, _) in trail.hidden.items() if other is host)
        whole_again = len(host.seen.get(trail.last + 1, [])) > 1 and within[0] < trail.first
        brief = _BRIEF if trail.last < found.frames - 1 else 1  # The series may end soon after a division.
        if len(beside) == len(trail.seen) and (len(beside) <= max(brief, len(within) - 4) or whole_again):
            pieces = beside
        else:  # A mother that was split by mistake, shortly before she divided.
            apart = min(trail.seen.keys() - set(beside), default=trail.last)
            parted = max((frame for frame in within if frame < apart), default=-1)
            pieces = [frame for frame in beside if frame < parted]
            pieces = pieces if within[0] < trail.first and len(pieces) <= _BRIEF else []
        for frame in pieces:
            host.seen[frame] = host.seen[frame] + trail.seen.pop(frame)
    return [trail for trail in trails if trail.seen]


def _believed(trails: list[Trail], found: Detections, kept: np.ndarray) -> list[Trail]:
    """Those with more than a few poor sightings. Less is asked where a trail may go on unseen."""
    members = [np.concatenate(list(trail.seen.values())) for trail in trails]
    scores = [np.array([found.score[own].max() for own in trail.seen.values()]) for trail in trails]
    evidence = np.array([(each**2).sum() for each in scores])
    sighting = weighted_median(np.array([(each**2).mean() for each in scores]), evidence)
    enough = min(2.5 * sighting, 0.3 * weighted_median(evidence, evidence))
    return [
        trail
        for trail, own, amount in zip(trails, members, evidence, strict=True)
        if kept[own].any()
        or amount >= (min(enough, 0.8 * sighting) if _runs_out(trail, own, found) else enough)
    ]


def _runs_out(trail: Trail, members: np.ndarray, found: Detections) -> bool:
    at_the_edge = found.on_border[members].all() and len(trail.seen) > 1
    return bool(trail.first == 0 or trail.last == found.frames - 1 or at_the_edge)


def _spots(trail: Trail) -> list[Spot]:
    spots = list[Spot]()
    for frame, members in sorted(trail.seen.items()):
        spot = Spot(frame, members)
        if spots:
            spot.previous, spot.doubt = spots[-1], trail.doubt[spots[-1].frame]
            for at in filter(trail.hidden.__contains__, range(spots[-1].frame + 1, frame)):
                host, centre = trail.hidden[at]
                if at in host.seen:
                    spot.hidden[at] = host.seen[at][0], centre
        spots.append(spot)
    return spots


def _divisions(
    spots: dict[Trail, list[Spot]], found: Detections, motion: Motion
) -> list[tuple[float, Spot, tuple[Spot, Spot]]]:
    """For trails that begin from nothing: the cost, the mother and the two daughters, the likeliest first."""
    by_frame, following = defaultdict[int, list[Spot]](list), dict[Spot, Spot]()
    for own in spots.values():
        following |= itertools.pairwise(own)
        for spot in own:
            by_frame[spot.frame].append(spot)
    trees = {at: KDTree(found.centre[[spot.members[0] for spot in own]]) for at, own in by_frame.items()}
    reach = 5 * motion.radius + 3 * motion.step

    def near(spot: Spot, frames: range) -> list[Spot]:
        place = found.centre[spot.members[0]] - motion.drift[spot.frame]
        return [
            by_frame[at][n]
            for at in frames
            if at in trees
            for n in trees[at].query_ball_point(place + motion.drift[at], reach)
        ]

    options = []
    for orphan in (own[0] for own in spots.values() if own[0].frame > 0):
        at = orphan.frame
        orphans = [
            each for each in near(orphan, range(at, at + 3)) if not each.previous and each is not orphan
        ]
        for mother in near(orphan, range(at - 1 - _MOTHER_MISSED, at)):
            for sister in [following[mother]] if mother in following else orphans:
                cost = _division_cost(mother, orphan, sister, following, found, motion)
                if cost < _DIVISION:
                    options.append((cost, mother, (orphan, sister)))
    chosen, mothers, daughters = [], set[Spot](), set[Spot]()
    for option in sorted(options, key=lambda option: option[0]):
        if option[1] not in mothers and daughters.isdisjoint(option[2]):
            chosen.append(option)
            mothers.add(option[1])
            daughters.update(option[2])
    return chosen


def _division_cost(
    mother: Spot, orphan: Spot, sister: Spot, following: dict[Spot, Spot], found: Detections, motion: Motion
) -> float:
    """How unlikely a division is. Daughters are alike, share her size, and lie to either side of her."""
    if sister not in following and sister.frame < found.frames - 2:
        return np.inf
    (origin, whole), (one, size), (other, sisters) = (
        found.united(s.members) for s in (mother, orphan, sister)
    )
    origin, one, other = (
        c - motion.drift[s.frame] for c, s in ((origin, mother), (one, orphan), (other, sister))
    )
    radius = max(float(np.linalg.norm(found.radius[mother.members])), motion.radius)
    if earlier := mother.previous:  # She may have condensed, or been seen in part.
        whole = max(whole, min(found.united(earlier.members)[1], 1.5 * whole))
    late = orphan.frame + sister.frame - 2 * mother.frame - 2
    spread = np.hypot(_PLAY * radius, motion.step) ** 2 * (1 + late / 2)
    return float(
        _OFF_CENTRE * np.log1p((((one + other) / 2 - origin) ** 2).sum() / (3 * spread))
        + max(np.linalg.norm(one - other) / radius - 3, 0) ** 2
        + 2 * np.log1p((np.log(size / sisters) / _UNEQUAL) ** 2)
        + 2 * np.log1p((np.log((size + sisters) / whole) / _NOT_ADDING_UP) ** 2)
        + _LATE * late
        + _SISTER_FIRST * (sister.frame < orphan.frame)
        + _FROM_OUTSIDE * found.on_border[orphan.members].any()
    )


def _apply_edits(spots: list[Spot], cut: np.ndarray, joined: np.ndarray) -> None:
    """Change the user's links and no others, but for the two ends that a join leaves loose."""
    spot_of = {member: spot for spot in spots for member in spot.members}
    given = set[Spot]()
    for first, second in joined.tolist():
        earlier, later = spot_of[first], spot_of[second]
        if earlier.frame == later.frame:
            continue
        left = later.previous
        rivals = [each for each in spots if each.previous is earlier and each not in given]
        # A track that began from nothing becomes a daughter. Otherwise the two tracks were swapped.
        if left and left is not earlier and len(rivals) == 1:
            rivals[0].previous = left if left.frame < rivals[0].frame else None
            rivals[0].doubt, rivals[0].hidden = 0.5, {}
        later.previous, later.doubt, later.hidden = earlier, 0.0, later.hidden if left is earlier else {}
        given.add(later)
    for first, second in cut.tolist():
        earlier, later = spot_of[first], spot_of[second]
        ancestor = later.previous
        while ancestor and ancestor.frame > earlier.frame:
            ancestor = ancestor.previous
        if ancestor is earlier:
            later.previous = None
