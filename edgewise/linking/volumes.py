"""Sections into objects through z, by mean-affinity agglomeration.

Two groups of sections are joined while their overlaps, each counted by its IoU, outweigh the borders
between them. So a split or a merge on one plane is outvoted by the planes round it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from edgewise.linking.sections import Pairs, Sections, pooled
from edgewise.runtime.progress import heartbeat

_JOINING = 0.35  # the least mean affinity
_JOINING_IN_A_FILLED_IMAGE = 0.2
_ABSORBING = 0.15  # the same for a fragment, on a background
_ACROSS_A_GAP = 0.5  # the weight of an overlap that skips a plane
_FRAGMENT = 0.33  # of the evidence that an object of its width usually has
_FRAGMENT_IN_A_FILLED_IMAGE = 0.2  # where every section is part of something
_NARROWEST = 0.4  # of the usual width; a narrower object needs no less evidence
_WAIST = 0.65  # of the smaller of the two areas that it lies between
_CAP = 0.8  # the share of it that must lie on the next section
_NEVER = 1e30  # the weight of a border that must stay


class _Graph(NamedTuple):
    """Edges between groups. Their mean affinity is `mass / weight`."""

    first: np.ndarray
    second: np.ndarray
    mass: np.ndarray
    weight: np.ndarray

    def between(self, group: np.ndarray) -> "_Graph":
        """The graph after each node has become `group[node]`."""
        ends = group[self.first], group[self.second]
        apart = ends[0] != ends[1]
        low, high = np.minimum(*ends)[apart], np.maximum(*ends)[apart]
        return _Graph(*pooled(low, high, self.mass[apart]), pooled(low, high, self.weight[apart]).pixels)


def join_sections(
    sections: Sections, depth: int, cut: np.ndarray, joined: np.ndarray, named: np.ndarray
) -> np.ndarray:
    """Return a group for each section, or -1 for one that the planes round it do not bear out.

    Every `depth` planes are a volume of their own. `cut` and `joined` are (n, 2) sections that must not,
    and must, be in one group. Like the user's outlines, the `named` sections are never dropped.
    """
    count = len(sections.area)
    if not count:
        return np.zeros(0, int)
    overlaps = within_volumes(sections, depth)
    kept = sections.fixed.copy()
    kept[named] = True
    group = np.arange(count)
    if depth > 1:
        beside = cut[sections.plane[cut[:, 0]] == sections.plane[cut[:, 1]]]
        graph = _graph(sections, overlaps, np.vstack([beside, _rival_outlines(sections, overlaps)]))
        group = _with_caps(sections, overlaps, _agglomerated(graph, group, _JOINING))
        if sections.fills_image:
            group = _agglomerated(graph, group, _JOINING_IN_A_FILLED_IMAGE)
        else:
            group = _cut_at_waists(sections, group)
        fragment = _are_fragments(sections, depth, group) & (np.bincount(group, kept, group.max() + 1) == 0)
        group = _absorbed(graph, group, fragment, 0 if sections.fills_image else _ABSORBING)
        kept = ~fragment[group] | sections.fills_image
    present = (sections.area > 0) & (kept | (depth == 1))
    return np.where(present, _edited(sections, group, cut, joined), -1)


def _edited(sections: Sections, group: np.ndarray, cut: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """The groups, parted between the planes of each cut and then united by the joins."""
    group = group.copy()
    for first, second in cut.tolist():
        if group[first] == group[second] and sections.plane[first] < sections.plane[second]:
            group[(group == group[second]) & (sections.plane >= sections.plane[second])] = group.max() + 1
    return _components(group[joined], group.max() + 1)[group]


def within_volumes(sections: Sections, depth: int) -> Pairs:
    """Return the overlaps of sections that belong to the same time point."""
    first, second, _ = sections.overlaps
    same = sections.plane[first] // depth == sections.plane[second] // depth
    return Pairs(*(column[same] for column in sections.overlaps))


def _graph(sections: Sections, overlaps: Pairs, apart: np.ndarray) -> _Graph:
    area, score = sections.area, sections.score
    first, second, shared = overlaps
    weight = shared * _ACROSS_A_GAP ** (sections.plane[second] - sections.plane[first] - 1)
    mass = weight * shared / (area[first] + area[second] - shared)
    # A border weighs as much as the smaller section's part beside it, as far as both are believed.
    left, right, length = sections.contacts
    border = length * np.sqrt(np.minimum(area[left], area[right]) * (score[left] * score[right] + 1e-3))
    return _Graph(
        np.r_[first, left, apart[:, 0]],
        np.r_[second, right, apart[:, 1]],
        np.r_[mass, np.zeros(len(left) + len(apart))],
        np.r_[weight, border, np.full(len(apart), _NEVER)],
    )


def _rival_outlines(sections: Sections, overlaps: Pairs) -> np.ndarray:
    """(n, 2) outlines of one plane that overlap the same section, and so might be fused through it."""
    count = len(sections.area)
    own, other = np.r_[overlaps.first, overlaps.second], np.r_[overlaps.second, overlaps.first]
    own, other = own[sections.fixed[own]], other[sections.fixed[own]]
    _, column = np.unique(other * sections.planes + sections.plane[own], return_inverse=True)
    meets = sparse.csr_array((np.ones(len(own)), (own, column)), shape=(count, len(own)))
    return np.column_stack(sparse.triu(meets @ meets.T, 1).nonzero())


def _agglomerated(graph: _Graph, group: np.ndarray, least: float) -> np.ndarray:
    """Join, round by round, all groups that are each other's best neighbour, above the `least` affinity."""
    graph, rng = graph.between(group), np.random.default_rng(0)
    while True:
        heartbeat()
        strong = np.flatnonzero(graph.mass > least * graph.weight)
        if not len(strong):
            return group
        first, second = graph.first[strong], graph.second[strong]
        # Ties are broken at random: in order, a column of equal sections would join one at a time.
        affinity = graph.mass[strong] / graph.weight[strong] + 1e-9 * rng.random(len(strong))
        best = np.zeros(len(group))
        np.maximum.at(best, np.r_[first, second], np.r_[affinity, affinity])
        mutual = (best[first] == affinity) & (best[second] == affinity)
        renamed = np.arange(len(group))
        renamed[second[mutual]] = first[mutual]
        group, graph = renamed[group], graph.between(renamed)


