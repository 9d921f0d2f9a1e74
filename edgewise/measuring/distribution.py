"""Weighted size distributions: percent passing, D values and the Rosin-Rammler fit."""

from dataclasses import dataclass

import numpy as np

from edgewise.measuring.confidence_intervals import percentile_intervals

PERCENTS = (10, 16, 50, 80, 84, 90)
RELIABLE_PIXELS = 20
"""Objects smaller than this are often missed, so a D value below it is doubtful."""

_FIT_PERCENTS = np.arange(5, 96)
_FIT_SIZES = 10


@dataclass(frozen=True)
class DValue:
    """The size that `percent` of the weight passes, and its 95% interval if the sample supports one."""

    percent: int
    size: float
    low: float | None
    high: float | None
    too_small: bool


@dataclass(frozen=True)
class RosinRammler:
    """P = 1 - exp(-(x / size) ** uniformity), with the R² of the straight line that was fitted."""

    size: float
    uniformity: float
    r_squared: float


class Distribution:
    """Positive sizes with positive weights, (n,) each, n at least 1."""

    def __init__(self, sizes: np.ndarray, weights: np.ndarray) -> None:
        order = np.argsort(sizes, kind="stable")
        self.sizes = sizes[order]
        self.weights = weights[order]

    def passing(self, sizes: np.ndarray) -> np.ndarray:
        """The percentage of the weight in objects no larger than each of `sizes`."""
        below = np.r_[0, np.cumsum(self.weights)]
        return 100 * below[np.searchsorted(self.sizes, sizes, side="right")] / below[-1]

    def percentiles(self, percents: np.ndarray | tuple[int, ...] = PERCENTS) -> np.ndarray:
        """The least size that each percentage of the weight passes."""
        passed = np.cumsum(self.weights)
        # Rounding must not decide the common tie, where a percentage falls exactly between two objects.
        return self.sizes[np.searchsorted(passed, passed[-1] * (np.asarray(percents) / 100 - 1e-12))]

    def d_values(self, pixel: float) -> list[DValue]:
        """The usual D values. `pixel` is the side of the coarsest pixels that the sizes were measured on."""
        intervals = percentile_intervals(self.weights, PERCENTS)
        values = []
        for percent, size, ends in zip(PERCENTS, self.percentiles().tolist(), intervals, strict=True):
            low, high = self.sizes[list(ends)].tolist() if ends else (None, None)
            values.append(DValue(percent, size, low, high, too_small=size < RELIABLE_PIXELS * pixel))
        return values

    def rosin_rammler(self) -> RosinRammler | None:
        """The line of ln(-ln(1 - P)) against ln x from D5 to D95; None if those hold too few sizes."""
        x = np.log(self.percentiles(_FIT_PERCENTS))
        if len(np.unique(x.round(9))) < _FIT_SIZES:
            return None
        y = np.log(-np.log1p(-_FIT_PERCENTS / 100))
        slope, offset = np.polyfit(x, y, 1)
        return RosinRammler(float(np.exp(-offset / slope)), float(slope), float(np.corrcoef(x, y)[0, 1] ** 2))
