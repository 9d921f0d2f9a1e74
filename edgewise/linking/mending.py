"""A linked stack's labels, in which neighbouring planes and frames mend misses and merges."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from edgewise.linking.links import Gap, Linking
from edgewise.linking.sections import REACH, PlaneObjects, pooled

_THICK = 10  # planes, from which an object hardly changes between two
_LEAST_ROOM = 0.3  # the share of a missed object's place that must be free


class _Numbered(NamedTuple):
    """A plane's labels by number, the pixels of the user's outlines, and those that are settled."""

    labels: np.ndarray
    fixed: np.ndarray
    settled: np.ndarray | bool


class Mender:
    """Makes the (H, W) labels of each plane, by object or track.

    The user's outlines keep exactly their pixels. Asking in order is quickest.
    """

    def __init__(self, planes: Sequence[PlaneObjects], linking: Linking) -> None:
        self._planes, self._linking = planes, linking
        number, plane, _ = pooled(linking.number, linking.sections.plane, linking.sections.area)
        number, _, thickness = pooled(number, plane // linking.depth, np.ones(len(number)))
        self._is_thick = np.isin(np.arange(number.max(initial=0) + 1), number[thickness >= _THICK])
        self._is_thick[0] = False
        self._numbered = lru_cache(2 * REACH + 1)(self._read)

    def labels(self, plane: int) -> np.ndarray:
        """Return the labels of one plane."""
        linking = self._linking
        numbered, fixed, settled = self._numbered(plane)
        if settled is True:
            return numbered
        frame, z = divmod(plane, linking.depth)
        reach = range(max(-REACH, -z), min(REACH + 1, linking.depth - z))
        near = {step: self._numbered(plane + step).labels for step in reach}
        labels = numbered.copy()
        for before, after in (-2, 1), (-1, 2), (-1, 1):
            if before in near and after in near:
                agreed = (near[before] == near[after]) & (near[before] > 0)
                np.copyto(
                    labels, near[before], where=agreed if after == -before else agreed & (numbered == 0)
                )
        if len(near) > 2 * REACH:
            self._outvote(labels, np.array(list(near.values())))
        gaps = sorted(linking.gaps.get(frame, []), key=lambda gap: (gap.source, gap.shift[0]))
        self._fill(labels, z, [gap for gap in gaps if not gap.host])
        self._part(labels, z, [gap for gap in gaps if gap.host])
        if fixed.any():
            outlined = np.isin(labels, numbered[fixed])
            labels[outlined | fixed] = numbered[outlined | fixed]
        np.copyto(labels, numbered, where=settled)
        return labels

    def _read(self, plane: int) -> _Numbered:
        objects = self._planes[plane]
        numbered, fixed = self._linking.numbers(plane), np.r_[False, objects.fixed]
        return _Numbered(numbered[objects.labels], fixed[objects.labels], objects.settled)

    def _outvote(self, labels: np.ndarray, near: np.ndarray) -> None:
        """Give the pixels of thick objects to whatever has them on most of the planes round about."""
        doubted = self._is_thick[labels] & ((near == labels).sum(axis=0, dtype=np.uint8) <= REACH)
        votes = near[:, doubted]
        middle = np.sort(votes, axis=0)[REACH]  # A majority always holds the middle.
        labels[doubted] = np.where((votes == middle).sum(axis=0) > REACH, middle, labels[doubted])

    def _fill(self, labels: np.ndarray, z: int, gaps: list[Gap]) -> None:
        """Paint missed objects on the background, with their shapes from the nearest frame."""
        depth = self._linking.depth
        boxes = lru_cache(1)(lambda at: ndimage.find_objects(self._numbered(at).labels))
        for gap in gaps:
            source = gap.source * depth + z - gap.shift[0]
            if source // depth != gap.source or gap.number not in self._linking.numbers(source):
                continue
            box = boxes(source)[gap.number - 1]
            points = np.argwhere(self._numbered(source).labels[box] == gap.number)
            points += gap.shift[1:] + np.array([box[0].start, box[1].start])
            rows, cols = points[((points >= 0) & (points < labels.shape)).all(axis=1)].T
            free = labels[rows, cols] == 0
            if free.sum() >= _LEAST_ROOM * len(points):
                labels[rows[free], cols[free]] = gap.number

    def _part(self, labels: np.ndarray, z: int, gaps: list[Gap]) -> None:
        """Give hidden objects the nearer part of their hosts."""
        boxes = ndimage.find_objects(labels, max(gap.host for gap in gaps)) if gaps else []
        for gap in gaps:
            if box := boxes[gap.host - 1]:
                rows, cols = np.ogrid[box]
                own, hosts = (
                    (self._linking.z_scale * (z - at[0])) ** 2 + (rows - at[1]) ** 2 + (cols - at[2]) ** 2
                    for at in (gap.centre, gap.host_centre)
                )
                labels[box][(labels[box] == gap.host) & (own * gap.host_scale**2 < hosts)] = gap.number
