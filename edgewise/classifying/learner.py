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

_PRIOR_WEIGHTS = {
    Kind.SHAPE: 1.1,
    Kind.INTENSITY: 0.9,
    Kind.CONTRAST: 0.7,
    Kind.TEXTURE: 1,
    Kind.SURROUNDINGS: 0.5,
    Kind.CONTEXT: 0.35,
    Kind.PRETRAINED: 5,
}
"""Each kind's weight before any example is seen."""

_LEAST_SPREAD = 0.02  # Features are logarithms, so a smaller difference than this is noise.
_SIZE_SPREAD = 0.3, 0.15, 0.15, 0, 0.15  # by which the first columns vary with the distance or the section
_LEAST_RELEVANCE = 0.15  # so that a few examples rule out no feature
_FARTHEST = 4  # standard deviations
_LENGTH_SCALE = 3  # of the kernel, in standard deviations
_NOISE = 0.7  # the variance of an example's score
_SAME_IMAGE = 0.1  # the variance that examples share because they lie on one image
_SHARPNESS = 5  # log odds between the scores 0 and 1
_FOLDS = 5
_AT_ONCE = 2048
_NEIGHBOURS, _NEARBY = 10, 3  # how many count, and within about how many diameters
_NEIGHBOUR_POWER = 0.8  # of the neighbours' votes, where classes gather fully


class _Fit(NamedTuple):
    """One class against the rest."""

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
        scores = np.empty((len(features), self.classes))
        for start in range(0, len(features), _AT_ONCE):
            points = self._standard(features[start : start + _AT_ONCE])
            for label, fit in enumerate(self._fits):
                similarity = _kernel(points * fit.weights, fit.examples)
                scores[start : start + _AT_ONCE, label] = similarity @ fit.coefficients
        return softmax(_SHARPNESS * scores, axis=1)

    @property
    def without_pretrained(self) -> Self:
        """The learner that needs no SAM."""
        return self._plain if (self.kinds == Kind.PRETRAINED).any() else self

    @cached_property
    def _plain(self) -> Self:
        kept = self.kinds != Kind.PRETRAINED
        return replace(self, features=self.features[:, kept], kinds=self.kinds[kept])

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
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        features = self.features.astype(float)
        spread, sizes = features.std(axis=0) + _LEAST_SPREAD, slice(len(_SIZE_SPREAD))
        spread[sizes] = np.hypot(spread[sizes], _SIZE_SPREAD)
        return features.mean(axis=0), spread

    def _standard(self, features: np.ndarray) -> np.ndarray:
        centre, spread = self._moments
        return ((features - centre) / spread).clip(-_FARTHEST, _FARTHEST)

    @cached_property
    def _fits(self) -> list[_Fit]:
        standard, counts = self._standard(self.features), np.bincount(self.labels, minlength=self.classes)
        prior = np.array([_PRIOR_WEIGHTS[kind] for kind in Kind])[self.kinds]
        prior /= np.bincount(self.kinds)[self.kinds]
        # The examples of a rare class are each trusted more, so that it is not drowned.
        noise = np.diag(_NOISE * counts[self.labels] / counts.mean())
        noise += _SAME_IMAGE * (self.images[:, None] == self.images)
        fits = []
        for target in np.eye(self.classes)[:, self.labels]:
            # The share of each feature's variance that lies between the class and the rest.
            relevance = ((target - target.mean()) @ standard / len(target)) ** 2 / max(target.var(), 1e-9)
            weights = prior * (relevance + _LEAST_RELEVANCE) ** 3
            weights = np.sqrt(weights / weights.sum())
            examples = standard * weights
            factor = linalg.cho_factor(_kernel(examples, examples) + noise)
            fits.append(_Fit(weights, examples, linalg.cho_solve(factor, target)))
        return fits


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return _LENGTH_SCALE**2 * np.exp(squares / (-2 * _LENGTH_SCALE**2)) + 1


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
    leaning = probabilities * (votes + 1 / classes) ** (_NEIGHBOUR_POWER * gathering)
    return leaning / leaning.sum(axis=1, keepdims=True)
