"""The grain size number G by the formulas of ASTM E112: planimetric and lineal intercept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log10

import numpy as np

from edgewise.geometry import to_xy
from edgewise.measuring.runs import find_runs

LINES = 7
"""How many test lines run across an image, and how many down it."""

EXCLUDED = -1
"""The label of excluded pixels on a test line."""

_RAGGED = 3  # pixels within which crossings of one boundary are a single hit


@dataclass(frozen=True)
class Intercepts:
    """Test lines, (n, 2, 2), and their hits on grain boundaries, (m, 2), in (x, y) pixels."""

    lines: np.ndarray
    hits: np.ndarray

    def length(self, pixel_width: float, pixel_height: float) -> float:
        """The length of all lines together."""
        return float(((self.lines[:, 1] - self.lines[:, 0]) * (pixel_width, pixel_height)).sum())


@dataclass(frozen=True)
class GrainNumber:
    """G from the mean of `value` (grains per mm², or mm per intercept) over some fields.

    `low` and `high` bound its 95% interval. They are None for one field, and one of them is None where the
    fields differ so much that the interval of the mean reaches zero.
    """

    number: float
    low: float | None
    high: float | None
    value: float
    fields: int


def planimetric_number(grains_per_mm2: float) -> float:
    return 3.321928 * log10(grains_per_mm2) - 2.954


def intercept_number(mean_intercept_mm: float) -> float:
    return -6.643856 * log10(mean_intercept_mm) - 3.288


def whole_grains(inside: int, cut: int) -> float:
    """The planimetric count in a rectangle: four of the cut grains are corners, and count a quarter each."""
    corners = min(cut, 4)
    return inside + (cut - corners) / 2 + corners / 4


def grain_number(values: Sequence[float], convert: Callable[[float], float]) -> GrainNumber | None:
    """Take the mean of the fields' values and its Student interval, and only then convert them to G."""
    mean = float(np.mean(values)) if values else 0
    if mean == 0:
        return None
    if len(values) == 1:
        return GrainNumber(convert(mean), None, None, mean, 1)
    from scipy.special import stdtrit  # slow to import, and `segment` never gets here

    half = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    ends = [convert(mean - half) if mean > half else None, convert(mean + half)]
    low, high = ends if convert(2 * mean) > convert(mean) else ends[::-1]
    return GrainNumber(convert(mean), low, high, mean, len(values))


def line_positions(length: int) -> np.ndarray:
    """The rows or columns of the test lines, evenly spread over a side of the image."""
    return ((np.arange(LINES) + 0.5) * length / LINES).astype(np.intp)


def line_segments(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Shorten the labels along the test lines to rows of (line, start, stop, label); `across` come first."""
    parts = [(find_runs(across), 0), (find_runs(down), LINES)]
    return np.vstack([np.stack([r.row + first, r.start, r.stop, r.label], axis=1) for r, first in parts])


def intercepts(segments: np.ndarray, shape: tuple[int, int], grains: np.ndarray) -> Intercepts:
    """Find where the test lines pass from one of the `grains` (labels) to another.

    Whatever lies between two grains, such as a thick etched line or a speck, is one boundary, hit in its
    middle. A line stops at an excluded region and starts again behind it.
    """
    line, start, stop, label = segments.T
    is_open = label != EXCLUDED
    continues = np.r_[False, is_open[:-1] & is_open[1:] & (line[:-1] == line[1:])]
    stretch = np.cumsum(~continues)
    first, last = is_open & ~continues, is_open & ~np.r_[continues[1:], False]

    in_grain = np.flatnonzero(np.isin(label, grains))
    before, after = in_grain[:-1], in_grain[1:]
    crossing = (stretch[before] == stretch[after]) & (label[before] != label[after])
    before, after = before[crossing], after[crossing]
    at = (stop[before] + start[after]) / 2
    is_new = np.ones(len(at), bool)
    is_new[1:] = (
        (stretch[after[1:]] != stretch[before[:-1]])
        | (label[after[1:]] != label[before[:-1]])
        | (np.diff(at) > _RAGGED)
    )

    def place(lines: np.ndarray, distance: np.ndarray) -> np.ndarray:
        fixed = np.concatenate([line_positions(side) for side in shape])[lines]
        points = np.stack([fixed, distance - 0.5], axis=1)
        return to_xy(np.where((lines < LINES)[:, None], points, points[:, ::-1]))

    ends = np.stack([place(line[first], start[first]), place(line[last], stop[last])], axis=1)
    return Intercepts(ends, place(line[after][is_new], at[is_new]))
