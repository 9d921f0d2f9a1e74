"""Link a stack's sections: a number for each object through z, or for each track through time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from edgewise.linking.lineage import Spot, trace_lineage
from edgewise.linking.motion import Detections
from edgewise.linking.sections import Sections, pooled
from edgewise.linking.volumes import join_sections, within_volumes

LinkKind = Literal["z", "time", "division"]
Place = tuple[int, int]
"""A section's plane and label."""

_SURE = 0.7  # the IoU from which a link through z is in no doubt


class Link(NamedTuple):
    """Two sections of one object, or a mother and a daughter. Doubt runs from 0 (surely right) to 1."""

    earlier: Place
    later: Place
    kind: LinkKind
    doubt: float


class Gap(NamedTuple):
    """A track that lacks in a frame, where it should be at `centre`: z in planes, row and column.

    Either it lies in the track `host`, whose own part is round `host_centre` and `host_scale` times as wide.
    Or `host` is 0, and its shape is that in the frame `source`, moved by `shift`.
    """

    number: int
    source: int
    shift: np.ndarray
    centre: np.ndarray
    host: int
    host_centre: np.ndarray
    host_scale: float


@dataclass(frozen=True)
class Linking:
    """Which sections belong together.

    Attributes
    ----------
    number : (N,) ndarray
        Each section's object or track, from 1, or 0 for a proposal that its neighbours do not bear out.
        Several sections of a plane share a number where an object was split.
    parents
        The mother of each track that has one.
    gaps
        By frame.
    pairs
        The links' earlier sections, their later ones, and their doubts.
    """

    sections: Sections
    depth: int
    number: np.ndarray
    parents: dict[int, int] = field(default_factory=dict)
    gaps: dict[int, list[Gap]] = field(default_factory=dict)
    z_scale: float = 1.0
    pairs: tuple[np.ndarray, ...] = (np.zeros(0, int), np.zeros(0, int), np.zeros(0))

    def numbers(self, plane: int) -> np.ndarray:
        """Return the number of each label of a plane, from 0, so that `numbers[labels]` renumbers it."""
        return np.r_[0, self.number[slice(*self.sections.starts[plane : plane + 2])]].astype(np.uint32)

    def links(self, least_doubt: float = 0) -> list[Link]:
        """Return the links with at least this doubt, the most doubtful first."""
        first, second, doubt = self.pairs
        wanted = np.flatnonzero(doubt >= least_doubt)
        frame, place = self.sections.plane // self.depth, self.sections.place
        links = []
        for n in wanted[np.argsort(-doubt[wanted], kind="stable")]:
            a, b = first[n], second[n]
            in_time: LinkKind = "time" if self.number[a] == self.number[b] else "division"
            links.append(Link(place(a), place(b), "z" if frame[a] == frame[b] else in_time, float(doubt[n])))
        return links


def link(
    sections: Sections,
    depth: int,
    *,
    cut: Iterable[tuple[Place, Place]] = (),
    joined: Iterable[tuple[Place, Place]] = (),
    z_scale: float = 1.0,
) -> Linking:
    """Return the objects through z and the tracks through time. It reads no pixels.

    Parameters
    ----------
    depth
        The planes of each time point: all of a z-stack, and 1 for a plain time series.
    cut, joined
        The user's links, each between two sections in either order. They overrule the automatic ones.
    z_scale
        The distance between planes in pixel widths. It matters only for a file with both axes.
    """
    edits = [
        np.sort(np.array([[sections.index(*end) for end in pair] for pair in pairs], int).reshape(-1, 2))
        for pairs in (cut, joined)
    ]
    edits = [pairs[(sections.area[pairs] > 0).all(axis=1)] for pairs in edits]
    frame = sections.plane // depth
    in_frame = [frame[pairs[:, 0]] == frame[pairs[:, 1]] for pairs in edits]
    named = np.concatenate(edits).ravel()
    cuts, joins = (pairs[same] for pairs, same in zip(edits, in_frame, strict=True))
    group = _in_order(join_sections(sections, depth, cuts, joins, named))
    z_links = _z_links(sections, depth, group, joins)
    if depth == sections.planes or not (group >= 0).any():
        return Linking(sections, depth, group + 1, pairs=z_links)

    found, largest = _detections(sections, depth, group, z_scale)
    cuts, joins = (group[pairs[~same]] for pairs, same in zip(edits, in_frame, strict=True))
    spots = trace_lineage(found, cuts, joins)
    track, parents = _tracks(spots, len(found.size))
    steps = [(spot.previous.members[0], spot.members[0], spot.doubt) for spot in spots if spot.previous]
    first, second, doubt = np.reshape(steps, (-1, 3)).T
    time_links = largest[first.astype(int)], largest[second.astype(int)], doubt
    number = np.r_[track, 0][group]
    alive = number[z_links[0]] > 0
    links = tuple(np.r_[z[alive], t] for z, t in zip(z_links, time_links, strict=True))
    return Linking(sections, depth, number, parents, _gaps(spots, track, found, z_scale), z_scale, links)