def _with_caps(sections: Sections, overlaps: Pairs, group: np.ndarray) -> np.ndarray:
    """Join a group that ends to one that begins on the next plane, if the smaller lies within the larger.

    Where planes are far apart, the cap of an object is much smaller than the section beside it.
    """
    area, plane = sections.area, sections.plane
    first, second, shared = overlaps
    begins, ends = np.full(len(group), sections.planes), np.zeros(len(group), int)
    np.minimum.at(begins, group, plane)
    np.maximum.at(ends, group, plane)
    meet = (ends[group[first]] == plane[first]) & (begins[group[second]] == plane[second])
    meet &= (plane[second] == plane[first] + 1) & (shared > _CAP * np.minimum(area[first], area[second]))
    longer = (ends - begins)[group[first]] - (ends - begins)[group[second]]
    meet &= longer * (area[first] - area[second]) >= 0  # A wide section on one plane is no body.
    renamed, has_next, has_previous = np.arange(len(group)), set[int](), set[int]()
    pairs = np.c_[group[first], group[second]][meet][np.argsort(-shared[meet], kind="stable")]
    for lower, upper in pairs.tolist():
        if lower not in has_next and upper not in has_previous:
            renamed[upper] = lower
            has_next.add(lower)
            has_previous.add(upper)
    return _components(np.c_[np.arange(len(group)), renamed], len(group))[group]


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    edges = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(edges, directed=False)[1]


def _cut_at_waists(sections: Sections, group: np.ndarray) -> np.ndarray:
    """Part objects that lie on top of each other, where the area falls and then rises again."""
    owner, plane, area = pooled(group, sections.plane, sections.area)
    begins = np.diff(owner, prepend=-1) > 0
    bounds = np.r_[np.flatnonzero(begins), len(owner)]
    for start, stop in itertools.pairwise(bounds):
        if stop - start >= 3:
            begins[start + _waists(area[start:stop])] = True
    part = np.cumsum(begins)[
        np.searchsorted(owner << 32 | plane, group.astype(np.int64) << 32 | sections.plane)
    ]
    return part - 1


def _waists(area: np.ndarray) -> np.ndarray:
    """The places of a profile's deep minima. One odd plane counts for half."""
    padded = np.r_[area[0], area, area[-1]]
    smooth = (np.median([padded[:-2], area, padded[2:]], axis=0) + area) / 2
    bulge = np.minimum(np.maximum.accumulate(smooth), np.maximum.accumulate(smooth[::-1])[::-1])
    edges = np.flatnonzero(np.diff(smooth < _WAIST * bulge)).reshape(-1, 2) + 1
    return np.array([start + area[start:stop].argmin() for start, stop in edges], int)


def _are_fragments(sections: Sections, depth: int, group: np.ndarray) -> np.ndarray:
    """For each group, whether it has far fewer and poorer sections than is usual for its width."""
    owner, plane, area = pooled(group, sections.plane, sections.area)
    believed = pooled(group, sections.plane, sections.area * sections.score**2).pixels
    evidence = np.bincount(owner, believed / np.maximum(area, 1))
    width = np.zeros(len(evidence))
    np.maximum.at(width, owner, np.sqrt(area))
    usual_evidence, usual_width = (weighted_median(each, evidence) for each in (evidence, width))
    relative = np.clip(width / max(usual_width, 1), _NARROWEST, 1)
    z = plane % depth
    relative[owner[(z == 0) | (z == depth - 1)]] /= 2  # The rest may lie beyond the stack.
    # Where objects are hardly thicker than a plane, the neighbours have no say.
    share = _FRAGMENT_IN_A_FILLED_IMAGE if sections.fills_image else _FRAGMENT
    return (evidence < share * usual_evidence * relative) & (usual_evidence > 1)


def _absorbed(graph: _Graph, group: np.ndarray, fragment: np.ndarray, least: float) -> np.ndarray:
    """Give each fragment to the object that it overlaps most, if their affinity is at least `least`."""
    for _ in range(3):
        first, second, mass, weight = graph.between(group)
        own, other, mass, weight = np.r_[first, second], np.r_[second, first], *np.tile([mass, weight], 2)
        able = np.flatnonzero(fragment[own] & ~fragment[other] & (mass >= least * weight))
        able = able[np.lexsort((weight[able], mass[able]))]
        renamed = np.arange(len(fragment))
        renamed[own[able]] = other[able]
        group = renamed[group]
    return group


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the value that has half of the weight below it."""
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(total, total[-1] / 2)])
