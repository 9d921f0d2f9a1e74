"""A small ReLU network with sigmoid outputs, trained by Adam."""

from collections.abc import Sequence
from itertools import pairwise

import numba
import numpy as np

from edgewise.learning.samples import INSIDE, Samples
from edgewise.progress import Progress
from edgewise.threads import give_way, parallel_map

Layers = list[np.ndarray]
"""Each is (inputs + 1, outputs), with the biases in the last row."""

HIDDEN = 64, 32
_BATCH = 256
_COMPONENTS = 140
_RATE = 6e-3
_DECAY = 0.05
_BELIEF = 0.4


def fit_network(
    parts: Sequence[Samples], steps: int, jitter: float, rng: np.random.Generator, progress: Progress
) -> Layers:
    """Minimise the weighted cross-entropy to the samples' targets.

    `jitter` is the standard deviation of noise on the whitened inputs, which keeps the network from
    learning a few objects by heart.
    """
    count = sum(len(part.y) for part in parts)
    mean, whitening = _whitening(np.concatenate([part.x[:: -(-count // 5000)] for part in parts]))
    x = np.concatenate(parallel_map(lambda part: part.x @ whitening - mean @ whitening, parts))
    y, weight, guessed = (
        np.concatenate([vars(part)[name] for part in parts]) for name in ("y", "weight", "guessed")
    )
    noise = rng.standard_normal((16 * _BATCH, x.shape[1]), np.float32) * np.float32(jitter)

    sizes = [x.shape[1], *HIDDEN, y.shape[1]]
    values, gradient, momentum, scale = np.zeros(
        (4, sum((a + 1) * b for a, b in pairwise(sizes))), np.float32
    )
    layers, slopes = _layers_in(values, sizes), _layers_in(gradient, sizes)
    for layer in layers:
        layer[:-1] = rng.normal(0, len(layer) ** -0.5, layer[:-1].shape)
    order = np.resize(rng.permutation(count), (steps, _BATCH))
    for step, (rows, start) in enumerate(zip(order, rng.integers(0, 15 * _BATCH, steps), strict=True), 1):
        give_way()
        *inputs, logits = _activations(layers, x.take(rows, axis=0) + noise[start : start + _BATCH])
        answer = sigmoid(logits)
        error = (answer - y.take(rows, axis=0)) * weight.take(rows, axis=0)
        if step > steps // 5:  # an untraced pixel that looks like an object by now probably is one
            error[guessed[rows] & (answer[:, INSIDE] > _BELIEF)] = 0
        for depth in reversed(range(len(layers))):
            np.matmul(inputs[depth].T, error, out=slopes[depth][:-1])
            error.sum(axis=0, out=slopes[depth][-1])
            if depth:
                error = (error @ layers[depth][:-1].T) * (inputs[depth] > 0)
        rate = _RATE * min(step / 20, 1, 2 * (1 - step / steps) + 0.02)
        _adam(values, gradient, momentum, scale, rate * (1 - 0.99**step) ** 0.5, 1 - rate * _DECAY)
        if step % 100 == 0:
            progress(step / steps)

    first = whitening @ layers[0][:-1]
    return [np.vstack([first, layers[0][-1] - mean @ first]), *layers[1:]]


def forward(layers: Layers, x: np.ndarray) -> np.ndarray:
    """The logits for (N, D) inputs."""
    return _activations(layers, x)[-1]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _activations(layers: Layers, x: np.ndarray) -> list[np.ndarray]:
    activations = [x]
    for layer in layers:
        activations.append(activations[-1] @ layer[:-1])
        _offset(activations[-1], layer[-1], np.float32(-np.inf if layer is layers[-1] else 0))
    return activations


def _whitening(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and a map onto the main components. Neighbouring pixels are alike, which slows descent."""
    mean, deviation = x.mean(axis=0), x.std(axis=0) + 1e-3
    standard = (x - mean) / deviation
    variances, axes = np.linalg.eigh(standard.T @ standard / len(x))
    return mean, (axes / np.sqrt(variances.clip(0) + 0.1) / deviation[:, None])[:, -_COMPONENTS:]


def _layers_in(values: np.ndarray, sizes: list[int]) -> Layers:
    ends = np.cumsum([(a + 1) * b for a, b in pairwise(sizes)])
    return [block.reshape(-1, b) for block, b in zip(np.split(values, ends[:-1]), sizes[1:], strict=True)]


@numba.njit(cache=True, nogil=True)
def _offset(values: np.ndarray, bias: np.ndarray, floor: np.float32) -> None:
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            value = values[i, j] + bias[j]
            values[i, j] = value if value > floor else floor


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _adam(
    values: np.ndarray,
    gradient: np.ndarray,
    momentum: np.ndarray,
    scale: np.ndarray,
    rate: float,
    keep: float,
) -> None:
    for i in range(len(values)):
        # The small terms keep the averages of dead units from sinking into slow denormal numbers.
        momentum[i] += 0.1 * (gradient[i] + 1e-20 - momentum[i])
        scale[i] += 0.01 * (gradient[i] ** 2 + 1e-12 - scale[i])
        values[i] = keep * values[i] - rate * momentum[i] / np.sqrt(scale[i])
