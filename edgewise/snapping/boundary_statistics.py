"""What the tracings of a project have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PROFILE = np.arange(-7, 7.1, 0.5)
"""Offsets from the boundary at which its mean colour is kept."""

_RIDGE = 0.4
_UNSURE = 0.5  # squared columns
_DOUBTFUL_ROWS = 250  # a mean offset over fewer rows is mostly one stroke's wobble


@dataclass(frozen=True)
class BoundaryStatistics:
    """What a boundary looks like, as sums over the rows of grids, so that several tracings add up.

    Attributes
    ----------
    mean, moment
        Of the descriptors of all samples in a row.
    boundary
        The descriptor on the boundary.
    offset, variance
        Of the boundary's distance from the tracing.
    colours
        The pixels at `PROFILE` from the boundary.
    """

    rows: float
    mean: np.ndarray
    moment: np.ndarray
    boundary: np.ndarray
    offset: float
    variance: float
    colours: np.ndarray

    @classmethod
    def total(cls, parts: Sequence["BoundaryStatistics"]) -> "BoundaryStatistics":
        """The statistics of all the parts together."""
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))  # type: ignore[arg-type]

    @property
    def is_unsure(self) -> bool:
        """Whether the image leaves the boundary's place in doubt, so that SAM is worth asking."""
        return self.variance > _UNSURE * self.rows

    def discriminant(self) -> tuple[np.ndarray, float]:
        """Fisher's discriminant of the boundary against all samples, and the boundary's mean score.

        The weights are ridge-regularised, and score a descriptor in standard deviations.
        """
        mean = self.mean / self.rows
        covariance = self.moment / self.rows - np.outer(mean, mean)
        ridge = _RIDGE * np.trace(covariance) / len(mean) + 1e-9
        difference = self.boundary / self.rows - mean
        weights = np.linalg.solve(covariance + ridge * np.eye(len(mean)), difference)
        weights /= np.sqrt(max(weights @ covariance @ weights, 1e-9))
        return weights.astype(np.float32), float(weights @ difference)

    def convention(self) -> float:
        """The part of the mean offset that is the user's choice of where the boundary lies.

        Horn and Berthold's centrality takes all of it to be, but people draw too large. So it counts only
        as far as the boundary is blurred, or is a line that has a width.
        """
        slope = np.gradient(self.colours, axis=0)
        middle = len(PROFILE) // 2
        step = slope[middle - 2 : middle + 3].mean(axis=0)
        slope = slope @ step / (step @ step + 1e-12)
        blur = 0.7 * self.variance / (self.rows + _DOUBTFUL_ROWS)
        outside, inside = (blur + _half_line(side) for side in (slope[middle:], slope[middle::-1]))
        return float(np.clip(self.offset / self.rows, -outside, inside))


def _half_line(slope: np.ndarray) -> float:
    """How far beyond a step the colour turns back, scaled down if it only comes part of the way."""
    turn = int(np.argmax(slope < 0))
    return turn * (PROFILE[1] - PROFILE[0]) * float(np.clip(-2 * slope.min() - 0.2, 0, 1))
