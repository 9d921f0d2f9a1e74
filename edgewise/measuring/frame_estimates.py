"""Totals, ratios and quantiles of all objects, from a model's objects and a random sample of true frames.

This is prediction-powered inference with a fitted weight on the model's part (PPI++), which surveys know as
the regression estimator. What the frames without a check hold is the weighted model's sum over them, plus
what the checked frames hold, on average, beyond the weighted model's.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import exp, inf, sqrt

import numpy as np

UNSAMPLED = -1

_UNSEEN_ERRORS = 2
"""Wrong objects added to every sample, or frames that happen to show no error would give no interval."""
_BANDWIDTH = 0.6  # times the spread of the log sizes, and their number to the power of -1/5


@dataclass(frozen=True)
class Estimate:
    """A corrected number and its 95% interval. An end is None where the frames do not bound it."""

    value: float
    low: float | None
    high: float | None

    def mapped(self, rising: Callable[[float], float]) -> "Estimate":
        """The same on another scale."""
        low, high = (None if end is None else rising(end) for end in (self.low, self.high))
        return Estimate(rising(self.value), low, high)

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate. Each end joins the margins on its side (MOVER)."""

        def end(own: float | None, opposite: float | None, sign: int) -> float | None:
            if own is None or opposite is None:
                return None
            return self.value - other.value + sign * float(np.hypot(own - self.value, opposite - other.value))

        return Estimate(self.value - other.value, end(self.low, other.high, -1), end(self.high, other.low, 1))


def in_order(quantiles: Sequence[Estimate]) -> list[Estimate]:
    """Estimates of rising quantiles, with their values and each of their ends rising too.

    Each has its own weight on the model, so close ones can cross. Sorting undoes that, and takes none of
    the three curves farther from the true one (Chernozhukov, Fernández-Val and Galichon's rearrangement).
    """
    values = sorted(each.value for each in quantiles)
    lows = sorted((each.low for each in quantiles), key=lambda end: -inf if end is None else end)
    highs = sorted((each.high for each in quantiles), key=lambda end: inf if end is None else end)
    return list(map(Estimate, values, lows, highs))


