"""What review learns from the user: which kinds of place need a correction, and which are passed over."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.learning.perceptron import sigmoid
from edgewise.measuring.frame_sampling import OBJECTS_PER_FRAME

Signs = tuple[float, float]
"""Of a place: the log odds of a mistake before any visit, and the log of its size over a typical object's."""

_PRECISION = np.diag([0.15, 4.0, 2.0])  # of the priors on the change of the intercept and the signs' weights
_MEMORY = 0.93  # what is left of a visit's weight after another, since the model learns meanwhile
_USUAL_FRAMES = 20  # of a spot check
_CLEARLY_MORE = 3  # times the work of a spot check


@dataclass(frozen=True)
class Visit:
    """A place that the user was shown, and whether that `paid` with a correction."""

    is_proposal: bool
    signs: Signs
    paid: bool


def chances(signs: Sequence[Signs], visits: Sequence[Visit]) -> np.ndarray:
    """The chance that each place pays: a logistic model that starts from the prior and follows the visits."""
    seen, wanted = (
        np.insert(np.reshape(each, (-1, 2)), 0, 1, axis=1) for each in ([v.signs for v in visits], signs)
    )
    paid, weight = np.array([visit.paid for visit in visits]), _MEMORY ** np.arange(len(visits))[::-1]
    change = np.zeros(3)
    # Newton's method with the logistic's greatest curvature, which cannot overshoot.
    inverse = np.linalg.inv(0.25 * (seen.T * weight) @ seen + _PRECISION)
    for _ in range(30):
        change -= inverse @ (
            seen.T @ (weight * (sigmoid(seen[:, 1] + seen @ change) - paid)) + _PRECISION @ change
        )
    return sigmoid(wanted[:, 1] + wanted @ change)


def spot_check_advice(mistakes: float, objects: int, images: float) -> str | None:
    """Why a spot check would serve better than finishing, if it would.

    `mistakes` are expected among the `objects` at hand, and so many `images` like it are unfinished.
    """
    finishing = mistakes * images
    checking = _USUAL_FRAMES * (1 + OBJECTS_PER_FRAME * min(mistakes / max(objects, 1), 1))
    if finishing < _CLEARLY_MORE * checking:
        return None
    return (
        f"Finishing all images would take roughly {_rough(finishing):,} more corrections. "
        f"If you need only counts and sizes, a spot check takes about {_rough(checking)}."
    )


def _rough(count: float) -> int:
    return int(float(f"{count:.1g}"))
