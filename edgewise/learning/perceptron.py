"""A multilayer perceptron with ReLU units and sigmoid outputs, trained by AdamW."""

from collections.abc import Sequence
from itertools import pairwise

import numba
import numpy as np

from edgewise.learning.dense_layer import Layers
from edgewise.learning.descent import BATCH, Descent
from edgewise.learning.pixel_samples import INSIDE, Samples, some_inputs
from edgewise.learning.whitening import Whitening
from edgewise.runtime.progress import Progress, heartbeat, silent
from edgewise.runtime.threads import parallel_map

HIDDEN = 64, 32
_RATE = 6e-3
_GENTLE_RATE = 1.5e-3
_BELIEF = 0.4
_NOISE = 2**16  # places at which a batch's noise may begin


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
    used = inputs_of(start) if start else slice(None)
    whitening = Whitening.fit(some_inputs(parts)[:, used])
    x = np.hstack(parallel_map(lambda part: whitening.apply(part.x.T[used]), parts))
    y, weight, guessed = (
        np.concatenate([vars(part)[name] for part in parts]) for name in ("y", "weight", "guessed")
    )
    # Once they are shuffled, and go on into their start again, a batch is a run of samples.
    order = np.resize(rng.permutation(len(y)), len(y) + BATCH)
    x, y, weight, guessed = x.take(order, axis=1), y[order], weight[order], guessed[order]
    noise = rng.standard_normal(_NOISE + len(x) * BATCH, np.float32) * np.float32(jitter)

    if start:
        initial = [whitening.narrow(start[0][np.r_[used, -1]]), *start[1:]]
    else:
        initial = _random_layers([len(x), *HIDDEN, y.shape[1]], rng)
    top_rate, naive_steps = _GENTLE_RATE if gently else _RATE, 0 if start else steps // 5
    descent = Descent(initial)
    for step, shift in enumerate(rng.integers(0, _NOISE, steps).tolist(), 1):
        heartbeat()
        first = (step - 1) * BATCH % (len(y) - BATCH)
        _add_noise(x, first, noise[shift:], descent.inputs)
        # Later on, an untraced pixel that looks like an object probably is one.
        belief = _BELIEF if step > naive_steps else 1.0
        _errors(sigmoid(descent.logits()), y[first:], weight[first:], guessed[first:], belief, descent.errors)
        descent.step(top_rate * min(step / 20, 1, 2 * (1 - step / steps) + 0.02))
        if step % 100 == 0:
            progress(step / steps)
    layers = descent.layers()
    if not start:
        return [whitening.widen(layers[0]), *layers[1:]]
    # What hardly varies in these samples may matter in those that it learned from before.
    widest = start[0].copy()
    widest[np.r_[used, -1]] += whitening.widen(layers[0] - initial[0])
    return [widest, *layers[1:]]


def inputs_of(layers: Layers) -> np.ndarray:
    """The indices of the inputs that have any weight."""
    return np.flatnonzero(layers[0][:-1].any(axis=1))


def forward(layers: Layers, x: np.ndarray) -> np.ndarray:
    """The logits for (N, D) inputs."""
    for layer in layers[:-1]:
        x = np.maximum(x @ layer[:-1] + layer[-1], 0)
    return x @ layers[-1][:-1] + layers[-1][-1]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function. This way is several times as fast as scipy's `expit`."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _random_layers(sizes: list[int], rng: np.random.Generator) -> Layers:
    return [np.vstack([rng.normal(0, (a + 1) ** -0.5, (a, b)), np.zeros(b)]) for a, b in pairwise(sizes)]


@numba.njit(cache=True, nogil=True)
def _add_noise(x: np.ndarray, first: int, noise: np.ndarray, batch: np.ndarray) -> None:
    for i in range(len(x)):
        values, own = x[i, first:], noise[i * BATCH :]
        for n in range(BATCH):
            batch[i, n] = values[n] + own[n]


@numba.njit(cache=True, nogil=True)
def _errors(
    answers: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    guessed: np.ndarray,
    belief: float,
    out: np.ndarray,
) -> None:
    """Write the weighted errors, which are 0 for a guessed sample that is inside by more than `belief`."""
    for n in range(BATCH):
        counts = not (guessed[n] and answers[INSIDE, n] > belief)
        for j in range(y.shape[1]):
            out[j, n] = (answers[j, n] - y[n, j]) * weight[n, j] * counts
