"""Learning classes from a few examples: Gaussian-process regression on features weighted by relevance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from scipy.special import softmax

from edgewise.classifying.object_features import Kind
from edgewise.runtime.threads import serial_blas

_SAY = {
    Kind.SHAPE: 1.3,
    Kind.INTENSITY: 0.6,
    Kind.CONTRAST: 0.7,
    Kind.TEXTURE: 1,
    Kind.SURROUNDINGS: 0.5,
    Kind.CONTEXT: 0.35,
    Kind.PRETRAINED: 4,
}
"""Each kind's weight before any example is seen. What varies most from image to image has least."""

_LEAST_SPREAD = 0.02  # Features are logarithms, so a smaller difference than this is noise.
_FARTHEST = 4  # standard deviations
_REACH = 2  # of the kernel, in standard deviations
_NOISE = 0.4
_SAME_IMAGE = 0.1  # the variance that examples share because they lie on one image
_SHARPNESS = 5  # log odds between the scores 0 and 1
_FOLDS = 5
_AT_ONCE = 2048
_NEIGHBOURS, _NEARBY = 10, 3  # how many count, and within about how many diameters
_PERSUASION = 0.8


class _Fit(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    examples: np.ndarray
    coefficients: np.ndarray


@dataclass(frozen=True, eq=False)
class Learner:
    """Examples of some classes. It is fitted when first asked, in milliseconds.

    Attributes
    ----------
    features : (n, F) ndarray of float16
    labels : (n,) ndarray of int32
        Each example's class, from 0 up to `classes`.
    images : (n,) ndarray of int32
        Equal for the examples of one image.
    kinds : (F,) ndarray
        Each feature's `Kind`.
    """

    features: np.ndarray
    labels: np.ndarray
    images: np.ndarray
    kinds: np.ndarray
    classes: int

    @serial_blas()
    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(m, classes) for (m, F) features."""
        fit, scores = self._fit, [np.empty((0, self.classes))]
        for start in range(0, len(features), _AT_ONCE):
            standard = (features[start : start + _AT_ONCE] - fit.centre) / fit.spread
            points = standard.clip(-_FARTHEST, _FARTHEST) * fit.weights
            scores.append(_kernel(points, fit.examples) @ fit.coefficients)
        return softmax(_SHARPNESS * np.vstack(scores), axis=1)

    @cached_property
    def without_pretrained(self) -> Self:
        """The learner that needs no SAM."""
        kept = self.kinds != Kind.PRETRAINED
        return self if kept.all() else replace(self, features=self.features[:, kept], kinds=self.kinds[kept])

    @cached_property
    def held_out(self) -> np.ndarray:
        """The class that each example is given by a learner that has not seen it."""
        order = np.argsort(self.labels, kind="stable")
        given = np.zeros(len(order), int)
        for fold in range(min(_FOLDS, len(order))):
            hidden = order[fold::_FOLDS]
            rest = {
                name: np.delete(getattr(self, name), hidden, 0) for name in ("features", "labels", "images")
            }
            given[hidden] = replace(self, **rest).probabilities(self.features[hidden]).argmax(axis=1)
        return given

    @cached_property
    def _fit(self) -> _Fit:
        features, targets = self.features.astype(float), np.eye(self.classes)[self.labels]
        centre, spread = features.mean(axis=0), features.std(axis=0) + _LEAST_SPREAD
        standard, counts = (features - centre) / spread, targets.sum(axis=0)
        # The share of each feature's variance that lies between the classes.
        relevance = ((standard.T @ targets) ** 2 / counts.clip(1)).sum(axis=1) / len(features)
        say = np.array([_SAY[kind] for kind in Kind])[self.kinds] / np.bincount(self.kinds)[self.kinds]
        weights = say * (relevance + 0.15) ** 3
        weights = np.sqrt(weights / weights.sum())
        examples = standard.clip(-_FARTHEST, _FARTHEST) * weights
        covariance = _kernel(examples, examples) + _SAME_IMAGE * (self.images[:, None] == self.images)
        # The examples of a rare class are each trusted more, so that it is not drowned.
        covariance[np.diag_indices(len(features))] += _NOISE * counts[self.labels] / counts.mean()
        return _Fit(centre, spread, weights, examples, linalg.solve(covariance, targets, assume_a="pos"))


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return _REACH**2 * np.exp(squares / (-2 * _REACH**2)) + 1


def with_neighbours(probabilities: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Probabilities that lean to those of the neighbours, as far as the classes are seen to gather.

    `places` are (n, 2), in diameters. Where classes are mixed at random, Moran's I is 0 and nothing changes.
    """
    count, classes = probabilities.shape
    if count <= _NEIGHBOURS:
        return probabilities
    distances, nearest = KDTree(places).query(places, range(2, _NEIGHBOURS + 2))
    nearness = np.exp(-((distances / _NEARBY) ** 2) / 2)
    votes, total = np.einsum("ij,ijk->ik", nearness, probabilities[nearest]), nearness.sum(axis=1)[:, None]
    mean = probabilities.mean(axis=0)
    own = probabilities - mean
    moran = (own * (votes - total * mean)).sum() / ((total * own**2).sum() + 1e-9)
    gathering = np.clip(4 * (moran - count**-0.5), 0, 1)
    leaning = probabilities * (votes + 1 / classes) ** (_PERSUASION * gathering)
    return leaning / leaning.sum(axis=1, keepdims=True)