class FrameSample:
    """Which objects lie in which of the sampled frames.

    Each method takes values of the true objects and then of the model's, in one array.

    Parameters
    ----------
    true_frames
        The sampled frame, from 0, of each object that is known to be true. `UNSAMPLED` if it lies elsewhere.
    model_frames
        The same for the model's objects, without those in other frames whose true objects are known.
    strata
        The stratum, from 0, of each sampled frame.
    waiting
        How many frames of each stratum are unknown. One that has any needs two sampled frames.
    """

    def __init__(
        self, true_frames: np.ndarray, model_frames: np.ndarray, strata: np.ndarray, waiting: np.ndarray
    ) -> None:
        from scipy.special import stdtrit  # slow to import, and `segment` never gets here

        frames = np.r_[true_frames, model_frames].astype(np.intp)
        self._is_true = np.arange(len(frames)) < len(true_frames)
        self._unknown = ~self._is_true & (frames == UNSAMPLED)
        self._sampled = np.flatnonzero(frames != UNSAMPLED)
        self._cells = frames[self._sampled] + len(strata) * ~self._is_true[self._sampled]
        self._strata = strata
        self._sizes = np.maximum(np.bincount(strata, minlength=len(waiting)), 1)
        # For each sampled frame: how many unknown ones it stands for, and what its squared residual adds to
        # the variance, with the finite population correction.
        self._stands_for = (waiting / self._sizes)[strata]
        freedom = max(len(strata) - len(set(strata.tolist())) - 1, 1)  # The model's weight takes one.
        unbiased = (self._sizes / np.maximum(self._sizes - 1, 1))[strata] * (freedom + 1) / freedom
        self._leverage = self._stands_for * (self._stands_for + 1) * unbiased
        self._student = float(stdtrit(freedom, 0.975))

    def total(self, values: np.ndarray) -> Estimate:
        """The sum of values that are not negative. It is never less than what is known."""
        weight, known = self._weight(values), float(values[self._is_true].sum())
        rest = max(self._sum(values, weight) - known, 0)
        margin = self._margin(values, weight, least=1)
        # Missed objects come in clusters, so the interval leans upwards, as a Poisson count's does.
        lean = margin**2 / (2 * max(rest, margin)) if margin else 0
        return Estimate(known + rest, known + max(rest - margin, 0), known + rest + margin + lean)

    def ratio(self, above: np.ndarray, below: np.ndarray) -> Estimate | None:
        """One sum of positive values over another, such as a weighted mean. None without true objects."""
        if not (above[self._is_true].any() and below[self._is_true].any()):
            return None
        weight = self._weight(above - below * self._sum(above, 0) / self._sum(below, 0))
        if min(self._sum(above, weight), self._sum(below, weight)) <= 0:
            weight = 0
        top = self._sum(above, weight)
        value = top / self._sum(below, weight)
        factor = exp(min(self._margin(above - value * below, weight) / top, 50))
        return Estimate(value, value / factor, value * factor)

    def quantile(self, sizes: np.ndarray, weights: np.ndarray, share: float) -> Estimate | None:
        """The least size that a share of the weight passes. None if no true object has any weight.

        The interval holds every size at which the weight below it may be that share (Francisco and Fuller).
        """
        from scipy.special import ndtr

        if not weights[self._is_true].any():
            return None
        candidates, logs = np.unique(sizes[weights > 0]), np.log(sizes)
        seen = logs[self._is_true & (weights > 0)]
        bandwidth = max(_BANDWIDTH * seen.std() * len(seen) ** -0.2, 1e-9)

        def excess(size: float) -> tuple[np.ndarray, np.ndarray]:
            """Each object's weight below a size, beyond the share: sharp, and smoothed for the sample."""
            sharp = weights * ((sizes <= size) - share + 1e-12)
            smooth, at = sharp.copy(), self._sampled
            smooth[at] = weights[at] * (ndtr((np.log(size) - logs[at]) / bandwidth) - share)
            return sharp, smooth

        def first(weight: float, margins: int, start: int = 0, stop: int = len(candidates) - 1) -> int:
            def passes(size: float) -> bool:
                sharp, smooth = excess(size)
                margin = self._margin(sharp, weight) if margins else 0
                return self._sum(sharp, weight, smooth) + margins * margin >= 0

            return bisect_left(candidates, True, start, stop, key=passes)

        weight = self._weight(excess(candidates[first(0, 0)])[1])
        middle = first(weight, 0)
        value = float(candidates[middle])
        if not self._stands_for.any():
            return Estimate(value, value, value)
        low, high = first(weight, 1, 0, middle) - 1, first(weight, -1, middle, len(candidates))
        return Estimate(
            value,
            float(candidates[low]) if low >= 0 else None,
            float(candidates[high]) if high < len(candidates) else None,
        )

    def _by_frame(self, values: np.ndarray) -> np.ndarray:
        """The true and the model's sum in each sampled frame, (2, n)."""
        return np.bincount(self._cells, values[self._sampled], 2 * len(self._strata)).reshape(2, -1)

    def _centred(self, sums: np.ndarray) -> np.ndarray:
        return sums - (np.bincount(self._strata, sums, len(self._sizes)) / self._sizes)[self._strata]

    def _weight(self, values: np.ndarray) -> float:
        """The weight on the model, from 0 to 1, that leaves the least variance."""
        true, model = map(self._centred, self._by_frame(values))
        spread = self._leverage @ model**2
        return float(np.clip(self._leverage @ (true * model) / spread, 0, 1)) if spread > 0 else 1.0

    def _sum(self, values: np.ndarray, weight: float, smooth: np.ndarray | None = None) -> float:
        true, model = self._by_frame(values if smooth is None else smooth)
        beyond = self._stands_for @ (true - weight * model)
        return float(values @ self._is_true + weight * (values @ self._unknown) + beyond)

    def _margin(self, values: np.ndarray, weight: float, least: float = 0) -> float:
        """Half the 95% interval of `_sum`. An unseen error is no smaller than `least`."""
        if not self._stands_for.any():
            return 0.0
        true, model = self._by_frame(values)
        # Where a few objects carry the sum, it is one of those that the sample may have missed.
        sizes = np.abs(values)
        one_error = max(np.average(sizes * sizes, weights=sizes) if sizes.any() else 0, least**2)
        squares = self._centred(true - weight * model) ** 2 + _UNSEEN_ERRORS * one_error / len(true)
        return self._student * sqrt(self._leverage @ squares)
