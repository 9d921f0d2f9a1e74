"""Finds the scale at which an image's objects come out as those of the traced images did."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

STEP = math.sqrt(2)
"""The ratio of neighbouring scales."""

_MOST_STEPS = 4
_FAR_STEPS = -2, 2, -4, 4
_SENSITIVITY = 0.35, 1  # the least and the most that found sizes follow the scale
_NEAR_ENOUGH = 0.25  # steps
_FEW = 2  # so many objects are half as telling as many
_CROWD = 8  # objects that it takes to believe in a scale when the traced one shows nothing
_USUAL_LOSS = 0.08  # of quality, on an unseen image at the right scale
_TELLING_LOSS = 0.1  # of quality beyond that, which is as bad as sizes that are a step off
_HOPELESS_LOSS = 0.3  # of quality, at which the objects say nothing about the scale
_POOR_FIT = 1  # a misfit from which the far scales are tried

# Fitted by benchmarks/choose_constants.py.
_SIZE_POWER = 1.5  # of its diameter: an object's weight in the mean size
_RELUCTANCE = 0.25  # the cost of each step away from the traced scale
_QUALITY_WEIGHT = 150  # the cost of lost quality, for each unit of `TracedSizes.peak`


@dataclass(frozen=True)
class Census:
    """The objects found at one scale: their mean log diameter in working pixels, and their mean quality.

    Larger objects weigh more, since the smallest come and go with the scale. `error` is the standard error
    of `log_diameter`, which is large where a few boulders lie among pebbles.
    """

    log_diameter: float
    quality: float
    count: int
    error: float = 0

    @classmethod
    def of(cls, diameters: np.ndarray, quality: np.ndarray) -> Self:
        """Return the summary of one pass's objects, in which the larger ones count for more."""
        if not len(diameters):
            return cls(0, 0, 0)
        logs, shares = np.log(diameters), diameters**_SIZE_POWER / np.sum(diameters**_SIZE_POWER)
        mean = float(logs @ shares)
        error = float(np.linalg.norm((logs - mean) * shares))
        return cls(mean, float(np.average(quality, weights=diameters)), len(diameters), error)


@dataclass(frozen=True)
class TracedSizes:
    """The mean `Census` of the traced images.

    Attributes
    ----------
    sensitivity
        The share of a change of scale that shows in the found sizes. It is under 1 where a finer look
        splits objects and a coarser one joins them.
    peak
        The quality that a step coarser loses. Where it is 0, quality does not tell the scale.
    """

    log_diameter: float
    quality: float
    sensitivity: float
    peak: float

    @classmethod
    def fit(cls, censuses: Sequence[tuple[Census, Census]]) -> Self | None:
        """The fit to each image's census at the traced scale and a `STEP` coarser; None if all are empty."""
        rows = [[astuple(each)[:2] for each in pair] for pair in censuses if all(each.count for each in pair)]
        if not rows:
            return None
        (log_diameter, quality), (coarser_diameter, coarser_quality) = np.mean(rows, axis=0).tolist()
        sensitivity = float(np.clip((log_diameter - coarser_diameter) / math.log(STEP), *_SENSITIVITY))
        return cls(log_diameter, quality, sensitivity, max(quality - coarser_quality, 0))

    @property
    def is_valid(self) -> bool:
        """Return whether the numbers are in range, as those of a damaged file may not be."""
        return (
            abs(self.log_diameter) < 20
            and 0 <= self.quality <= 1
            and 0 <= self.peak <= 1
            and self.sensitivity >= _SENSITIVITY[0]
        )

    def steps_off(self, census: Census) -> float:
        """How many steps coarser the objects' sizes ask to be looked at."""
        steps = (census.log_diameter - self.log_diameter) / (self.sensitivity * math.log(STEP))
        return steps * math.sqrt(census.count / (census.count + _FEW))

    def may_be_chance(self, census: Census) -> bool:
        """Whether many fair objects are larger than the traced ones by no more than chance explains."""
        is_fair = census.count >= _CROWD and census.quality > self.quality - _HOPELESS_LOSS
        return is_fair and 0 < census.log_diameter - self.log_diameter < 2 * census.error

    def misfit(self, census: Census) -> float:
        """In squared steps: how unlike the traced images' objects these are."""
        loss = max(self.quality - census.quality - _USUAL_LOSS, 0)
        return self.steps_off(census) ** 2 + (loss / _TELLING_LOSS) ** 2 if census.count else math.inf


def best_steps(traced: TracedSizes, census: Callable[[int], Census]) -> int:
    """How many `STEP`s larger than the traced ones an image's objects are, from -4 to 4.

    The search goes where the sizes point, and tries the far scales only if it ends on a poor fit. It asks
    `census` for a scale more than once. An image without good objects at any scale stays at the traced one.
    """

    def cost(steps: int) -> float:
        loss = traced.quality - census(steps).quality
        return traced.misfit(census(steps)) + _QUALITY_WEIGHT * traced.peak * loss + _RELUCTANCE * abs(steps)

    def descend(steps: int) -> int:
        while abs(off := traced.steps_off(census(steps))) > _NEAR_ENOUGH:
            following = steps + (1 if off > 0 else -1)
            hoped_for = max(1 - abs(off), 0) ** 2 + _RELUCTANCE * abs(following)
            if abs(following) > _MOST_STEPS or hoped_for >= cost(steps) or cost(following) >= cost(steps):
                break
            steps = following
        return steps

    best = descend(0)
    if traced.misfit(census(best)) > _POOR_FIT:
        best = min(best, descend(min(_FAR_STEPS, key=cost)), key=cost)
        best = min((best, max(best - 1, -_MOST_STEPS), min(best + 1, _MOST_STEPS)), key=cost)
    if best > 0 and traced.may_be_chance(census(0)):  # A few boulders must not cost half of the pebbles.
        best = min(best - 1, 1)
    is_good = census(best).quality > traced.quality - _HOPELESS_LOSS
    is_crowd = census(best).count >= _CROWD and traced.misfit(census(best)) <= _POOR_FIT
    return best if is_good and (census(0).count or is_crowd) else 0