def unlinked(sections: Sections) -> Linking:
    """Return the linking of unrelated pages, in which every section is an object of its own."""
    return Linking(sections, 1, _in_order(np.where(sections.area > 0, np.arange(len(sections.area)), -1)) + 1)


def _in_order(group: np.ndarray) -> np.ndarray:
    """Groups numbered from 0 in the order of their first sections; -1 stays."""
    _, first, index = np.unique(np.r_[-1, group], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[index[1:]] - 1


def _z_links(sections: Sections, depth: int, group: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, ...]:
    """From each section to its best match on the nearest later plane of its object, and the user's joins."""
    first, second, shared = within_volumes(sections, depth)
    iou = shared / (sections.area[first] + sections.area[second] - shared)
    own = np.flatnonzero((group[first] == group[second]) & (group[first] >= 0))
    own = own[np.lexsort((-iou[own], sections.plane[second[own]], first[own]))]
    own = own[np.diff(first[own], prepend=-1) > 0]
    own = own[~np.isin(first[own] << 32 | second[own], joined[:, 0] << 32 | joined[:, 1])]
    doubt = np.r_[np.clip(1 - iou[own] / _SURE, 0, 1), np.zeros(len(joined))]
    return np.r_[first[own], joined[:, 0]], np.r_[second[own], joined[:, 1]], doubt


def _detections(
    sections: Sections, depth: int, group: np.ndarray, z_scale: float
) -> tuple[Detections, np.ndarray]:
    """The groups as detections, and the largest section of each."""
    own = np.flatnonzero(group >= 0)
    own = own[np.argsort(sections.area[own], kind="stable")]
    owner, area = group[own], sections.area[own]
    size = np.bincount(owner, area)
    largest = np.zeros(len(size), int)
    largest[owner] = own
    frame = sections.plane[largest] // depth
    places = z_scale * (sections.plane[own] % depth), *sections.centre[own].T
    ends = group[np.array(sections.contacts[:2])]
    ends = np.sort(ends[:, (ends >= 0).all(axis=0) & (ends[0] != ends[1])], axis=0)
    return Detections(
        starts=np.searchsorted(frame, np.arange(sections.planes // depth + 1)),
        frame=frame,
        centre=np.column_stack([np.bincount(owner, area * each) / size for each in places]),
        size=size,
        radius=np.sqrt(sections.area[largest] / np.pi),
        score=np.bincount(owner, area * sections.score[own]) / size,
        fixed=np.bincount(owner, sections.fixed[own]) > 0,
        on_border=np.bincount(owner, sections.on_border[own]) > 0,
        contacts=np.column_stack(pooled(ends[0], ends[1], np.ones(ends.shape[1]))[:2]),
    ), largest


def _tracks(spots: list[Spot], count: int) -> tuple[np.ndarray, dict[int, int]]:
    """Each detection's track, and the tracks' mothers. Both daughters get new numbers."""
    track, parents, last = np.zeros(count, int), {}, 0
    children = Counter(spot.previous for spot in spots)
    for spot in spots:
        before = int(track[spot.previous.members[0]]) if spot.previous else 0
        if before and children[spot.previous] == 1:
            track[spot.members] = before
            continue
        last += 1
        track[spot.members] = last
        if before:
            parents[last] = before
    return track, parents


def _gaps(spots: list[Spot], track: np.ndarray, found: Detections, z_scale: float) -> dict[int, list[Gap]]:
    gaps, scale = defaultdict(list), np.array([z_scale, 1, 1])
    for spot in spots:
        before, number = spot.previous, int(track[spot.members[0]])
        if not before or before.frame + 1 == spot.frame or track[before.members[0]] != number:
            continue
        (start, size), (stop, _) = found.united(before.members), found.united(spot.members)
        for frame in range(before.frame + 1, spot.frame):
            share = (frame - before.frame) / (spot.frame - before.frame)
            source, origin = (before.frame, start) if share <= 0.5 else (spot.frame, stop)
            centre, host, rest, wider = start + share * (stop - start), 0, start, 1.0
            if frame in spot.hidden:
                whole, centre = spot.hidden[frame]
                part = min(size / found.size[whole], 0.5)
                rest = (found.centre[whole] - part * centre) / (1 - part)
                host, wider = int(track[whole]), np.sqrt((1 - part) / part)
            shift = np.rint((centre - origin) / scale).astype(int)
            gaps[frame].append(Gap(number, source, shift, centre / scale, host, rest / scale, wider))
    return dict(gaps)
