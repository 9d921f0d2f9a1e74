"""The grain size number G by the formulas of ASTM E112: planimetric and lineal intercept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log10

import numpy as np

from edgewise.geometry import to_xy
from edgewise.geometry.runs import find_runs
from edgewise.measuring.properties import Columns

LINES = 7
"""How many test lines run across an image, and how many down it."""

EXCLUDED = -1
"""The label of excluded pixels on a test line."""

LEAST_SHARE = 0.25
"""A field whose grains cover less of it is taken as not segmented."""

LEAST_GRAINS = 20
"""Fewer, in all fields together, give no G."""

_RAGGED = 3  # pixels within which crossings of one boundary are a single hit
_WIDEST_SEAM = 0.25  # as a share of the mean intercept


@dataclass(frozen=True)
class Intercepts:
    """Test lines, (n, 2, 2), and their hits on grain boundaries, (m, 2), in (x, y) pixels.

    In `count`, a hit between two grains is 1, and one between a grain and anything else is a half.
    """

    lines: np.ndarray
    hits: np.ndarray
    count: float

    def length(self, pixel_width: float, pixel_height: float) -> float:
        """The length of all lines together."""
        return float(((self.lines[:, 1] - self.lines[:, 0]) * (pixel_width, pixel_height)).sum())


@dataclass(frozen=True)
class Grains:
    """One field's planimetric count, the share of its area that the grains take, and its test lines.

    `seam` is the usual gap between neighbouring grains, in pixels.
    """

    count: float
    share: float
    seam: float
    _chords: "_Chords"
    _shape: tuple[int, int]

    @cached_property
    def intercepts(self) -> Intercepts:
        """The test lines and their hits, which most classes are too sparse to be asked for."""
        return self._chords.intercepts(self._shape, self.seam)


@dataclass(frozen=True)
class GrainNumber:
    """G from the mean of `value` (grains per mm², or mm per intercept) over some fields.

    `low` and `high` bound its 95% interval. They are None for one field or a stack's planes, and one of them
    is None where the fields differ so much that the interval of the mean reaches zero.
    `relative_accuracy` is E112's %RA: half the interval of `value`, as a percentage of it.
    """

    number: float
    low: float | None
    high: float | None
    value: float
    fields: int
    relative_accuracy: float | None


def planimetric_number(grains_per_mm2: float) -> float:
    """ASTM E112's grain size number G, from a count of grains per area."""
    return 3.321928 * log10(grains_per_mm2) - 2.954


def intercept_number(mean_intercept_mm: float) -> float:
    """ASTM E112's grain size number G, from the mean lineal intercept."""
    return -6.643856 * log10(mean_intercept_mm) - 3.288


def whole_grains(inside: int, cut: int) -> float:
    """The planimetric count in a rectangle: four of the cut grains are corners, and count a quarter each."""
    corners = min(cut, 4)
    return inside + (cut - corners) / 2 + corners / 4


def grain_number(
    values: Sequence[float], convert: Callable[[float], float], *, independent: bool = True
) -> GrainNumber | None:
    """G of the mean of the fields' values, and a Student interval if they are an `independent` sample.

    Both are converted to G last.
    """
    mean = float(np.mean(values)) if values else 0
    if mean == 0:
        return None
    if len(values) == 1 or not independent:
        return GrainNumber(convert(mean), None, None, mean, len(values), None)
    from scipy.special import stdtrit  # slow to import, and `segment` never gets here

    half = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    ends = [convert(mean - half) if mean > half else None, convert(mean + half)]
    low, high = ends if convert(2 * mean) > convert(mean) else ends[::-1]
    return GrainNumber(convert(mean), low, high, mean, len(values), float(100 * half / mean))


def line_positions(length: int) -> np.ndarray:
    """The rows or columns of the test lines, evenly spread over a side of the image."""
    return ((np.arange(LINES) + 0.5) * length / LINES).astype(np.intp)


