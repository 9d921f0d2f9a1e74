"""One layer of a perceptron, on a few hundred samples at a time. Other kernels can call these."""

import numba
import numpy as np

_LINE = 64  # bytes

Layers = list[np.ndarray]
"""Each is (inputs + 1, outputs), with the biases in the last row."""

Four = tuple[np.float32, np.float32, np.float32, np.float32]


def in_fours(layer: np.ndarray) -> np.ndarray:
    """The layer as `apply_layer` takes it: with zeros added, so that inputs and outputs come in fours."""
    weights = np.pad(layer[:-1], [(0, -side % 4) for side in layer[:-1].shape])
    return np.vstack([weights, np.pad(layer[-1], (0, -layer.shape[1] % 4))], dtype=np.float32)


@numba.njit(cache=True, nogil=True)
def aligned_zeros(rows: int, cols: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, which saves `apply_layer` a third of its time."""
    room = np.zeros(rows * cols + _LINE // 4, np.float32)
    start = -np.int64(room.ctypes.data) % _LINE // 4
    return room[start : start + rows * cols].reshape(rows, cols)


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def apply_layer(layer: np.ndarray, x: np.ndarray, out: np.ndarray, rectify: bool) -> None:
    """Write the answers to the first rows of `x` into the first rows of `out`. A column is a sample.

    Four inputs feed four outputs at a time, so that their sixteen weights stay in registers.
    """
    for j in range(0, layer.shape[1], 4):
        for row in range(j, j + 4):
            out[row] = layer[-1, row]
        for i in range(0, len(layer) - 1, 4):
            a, b = _four(layer, i, j), _four(layer, i, j + 1)
            c, d = _four(layer, i, j + 2), _four(layer, i, j + 3)
            for n in range(x.shape[1]):
                values = _four(x, i, n)
                out[j, n] = _plus_dot(out[j, n], a, values)
                out[j + 1, n] = _plus_dot(out[j + 1, n], b, values)
                out[j + 2, n] = _plus_dot(out[j + 2, n], c, values)
                out[j + 3, n] = _plus_dot(out[j + 3, n], d, values)
        for row in range(j, j + 4 * rectify):
            for n in range(x.shape[1]):
                out[row, n] = max(out[row, n], np.float32(0))


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def layer_gradient(x: np.ndarray, errors: np.ndarray, slopes: np.ndarray) -> None:
    """Write the slope of the loss for each of a layer's weights, from its inputs and its outputs' errors."""
    zero = np.float32(0)
    for j in range(0, len(errors), 4):
        for i in range(0, len(x), 4):
            a = b = c = d = zero, zero, zero, zero
            for n in range(x.shape[1]):
                values, (p, q, r, s) = _four(x, i, n), _four(errors, j, n)
                a, b = _plus_times(a, values, p), _plus_times(b, values, q)
                c, d = _plus_times(c, values, r), _plus_times(d, values, s)
            for k in range(4):
                out = slopes[i + k]
                out[j], out[j + 1], out[j + 2], out[j + 3] = a[k], b[k], c[k], d[k]
    for j in range(len(errors)):
        total = zero
        for n in range(x.shape[1]):
            total += errors[j, n]
        slopes[-1, j] = total


@numba.njit(inline="always")
def _plus_times(total: Four, a: Four, b: np.float32) -> Four:
    return total[0] + a[0] * b, total[1] + a[1] * b, total[2] + a[2] * b, total[3] + a[3] * b


@numba.njit(inline="always")
def _four(array: np.ndarray, row: int, col: int) -> Four:
    return array[row, col], array[row + 1, col], array[row + 2, col], array[row + 3, col]


@numba.njit(inline="always")
def _plus_dot(total: np.float32, a: Four, b: Four) -> np.float32:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
