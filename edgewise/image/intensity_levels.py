"""How dark and how bright a channel gets, with and without patches such as scale bars and dust."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SIDE = 256  # of the lattice of values that the percentiles are taken from
LOW, HIGH = 1, 99.8  # percentiles
BLOCKS = 16  # to a side
LARGEST_PATCHES = 0.2  # of the blocks
STANDS_OUT = 1.3  # times as far from the median as the rest


@dataclass(frozen=True)
class Levels:
    """The statistics of one channel, in raw values.

    Attributes
    ----------
    noise
        The usual step between neighbouring pixels. It is above zero.
    lows, highs
        First the 1st and the 99.8th percentile. Each further one leaves out the few places that set the
        one before. Only the tracings can tell whether those are objects, or a scale bar or a speck of dust.
    """

    median: float
    noise: float
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, plane: np.ndarray, left_out: Sequence[tuple[slice, slice]] = ()) -> "Levels":
        """The levels of an (H, W) plane, without some boxes and the values that are not finite."""
        every = math.ceil(len(plane) / SIDE)
        rows = plane[::every].astype(np.float64)
        rows[np.isinf(rows)] = np.nan
        for down, across in left_out:
            rows[math.ceil(down.start / every) : math.ceil(down.stop / every), across] = np.nan
        lattice = np.ascontiguousarray(rows[:, :: math.ceil(rows.shape[1] / SIDE)])
        values = _in_order(lattice)
        if not len(values):
            return cls(0, 1e-30, np.zeros(1), np.zeros(1))
        median = _percentile(values, 50)
        lows = median - _peeled(median - lattice, median - _percentile(values, LOW), 100 - LOW)
        highs = median + _peeled(lattice - median, _percentile(values, HIGH) - median, HIGH)
        resolution = 0.5 if plane.dtype.kind != "f" else max(abs(lows[0]), abs(highs[0]), 1e-26) * 1e-4
        return cls(median, max(_noise(rows), resolution), lows, highs)


def _peeled(heights: np.ndarray, level: float, percentile: float) -> np.ndarray:
    """The heights' `level` at a percentile, and what it falls to each time its few blocks are left out."""
    (_, tops, down), (_, lefts, across) = (
        np.unique(np.arange(side) * BLOCKS // side, return_index=True, return_inverse=True)
        for side in heights.shape
    )
    peaks, levels = np.fmax.reduceat(np.fmax.reduceat(heights, lefts, axis=1), tops), [level]
    while levels[-1] > 0:
        patches = peaks > levels[-1] / STANDS_OUT
        if patches.sum() > LARGEST_PATCHES * np.isfinite(peaks).sum():
            break
        levels.append(_percentile(_in_order(heights[~patches[down][:, across]]), percentile))
    return np.array(levels)


def _in_order(values: np.ndarray) -> np.ndarray:
    """The values that are not NaN, sorted. That is quicker than numpy's own way to a percentile."""
    return np.sort(values[~np.isnan(values)])


def _percentile(ordered: np.ndarray, percent: float) -> float:
    below, share = divmod((len(ordered) - 1) * percent / 100, 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return float(low + (high - low) * share)


def _noise(rows: np.ndarray) -> float:
    """The mean step between neighbours, without the largest quarter, which may be edges."""
    steps = _in_order(np.abs(np.diff(rows[::2], axis=1)))
    return float(steps[: 1 + len(steps) * 3 // 4].mean()) if steps.size else 0
