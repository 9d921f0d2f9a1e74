"""95% intervals of weighted percentiles, given only where a sample can support them.

With equal weights this is the exact interval between two order statistics. Otherwise the weights below and
above a size are taken as gamma variables, and the upper end allows for one heavy object that the sample
has missed, as Fay and Feuer's interval does for weighted counts. Resampling cannot allow for that object,
and covers as little as 40% by volume.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

_TAIL = 0.025
# Limits on Hill's tail index of the weights. At 1 their mean is infinite, and no sample is large enough.
_HEAVIEST_TAIL = 0.8
_HEAVIEST_TAIL_OF_FEW = 0.2
_FEW = 50
_UNSEEN = 2.5  # The missed object is the heaviest of a sample e^2.5 = 12 times as large; set by simulation.


def percentile_intervals(weights: np.ndarray, percents: Sequence[int]) -> list[tuple[int, int] | None]:
    """For each percentile, the indices of the objects at the ends of its interval, or None.

    `weights` are positive, and in the order of the objects' sizes.
    """
    from scipy.special import betainc  # slow to import, and `segment` never gets here

    count = len(weights)
    if count < 2:
        return [None] * len(percents)
    index = _tail_index(weights)
    if index >= (_HEAVIEST_TAIL if count >= _FEW else _HEAVIEST_TAIL_OF_FEW):
        return [None] * len(percents)
    weights = weights / weights.max()
    unseen = np.exp(_UNSEEN * index)
    moments = np.stack([weights, weights**2], axis=1)
    below = np.cumsum(moments, axis=0)

    def chance_under(percent: int, at: int, extra: float) -> float:
        """That the object `at` is smaller than the percentile, with an `extra` weight above it."""
        low, low_variance = below[at]
        high, high_variance = below[-1] - below[at] + (extra, extra**2)
        odds = percent / (100 - percent) * (high_variance / high) / (low_variance / low)
        return float(betainc(low**2 / low_variance, high**2 / high_variance, odds / (1 + odds)))

    def interval(percent: int) -> tuple[int, int] | None:
        every = range(count)
        first = bisect_left(every, True, key=lambda at: chance_under(percent, at, weights[at]) < 1 - _TAIL)
        last = bisect_left(every, True, key=lambda at: chance_under(percent, at, unseen) <= _TAIL)
        return (first - 1, last) if 0 < first <= last < count else None

    return [interval(percent) for percent in percents]


def _tail_index(weights: np.ndarray) -> float:
    """Hill's estimate from the heaviest 3√n of n weights, or from half of them if that is fewer."""
    tail = int(min(len(weights) / 2, 3 * np.sqrt(len(weights))))
    heaviest = np.log(np.sort(weights)[-tail - 1 :])
    return float(heaviest[1:].mean() - heaviest[0])
