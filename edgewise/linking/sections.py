"""What linking needs of a stack: each plane's objects, called sections, and how they overlap and touch."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from edgewise.annotations import Annotation
from edgewise.geometry import rasterize
from edgewise.geometry.runs import find_runs, paired_runs
from edgewise.runtime.progress import Progress, silent

REACH = 2
"""Sections this many planes apart are compared, which bridges a plane on which an object was missed."""

Item = TypeVar("Item")


class OnDemand(Sequence[Item]):
    """Something for each plane, which is made whenever it is asked for and not kept."""

    def __init__(self, count: int, make: Callable[[int], Item]) -> None:
        self._planes, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._planes)

    def __getitem__(self, plane: Any) -> Any:
        return self._make(self._planes[plane])

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, self._planes)


@dataclass(frozen=True)
class PlaneObjects:
    """The objects of one plane.

    Attributes
    ----------
    labels : (H, W) ndarray of int
        0 for background, and 1..n for the objects. A label may own no pixel.
    scores : (n,) ndarray
        From 0 (surely wrong) to 1 (surely right).
    fixed : (n,) ndarray of bool
        The user's outlines, which are never dropped, reshaped or fused with each other.
    classes : (n,) ndarray of str, optional
        Empty for an object without one.
    values : (n,) ndarray of int, optional
        What a label stack called each object, or 0. They may say which objects are the same.
    outlines
        The shapes that the labels were painted from, if they were.
    settled : (H, W) ndarray of bool, or one for all
        Where the user has had the last word, so that the neighbouring planes must change nothing.
    """

    labels: np.ndarray
    scores: np.ndarray
    fixed: np.ndarray
    classes: np.ndarray | None = None
    values: np.ndarray | None = None
    outlines: Sequence[Annotation] = ()
    settled: np.ndarray | bool = False

    @classmethod
    def of_labels(cls, labels: np.ndarray) -> "PlaneObjects":
        """Return a plane of a label stack, with any values, as objects that are all the user's."""
        values = np.union1d(labels[:, 0], labels[:, 1:][labels[:, 1:] != labels[:, :-1]])
        values = values[values > 0]
        dense = np.searchsorted(values, labels, side="right").astype(np.int32)
        return cls(dense, np.ones(len(values)), np.ones(len(values), bool), values=values, settled=True)

    @classmethod
    def of_annotations(
        cls, objects: Sequence[Annotation], shape: tuple[int, int], *, others: Sequence[Annotation] = ()
    ) -> "PlaneObjects":
        """Return outlines and proposals, labelled from 1 in their order. A numeric name is a value.

        Of the plane's `others`, the rejected shapes and the reviewed and excluded regions are settled.
        """
        settled = [
            each.geometry
            for each in others
            if each.is_reviewed_area or each.kind in ("excluded", "background") or each.origin == "rejected"
        ]
        names = [each.name or "" for each in objects]
        return cls(
            rasterize([each.geometry for each in objects], shape),
            np.array([1 - (each.doubt or 0) for each in objects], float),
            np.array([each.is_outline for each in objects], bool),
            np.array([each.class_name or "" for each in objects], str),
            np.array([int(name) if name.isdecimal() and len(name) < 10 else 0 for name in names], int),
            objects,
            rasterize(settled, shape) > 0 if settled else False,
        )


class Pairs(NamedTuple):
    """Pairs of sections, the earlier one first, with the pixels that each pair shares."""

    first: np.ndarray
    second: np.ndarray
    pixels: np.ndarray


@dataclass(frozen=True)
class Sections:
    """The objects of all planes, indexed from 0 in the order of planes and labels.

    Attributes
    ----------
    starts : (planes + 1,) ndarray
        The index of each plane's label 1.
    centre : (N, 2) ndarray
        Row and column.
    overlaps
        Of sections up to `REACH` planes apart.
    contacts
        Of sections side by side on one plane, with the length of their border.
    """

    shape: tuple[int, int]
    starts: np.ndarray
    plane: np.ndarray
    area: np.ndarray
    centre: np.ndarray
    on_border: np.ndarray
    score: np.ndarray
    fixed: np.ndarray
    class_name: np.ndarray
    value: np.ndarray
    overlaps: Pairs
    contacts: Pairs

    @property
    def planes(self) -> int:
        """The number of planes."""
        return len(self.starts) - 1

    @property
    def fills_image(self) -> bool:
        """Whether the objects leave next to no background."""
        return bool(self.area.sum() > 0.9 * self.planes * self.shape[0] * self.shape[1])

    def index(self, plane: int, label: int) -> int:
        """Return the index of the section that has a label on a plane."""
        if not (0 <= plane < self.planes and 0 < label <= self.starts[plane + 1] - self.starts[plane]):
            raise ValueError(f"there is no label {label} on plane {plane}")
        return int(self.starts[plane]) + label - 1

    def place(self, index: int) -> tuple[int, int]:
        """Return a section's plane and label."""
        plane = int(self.plane[index])
        return plane, int(index - self.starts[plane]) + 1


