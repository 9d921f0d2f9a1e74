"""Gradient descent on a perceptron with ReLU units: backpropagation, and AdamW."""

from itertools import pairwise

import numba
import numpy as np

from edgewise.learning.dense_layer import Layers, aligned_zeros, apply_layer, in_fours, layer_gradient

BATCH = 256
"""The samples in a step."""

_DECAY = 0.05


class Descent:
    """A network in training. For each step, fill `inputs`, read `logits`, fill `errors`, and call `step`.

    A column of these is a sample. They may have rows to spare, which stay zero.
    """

    def __init__(self, layers: Layers) -> None:
        padded = list(map(in_fours, layers))
        self._shapes, self._steps = [layer.shape for layer in layers], 0
        self._values = np.concatenate(padded, axis=None)
        self._gradient, self._momentum, self._scale = np.zeros((3, len(self._values)), np.float32)
        spans = list(pairwise(np.cumsum([0, *(layer.size for layer in padded)])))
        self._layers, self._slopes = (
            [flat[slice(*span)].reshape(layer.shape) for span, layer in zip(spans, padded, strict=True)]
            for flat in (self._values, self._gradient)
        )
        sizes = len(padded[0]) - 1, *(layer.shape[1] for layer in padded)
        self._activations, self._errors = ([aligned_zeros(size, BATCH) for size in sizes] for _ in range(2))
        self._backwards = [in_fours(np.zeros((layer.shape[1] + 1, len(layer) - 1))) for layer in padded]
        self.inputs, self.errors = self._activations[0], self._errors[-1]

    def logits(self) -> np.ndarray:
        """The network's answers to `inputs`."""
        for layer, (x, out) in zip(self._layers, pairwise(self._activations), strict=True):
            apply_layer(layer, x, out, layer is not self._layers[-1])
        return self._activations[-1]

    def step(self, rate: float) -> None:
        """Move the weights against `errors`, which is the slope of the loss at the last `logits`."""
        for depth in reversed(range(len(self._layers))):
            layer_gradient(self._activations[depth], self._errors[depth + 1], self._slopes[depth])
            if depth:
                self._backwards[depth][:-1] = self._layers[depth][:-1].T
                apply_layer(self._backwards[depth], self._errors[depth + 1], self._errors[depth], False)
                self._errors[depth] *= self._activations[depth] > 0
        self._steps += 1
        unbiased = rate * (1 - 0.99**self._steps) ** 0.5
        _adam(self._values, self._gradient, self._momentum, self._scale, unbiased, 1 - rate * _DECAY)

    def layers(self) -> Layers:
        """The layers as they are now."""
        pairs = zip(self._layers, self._shapes, strict=True)
        return [layer[[*range(rows - 1), -1], :cols] for layer, (rows, cols) in pairs]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _adam(
    values: np.ndarray,
    gradient: np.ndarray,
    momentum: np.ndarray,
    scale: np.ndarray,
    rate: float,
    keep: float,
) -> None:
    single = np.float32
    for i in range(len(values)):
        # The small terms keep the averages of dead units from sinking into slow denormal numbers.
        slope = gradient[i] + single(1e-18)
        momentum[i] += single(0.1) * (slope - momentum[i])
        scale[i] += single(0.01) * (slope * slope + single(1e-12) - scale[i])
        values[i] = single(keep) * values[i] - single(rate) * momentum[i] / np.sqrt(scale[i])
