"""Makes a network read fewer inputs. Neighbouring samples are alike, so half can stand for them all."""

from collections.abc import Sequence

import numpy as np

from edgewise.learning.dense_layer import Layers
from edgewise.learning.pixel_samples import Samples, some_inputs

_RIDGE = 1e-3  # of an input's variance


def pruned(layers: Layers, parts: Sequence[Samples], count: int) -> Layers:
    """The network with weights on `count` inputs only, and a first layer that answers much as before.

    The inputs are chosen by forward selection, in a regression of that layer's sums on the samples.
    """
    x, weights = some_inputs(parts), layers[0][:-1]
    mean = x.mean(axis=0)
    x = x - mean
    covariance = (x.T @ x).astype(float) / len(x)
    covariance += np.diag(_RIDGE * covariance.diagonal() + 1e-9)
    # A unit matters by its weights onwards, and by how often it is active.
    activity = (x @ weights > -layers[0][-1] - mean @ weights).mean(axis=0)
    influence = np.linalg.norm(layers[1][:-1], axis=1) * np.sqrt(activity)
    kept = _forward_selection(covariance, covariance @ weights * influence, count)
    first = np.zeros_like(layers[0])
    first[kept] = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept] @ weights)
    first[-1] = layers[0][-1] + mean @ (weights - first[:-1])
    return [first, *layers[1:]]


def _forward_selection(covariance: np.ndarray, with_targets: np.ndarray, count: int) -> list[int]:
    """The inputs that, one after another, explain most of what is left of the targets' variance."""
    left, factors, kept = covariance.diagonal().copy(), np.zeros((count, len(covariance))), list[int]()
    for factor in factors:  # the rows of a pivoted Cholesky decomposition
        best = int(np.argmax(np.square(with_targets).sum(axis=1) / left))
        factor[:] = (covariance[best] - factors[:, best] @ factors) / np.sqrt(left[best])
        with_targets = with_targets - np.outer(factor, with_targets[best] / np.sqrt(left[best]))
        left -= factor**2
        left[best] = np.inf
        kept.append(best)
    return kept