def line_segments(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """The labels along the test lines, as runs of (line, start, stop, label); `across` come first."""
    parts = [(find_runs(across), 0), (find_runs(down), LINES)]
    return np.vstack([np.stack([r.row + first, r.start, r.stop, r.label], axis=1) for r, first in parts])


def grains_of(grains: Columns, segments: np.ndarray, shape: tuple[int, int], *, field_area: float) -> Grains:
    """A field's grain counts, from their columns and the `line_segments`. Lengths are in pixel widths.

    A seam, the narrow gap that an etched boundary leaves, belongs to the grains on either side. Anything
    wider is another phase or was not outlined, and adds to neither their area nor the lines' length.
    """
    chords = _Chords(segments, grains["object"])
    seam = chords.seam()
    area = with_seam(grains, seam).sum()
    cut = int(grains["on_border"].sum())
    return Grains(
        count=whole_grains(len(grains["object"]) - cut, cut),
        share=min(float(area) / field_area, 1.0) if field_area else 0.0,
        seam=seam,
        _chords=chords,
        _shape=shape,
    )


def with_seam(grains: Columns, seam: float) -> np.ndarray:
    """Each grain's area with its half of the seam round it."""
    return grains["area"] + grains["perimeter"] * seam / 2 + (seam / 2) ** 2 * np.pi


class _Chords:
    """The segments of the test lines that lie in grains. A stretch is a line between excluded regions."""

    def __init__(self, segments: np.ndarray, grains: np.ndarray) -> None:
        line, start, stop, label = segments.T
        is_open = label != EXCLUDED
        begins = ~np.r_[False, is_open[:-1] & is_open[1:] & (line[:-1] == line[1:])]
        inside = np.isin(label, grains)
        stretch = np.cumsum(begins)[inside] - 1
        self.line, self.start, self.stop, self.label = segments[inside].T
        self.stretch_start, self.stretch_stop = start[begins][stretch], stop[np.roll(begins, -1)][stretch]
        # Each of these is about a chord and the next one. The last chord of a stretch has none.
        self.has_next = np.diff(stretch, append=-1) == 0
        self.gap = np.where(self.has_next, np.roll(self.start, -1), self.stretch_stop) - self.stop
        self.changes = ~self.has_next | (self.label != np.roll(self.label, -1))

    def seam(self) -> float:
        """The usual gap between neighbouring grains, in pixels: 0 where they touch."""
        gaps = self.gap[self.has_next & self.changes]
        if not len(gaps):
            return 0.0
        narrow = gaps[gaps <= max(_RAGGED, _WIDEST_SEAM * np.mean(self.stop - self.start))]
        return float(np.median(narrow)) if len(narrow) else 0.0

    def intercepts(self, shape: tuple[int, int], seam: float) -> Intercepts:
        """Join the chords into lines across seams, each hit in its middle, and end them at wider gaps."""
        widest = max(_RAGGED, 3 * seam)  # A line may cross a seam at a slant.
        joins = self.has_next & (self.gap <= widest)
        is_first = ~np.roll(self.has_next, 1)
        leaves = self.gap > widest
        enters = np.where(is_first, self.start - self.stretch_start > widest, np.roll(leaves, 1))
        start = np.where(enters, self.start - seam / 2, self.stretch_start)
        stop = np.where(leaves, self.stop + seam / 2, self.stretch_stop)

        crossing = np.flatnonzero(joins & self.changes)
        at = self.stop[crossing] + self.gap[crossing] / 2
        is_new = np.ones(len(at), bool)
        is_new[1:] = (
            (self.line[crossing[1:]] != self.line[crossing[:-1]])
            | (self.label[crossing[1:] + 1] != self.label[crossing[:-1]])
            | (np.diff(at) > _RAGGED)
        )
        # A hole in a grain, or a bay, is no boundary between two.
        entered, left = enters & np.roll(self.changes, 1), leaves & self.changes

        def place(chords: np.ndarray, distance: np.ndarray) -> np.ndarray:
            lines = self.line[chords]
            fixed = np.concatenate([line_positions(side) for side in shape])[lines]
            points = np.stack([fixed, distance - 0.5], axis=1)
            return to_xy(np.where((lines < LINES)[:, None], points, points[:, ::-1]))

        begins, ends = ~np.roll(joins, 1), ~joins
        whole = place(crossing[is_new], at[is_new])
        halves = np.vstack([place(entered, start[entered]), place(left, stop[left])])
        lines = np.stack([place(begins, start[begins]), place(ends, stop[ends])], axis=1)
        return Intercepts(lines, np.vstack([whole, halves]), len(whole) + len(halves) / 2)
