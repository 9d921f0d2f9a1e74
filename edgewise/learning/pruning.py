"""Makes a network smaller. Neighbouring inputs are alike, and so are many units: some can stand for all."""

from collections.abc import Sequence

import numpy as np

from edgewise.learning.dense_layer import Layers
from edgewise.learning.perceptron import forward
from edgewise.learning.pixel_samples import Samples, some_inputs

_RIDGE = 1e-3  # of an input's variance


def pruned(layers: Layers, parts: Sequence[Samples], widths: Sequence[int]) -> Layers:
    """A network that answers much as before, and whose layers have weights on only so many inputs each.

    Those are chosen by forward selection, in a regression of the layer's sums on its inputs. The first layer
    keeps a row of zeros for each input that it has lost.
    """
    inputs = [some_inputs(parts)]
    for layer in layers[:-1]:
        inputs.append(np.maximum(forward([layer], inputs[-1]), 0))
    smaller, units, influence = list[np.ndarray](), list(range(layers[-1].shape[1])), np.ones(1)
    for layer, x, width in reversed(list(zip(layers, inputs, widths, strict=True))):
        kept, fitted = _regressed(layer[:, units], x, influence, width)
        smaller.insert(0, fitted)
        # A unit matters by its weights onwards, and by how often it is active.
        units, influence = kept, np.linalg.norm(fitted[:-1], axis=1) * np.sqrt((x[:, kept] > 0).mean(axis=0))
    first = np.zeros((len(layers[0]), smaller[0].shape[1]), np.float32)
    first[[*kept, -1]] = smaller[0]
    return [first, *smaller[1:]]


def _regressed(
    layer: np.ndarray, x: np.ndarray, influence: np.ndarray, count: int
) -> tuple[list[int], np.ndarray]:
    """The best `count` of the (N, D) inputs, and the layer that gives nearly the same sums from those."""
    mean, weights = x.mean(axis=0), layer[:-1]
    x = x - mean
    covariance = (x.T @ x).astype(float) / len(x)
    covariance += np.diag(_RIDGE * covariance.diagonal() + 1e-9)
    kept = _forward_selection(covariance, covariance @ weights * influence, count)
    fitted = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept] @ weights)
    return kept, np.vstack([fitted, layer[-1] + mean @ weights - mean[kept] @ fitted], dtype=np.float32)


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
