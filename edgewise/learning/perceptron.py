"""A multilayer perceptron with ReLU units and sigmoid outputs, trained by AdamW."""

from collections.abc import Sequence
from itertools import pairwise

import numba
import numpy as np

from edgewise.learning.pixel_samples import INSIDE, Samples, some_inputs
from edgewise.learning.whitening import Whitening
from edgewise.runtime.progress import Progress, heartbeat, silent
from edgewise.runtime.threads import parallel_map

Layers = list[np.ndarray]
"""Each is (inputs + 1, outputs), with the biases in the last row."""

HIDDEN = 64, 32
_BATCH = 256
_RATE = 6e-3
_GENTLE_RATE = 1.5e-3
_DECAY = 0.05
_BELIEF = 0.4
_ONES = np.ones(_BATCH, np.float32)


def fit_network(
    parts: Sequence[Samples],
    steps: int,
    jitter: float,
    rng: np.random.Generator,
    progress: Progress = silent,
    *,
    start: Layers | None = None,
    gently: bool = False,
) -> Layers:
    """The layers that AdamW fits to the weighted cross-entropy, from random weights or from `start`.

    This is positive-unlabelled learning: an untraced pixel counts as background only until the network
    takes it for an object. `jitter` is the standard deviation of noise on the whitened inputs, which keeps
    the network from learning a few objects by heart. Inputs on which `start` has no weight get none.
    """
    used = inputs_of(start) if start else np.arange(parts[0].x.shape[1])
    whitening = Whitening.fit(some_inputs(parts)[:, used])
    x = np.concatenate(parallel_map(lambda part: whitening.apply(part.x.T[used].T), parts))
    y, weight, guessed = (
        np.concatenate([vars(part)[name] for part in parts]) for name in ("y", "weight", "guessed")
    )
    noise = rng.standard_normal((16 * _BATCH, x.shape[1]), np.float32) * np.float32(jitter)

    sizes = [x.shape[1], *HIDDEN, y.shape[1]]
    initial = [whitening.narrow(start[0][[*used, -1]]), *start[1:]] if start else _random_layers(sizes, rng)
    top_rate, naive_steps = _GENTLE_RATE if gently else _RATE, 0 if start else steps // 5
    values = np.concatenate(initial, axis=None, dtype=np.float32)
    gradient, momentum, scale = np.zeros((3, len(values)), np.float32)
    layers, slopes = _layers_in(values, sizes), _layers_in(gradient, sizes)
    order = np.resize(rng.permutation(len(x)), (steps, _BATCH))
    for step, (rows, shift) in enumerate(zip(order, rng.integers(0, 15 * _BATCH, steps), strict=True), 1):
        heartbeat()
        *inputs, logits = _activations(layers, _noisy(x, rows, noise[shift:]))
        # Later on, an untraced pixel that looks like an object probably is one.
        error = _errors(sigmoid(logits), rows, y, weight, guessed, _BELIEF if step > naive_steps else 1.0)
        _backward(layers, inputs, error, slopes)
        rate = top_rate * min(step / 20, 1, 2 * (1 - step / steps) + 0.02)
        _adam(values, gradient, momentum, scale, rate * (1 - 0.99**step) ** 0.5, 1 - rate * _DECAY)
        if step % 100 == 0:
            progress(step / steps)
    if not start:
        return [whitening.widen(layers[0]), *layers[1:]]
    first = start[0].copy()  # What hardly varies in these samples may matter in those it learned from before.
    first[[*used, -1]] += whitening.widen(layers[0] - initial[0])
    return [first, *layers[1:]]


def inputs_of(layers: Layers) -> np.ndarray:
    """The indices of the inputs that have any weight."""
    return np.flatnonzero(layers[0][:-1].any(axis=1))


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
        np.matmul(_ONES, error, out=slopes[depth][-1])
        if depth:
            error = error @ layers[depth][:-1].T
            _gate(error.ravel(), inputs[depth].ravel())


def _random_layers(sizes: list[int], rng: np.random.Generator) -> Layers:
    return [np.vstack([rng.normal(0, (a + 1) ** -0.5, (a, b)), np.zeros(b)]) for a, b in pairwise(sizes)]


def _layers_in(values: np.ndarray, sizes: list[int]) -> Layers:
    ends = np.cumsum([(a + 1) * b for a, b in pairwise(sizes)])
    return [block.reshape(-1, b) for block, b in zip(np.split(values, ends[:-1]), sizes[1:], strict=True)]


@numba.njit(cache=True, nogil=True)
def _noisy(x: np.ndarray, rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
    batch = np.empty((len(rows), x.shape[1]), np.float32)
    for i in range(len(rows)):
        sample = x[rows[i]]
        for j in range(len(sample)):
            batch[i, j] = sample[j] + noise[i, j]
    return batch


@numba.njit(cache=True, nogil=True)
def _errors(
    answers: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    guessed: np.ndarray,
    belief: float,
) -> np.ndarray:
    """The weighted errors, which are 0 for a guessed sample that is inside by more than `belief`."""
    errors = np.zeros_like(answers)
    for i, row in enumerate(rows):
        if not (guessed[row] and answers[i, INSIDE] > belief):
            for j in range(answers.shape[1]):
                errors[i, j] = (answers[i, j] - y[row, j]) * weight[row, j]
    return errors


@numba.njit(cache=True, nogil=True)
def _gate(error: np.ndarray, activation: np.ndarray) -> None:
    for i in range(len(error)):
        error[i] = error[i] if activation[i] > 0 else np.float32(0)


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
    single = np.float32
    for i in range(len(values)):
        # The small terms keep the averages of dead units from sinking into slow denormal numbers.
        slope = gradient[i] + single(1e-18)
        momentum[i] += single(0.1) * (slope - momentum[i])
        scale[i] += single(0.01) * (slope * slope + single(1e-12) - scale[i])
        values[i] = single(keep) * values[i] - single(rate) * momentum[i] / np.sqrt(scale[i])
