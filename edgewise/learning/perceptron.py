"""A multilayer perceptron with ReLU units and sigmoid outputs, trained by AdamW."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numba
import numpy as np

from edgewise.learning.pixel_samples import INSIDE, Samples
from edgewise.learning.whitening import Whitening
from edgewise.runtime.progress import Progress, heartbeat, silent
from edgewise.runtime.threads import parallel_map

Layers = list[np.ndarray]
"""Each is (inputs + 1, outputs), with the biases in the last row."""

HIDDEN = 64, 32
_BATCH = 256
_RATE = 6e-3
_FINE_TUNING_RATE = 1.5e-3
_DECAY = 0.05
_BELIEF = 0.4


def fit_network(
    parts: Sequence[Samples],
    steps: int,
    jitter: float,
    rng: np.random.Generator,
    progress: Progress = silent,
    *,
    start: Layers | None = None,
) -> Layers:
    """The layers that AdamW fits to the weighted cross-entropy, from random weights or gently from `start`.

    This is positive-unlabelled learning: an untraced pixel counts as background only until the network
    takes it for an object. `jitter` is the standard deviation of noise on the whitened inputs, which keeps
    the network from learning a few objects by heart.
    """
    count = sum(len(part.y) for part in parts)
    whitening = Whitening.fit(np.concatenate([part.x[:: math.ceil(count / 5000)] for part in parts]))
    x = np.concatenate(parallel_map(lambda part: whitening.apply(part.x), parts))
    y, weight, guessed = (
        np.concatenate([vars(part)[name] for part in parts]) for name in ("y", "weight", "guessed")
    )
    noise = rng.standard_normal((16 * _BATCH, x.shape[1]), np.float32) * np.float32(jitter)

    sizes = [x.shape[1], *HIDDEN, y.shape[1]]
    if start:
        initial, top_rate, naive_steps = [whitening.narrow(start[0]), *start[1:]], _FINE_TUNING_RATE, 0
    else:
        initial, top_rate, naive_steps = _random_layers(sizes, rng), _RATE, steps // 5
    values = np.concatenate(initial, axis=None, dtype=np.float32)
    gradient, momentum, scale = np.zeros((3, len(values)), np.float32)
    layers, slopes = _layers_in(values, sizes), _layers_in(gradient, sizes)
    order = np.resize(rng.permutation(count), (steps, _BATCH))
    for step, (rows, shift) in enumerate(zip(order, rng.integers(0, 15 * _BATCH, steps), strict=True), 1):
        heartbeat()
        *inputs, logits = _activations(layers, x.take(rows, axis=0) + noise[shift : shift + _BATCH])
        answer = sigmoid(logits)
        error = (answer - y.take(rows, axis=0)) * weight.take(rows, axis=0)
        if step > naive_steps:  # an untraced pixel that looks like an object by now probably is one
            error[guessed[rows] & (answer[:, INSIDE] > _BELIEF)] = 0
        _backward(layers, inputs, error, slopes)
        rate = top_rate * min(step / 20, 1, 2 * (1 - step / steps) + 0.02)
        _adam(values, gradient, momentum, scale, rate * (1 - 0.99**step) ** 0.5, 1 - rate * _DECAY)
        if step % 100 == 0:
            progress(step / steps)
    first = whitening.widen(layers[0])
    if start:  # What hardly varies in these samples may matter in the images that it learned from before.
        first += start[0] - whitening.widen(initial[0])
    return [first, *layers[1:]]


def forward(layers: Layers, x: np.ndarray) -> np.ndarray:
    """The logits for (N, D) inputs."""
    return _activations(layers, x)[-1]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function. scipy's `expit` rounds differently, which would change every seeded model."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _activations(layers: Layers, x: np.ndarray) -> list[np.ndarray]:
    activations = [x]
    for layer in layers:
        activations.append(activations[-1] @ layer[:-1])
        _offset(activations[-1], layer[-1], np.float32(-np.inf if layer is layers[-1] else 0))
    return activations


def _backward(layers: Layers, inputs: list[np.ndarray], error: np.ndarray, slopes: Layers) -> None:
    """Write each layer's gradient into `slopes`, from the `error` of the logits."""
    for depth in reversed(range(len(layers))):
        np.matmul(inputs[depth].T, error, out=slopes[depth][:-1])
        error.sum(axis=0, out=slopes[depth][-1])
        if depth:
            error = (error @ layers[depth][:-1].T) * (inputs[depth] > 0)


def _random_layers(sizes: list[int], rng: np.random.Generator) -> Layers:
    return [np.vstack([rng.normal(0, (a + 1) ** -0.5, (a, b)), np.zeros(b)]) for a, b in pairwise(sizes)]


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
