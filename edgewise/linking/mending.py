"""A linked stack's labels, in which neighbouring planes and frames mend misses and merges."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import ndimage

from edgewise.linking.links import Gap, Linking
from edgewise.linking.sections import REACH, PlaneObjects

_LEAST_ROOM = 0.3  # the share of a missed object's place that must be free


class MendedPlanes:
    """The (H, W) int32 labels of each plane, by object or track. They are made as they are asked for.

    The user's outlines keep exactly their pixels. Reading in order is quickest.
    """

    def __init__(self, planes: Sequence[PlaneObjects], linking: Linking) -> None:
        self._planes, self._linking = planes, linking
        self._numbered = lru_cache(2 * REACH + 1)(self._read)

    def __len__(self) -> int:
        return len(self._planes)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[plane] for plane in range(len(self)))

    def __getitem__(self, plane: int) -> np.ndarray:
        linking = self._linking
        frame, z = divmod(plane, linking.depth)
        reach = range(max(-REACH, -z), min(REACH + 1, linking.depth - z))
        near = {step: self._numbered(plane + step)[0] for step in reach}
        numbered, fixed = self._numbered(plane)
        labels = numbered.copy()
        for before, after in (-2, 1), (-1, 2), (-1, 1):
            if before in near and after in near:
                agreed = (near[before] == near[after]) & (near[before] > 0)
                np.copyto(
                    labels, near[before], where=agreed if after == -before else agreed & (numbered == 0)
                )
        gaps = sorted(linking.gaps.get(frame, []), key=lambda gap: (gap.source, gap.shift[0]))
        self._fill(labels, z, [gap for gap in gaps if not gap.host])
        self._part(labels, z, [gap for gap in gaps if gap.host])
        if fixed.any():
            outlined = np.isin(labels, numbered[fixed])
            labels[outlined | fixed] = numbered[outlined | fixed]
        return labels

    def _read(self, plane: int) -> tuple[np.ndarray, np.ndarray]:
        """A plane's labels by number, and the pixels of the user's outlines."""
        objects = self._planes[plane]
        return self._linking.numbers(plane)[objects.labels], np.r_[False, objects.fixed][objects.labels]

    def _fill(self, labels: np.ndarray, z: int, gaps: list[Gap]) -> None:
        """Paint missed objects on the background, with their shapes from the nearest frame."""
        depth, boxes = (
            self._linking.depth,
            lru_cache(1)(lambda at: ndimage.find_objects(self._numbered(at)[0])),
        )
        for gap in gaps:
            source = gap.source * depth + z - gap.shift[0]
            if source // depth != gap.source or gap.number not in self._linking.numbers(source):
                continue
            box = boxes(source)[gap.number - 1]
            points = np.argwhere(self._numbered(source)[0][box] == gap.number)
            points += (*gap.shift[1:], box[0].start, box[1].start)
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
