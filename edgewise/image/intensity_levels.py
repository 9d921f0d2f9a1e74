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
        every, counted = math.ceil(len(plane) / SIDE), np.isfinite(plane)
        for box in left_out:
            counted[box] = False
        rows = np.where(counted[::every], plane[::every], np.nan).astype(np.float64)
        lattice = rows[:, :: math.ceil(rows.shape[1] / SIDE)]
        known = ~np.isnan(lattice)
        if not known.any():
            return cls(0, 1e-30, np.zeros(1), np.zeros(1))
        down, across = (np.arange(side) * BLOCKS // side for side in lattice.shape)
        values, blocks = lattice[known], (down[:, None] * BLOCKS + across)[known]
        median = float(np.median(values))
        lows = median - _peeled(median - values, blocks, 100 - LOW)
        highs = median + _peeled(values - median, blocks, HIGH)
        resolution = 0.5 if plane.dtype.kind != "f" else max(abs(lows[0]), abs(highs[0]), 1e-26) * 1e-4
        return cls(median, max(_noise(rows), resolution), lows, highs)


def _peeled(heights: np.ndarray, blocks: np.ndarray, percentile: float) -> np.ndarray:
    """A percentile of the heights, and then what it falls to each time that its few blocks are left out."""
    tops = np.full(BLOCKS**2, -np.inf)
    np.maximum.at(tops, blocks, heights)
    levels = [np.percentile(heights, percentile)]
    while levels[-1] > 0:
        patches = tops > levels[-1] / STANDS_OUT
        if patches.sum() > LARGEST_PATCHES * np.isfinite(tops).sum():
            break
        levels.append(np.percentile(heights[~patches[blocks]], percentile))
    return np.array(levels)


def _noise(rows: np.ndarray) -> float:
    """The mean step between neighbours, without the largest quarter, which may be edges."""
    steps = np.abs(np.diff(rows[::2], axis=1))
    steps = np.sort(steps[~np.isnan(steps)])
    return float(steps[: 1 + len(steps) * 3 // 4].mean()) if steps.size else 0