def compare_planes(
    planes: Sequence[PlaneObjects],
    *,
    former: Sections | None = None,
    changed: Container[int] = (),
    progress: Progress = silent,
) -> Sections:
    """Return the sections of a stack. Each plane is asked for once, and only a few are held at a time.

    With the `former` sections of the stack, only the planes round those that have `changed` are asked for.
    """
    starts, parts, read = [0], list[_Part](), lru_cache(REACH + 1)(planes.__getitem__)
    for plane in range(len(planes)):
        near = range(max(plane - REACH, 0), plane + 1)
        if former and not any(each in changed for each in near):
            part, shape = _part_of(former, plane), former.shape
        else:
            *earlier, objects = map(read, near)
            part, shape = _compared(objects, earlier), objects.labels.shape
        parts.append(part._replace(pairs=[_moved(pairs, starts[-1]) for pairs in part.pairs]))
        starts.append(starts[-1] + len(part.columns[0]))
        progress((plane + 1) / len(planes))
    columns, pairs = (zip(*each, strict=True) for each in zip(*parts, strict=True))
    fields: list[Any] = [*map(np.concatenate, columns), *map(_joined, pairs)]
    return Sections(shape, np.array(starts), np.repeat(np.arange(len(planes)), np.diff(starts)), *fields)


class _Part(NamedTuple):
    """One plane's share of `Sections`: the columns from `area` on, and its overlaps and contacts.

    The pairs count from the plane's first section, so those of earlier planes are negative.
    """

    columns: list[np.ndarray]
    pairs: list[Pairs]


def _compared(objects: PlaneObjects, earlier: Sequence[PlaneObjects]) -> _Part:
    labels, count = objects.labels, len(objects.scores)
    scores = np.where(objects.fixed, 1.0, objects.scores)
    classes = np.full(count, "") if objects.classes is None else objects.classes
    values = np.zeros(count, np.int64) if objects.values is None else objects.values.astype(np.int64)
    overlaps, start = [_NO_PAIRS], -sum(len(each.scores) for each in earlier)
    for each in earlier:
        first, second, pixels = shared_pixels(each.labels, labels)
        overlaps.append(Pairs(first + start - 1, second - 1, pixels))
        start += len(each.scores)
    columns = [*_shapes(labels, count), scores, objects.fixed.astype(bool), classes, values]
    return _Part(columns, [_joined(overlaps), _moved(_contacts(labels), -1)])


def _part_of(sections: Sections, plane: int) -> _Part:
    start, stop = sections.starts[plane : plane + 2]
    names = "area", "centre", "on_border", "score", "fixed", "class_name", "value"
    pairs = []
    for each in sections.overlaps, sections.contacts:
        own = slice(*np.searchsorted(each.second, (start, stop)))
        pairs.append(_moved(Pairs(*(column[own] for column in each)), -start))
    return _Part([getattr(sections, name)[start:stop] for name in names], pairs)


def _moved(pairs: Pairs, by: int) -> Pairs:
    return Pairs(pairs.first + by, pairs.second + by, pairs.pixels)


def _joined(pairs: Iterable[Pairs]) -> Pairs:
    return Pairs(*map(np.concatenate, zip(*pairs, strict=True)))


def shared_pixels(first: np.ndarray, second: np.ndarray) -> Pairs:
    """Return the labels of two arrays of one shape that lie on each other, without the background."""
    first, second, lengths = paired_runs(first, second)
    both = (first > 0) & (second > 0)
    return pooled(first[both], second[both], lengths[both])


def pooled(first: np.ndarray, second: np.ndarray, values: np.ndarray) -> Pairs:
    """Return each distinct pair once, with the sum of its values."""
    keys, index = np.unique(first.astype(np.int64) << 32 | second.astype(np.int64), return_inverse=True)
    return Pairs(keys >> 32, keys & 0xFFFFFFFF, np.bincount(index, values, len(keys)))


_NO_PAIRS = Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


def _shapes(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each label's area and centre, and whether it meets the edge of the image."""
    runs = find_runs(labels)
    area, *sums = (
        np.bincount(runs.label, (runs.stop - runs.start) * each, count + 1)[1:]
        for each in (1, runs.row, (runs.start + runs.stop - 1) / 2)
    )
    rim = np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    centre = np.column_stack(sums) / np.maximum(area, 1)[:, None]
    return area, centre, np.bincount(rim, minlength=count + 1)[1:] > 0


def _contacts(labels: np.ndarray) -> Pairs:
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    here = np.r_[labels[1:][down], labels[:, 1:][across]]
    there = np.r_[labels[:-1][down], labels[:, :-1][across]]
    low, high = np.minimum(here, there), np.maximum(here, there)
    return pooled(low[low > 0], high[low > 0], np.ones(np.count_nonzero(low)))
