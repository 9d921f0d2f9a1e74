"""A small ReLU network with sigmoid outputs, trained by Adam."""

from itertools import pairwise

import numpy as np

from edgewise.progress import Progress

Layers = list[tuple[np.ndarray, np.ndarray]]


def fit_network(
    x: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    *,
    hidden: tuple[int, ...],
    steps: int,
    rng: np.random.Generator,
    progress: Progress,
    batch: int = 256,
    rate: float = 6e-3,
    decay: float = 0.05,
    ridge: float = 0.1,
) -> Layers:
    """Minimise the cross-entropy to (N, T) targets in 0..1, each with its weight, from (N, D) float32 inputs."""
    mean, whitening = _whitening(x[:: max(len(x) // 8000, 1)], ridge)
    sizes = [whitening.shape[1], *hidden, y.shape[1]]
    values = np.zeros(sum((a + 1) * b for a, b in pairwise(sizes)), np.float32)
    gradient, momentum, scale = np.zeros((3, len(values)), np.float32)
    layers, slopes = _unpack(values, sizes), _unpack(gradient, sizes)
    for matrix, _ in layers:
        matrix[:] = rng.normal(0, np.sqrt(1 / len(matrix)), matrix.shape)
    x = x @ whitening - mean @ whitening
    starts = rng.integers(0, max(len(x) - batch, 1), steps)
    for step, start in enumerate(starts, 1):
        rows = slice(start, start + batch)
        activations = [x[rows]]
        for matrix, bias in layers[:-1]:
            activations.append(np.maximum(activations[-1] @ matrix + bias, 0))
        error = (sigmoid(activations[-1] @ layers[-1][0] + layers[-1][1]) - y[rows]) * weight[rows]
        for depth in reversed(range(len(layers))):
            np.matmul(activations[depth].T, error, out=slopes[depth][0])
            error.sum(axis=0, out=slopes[depth][1])
            if depth:
                error = (error @ layers[depth][0].T) * (activations[depth] > 0)
        momentum += 0.1 * (gradient - momentum)
        scale += 0.01 * (gradient * gradient - scale)
        pace = rate * min(step / 20, 1, 2 * (1 - step / steps) + 0.02)
        values *= 1 - pace * decay
        values -= pace * (1 - 0.99**step) ** 0.5 * momentum / (np.sqrt(scale) + 1e-6)
        if step % 100 == 0:
            progress(step / steps)
    first = whitening @ layers[0][0]
    return [(first, layers[0][1] - mean @ first), *layers[1:]]


def forward(layers: Layers, x: np.ndarray) -> np.ndarray:
    """The logits for (N, D) inputs."""
    for matrix, bias in layers[:-1]:
        x = x @ matrix
        x += bias
        np.maximum(x, 0, out=x)
    return x @ layers[-1][0] + layers[-1][1]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _whitening(x: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring pixels are alike, and descent is slow until that is taken out."""
    mean, deviation = x.mean(axis=0), x.std(axis=0) + 1e-4
    standard = (x - mean) / deviation
    variances, axes = np.linalg.eigh(standard.T @ standard / len(x))
    return mean, axes / np.sqrt(np.maximum(variances, 0) + ridge) / deviation[:, None]


def _unpack(values: np.ndarray, sizes: list[int]) -> Layers:
    layers, at = [], 0
    for inputs, outputs in pairwise(sizes):
        block = values[at : at + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        layers.append((block[:-1], block[-1]))
        at += block.size
    return layers
