"""The default learner's oriented feature: rings of samples round a point, smoother further out.

A description is a (len(POINTS), C + 3, N) array for N points. At each place on the rings it holds the C
channels, edge strength, local contrast, and how far the colour there is from the colour at the centre.
"""

import numba
import numpy as np

from edgewise.features.blur import blur

CUES = "edge strength", "local contrast", "difference from the centre"
MARGIN = 40
"""A pixel further away than this hardly changes a description."""

SIGMAS = 0.6, 1.1, 2.0
REACH = 15
# (row, col, level of smoothing); each stands for its four quarter turns.
_ARMS = [(0, 1, 0), (0, 2, 0), (2, 2, 0), (0, 4, 1), (3, 3, 1), (0, 7, 1), (3, 6, 1), (6, 3, 1)]
_ARMS += [(0, 10, 2), (5, 9, 2), (9, 5, 2), (0, 15, 2), (7, 13, 2), (13, 7, 2)]
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
_TURNS = [np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]
POINTS = np.vstack([(0, 0, 0), *(_ARMS @ turn for turn in _TURNS)])
TURNED = np.array([POINTS @ turn for turn in _TURNS])


def planes_of(pixels: np.ndarray) -> np.ndarray:
    """The (levels, C + 2, H, W) planes that the ring descriptor reads, from (H, W, C) pixels."""
    colour = np.moveaxis(pixels, 2, 0)
    fine = blur(colour, 0.6)
    edge = np.sqrt(sum(np.square(slope).mean(axis=0) for slope in np.gradient(fine, axis=(1, 2))))
    detail = fine.mean(axis=0)
    detail -= blur(detail, 6)
    base = np.concatenate([colour, [edge / (edge + 0.05), detail / (np.sqrt(blur(detail**2, 6)) + 0.02)]])
    planes = np.empty((len(SIGMAS), *base.shape), np.float32)
    for level, sigma in zip(planes, SIGMAS, strict=True):
        blur(base, sigma, out=level)
    return planes


def describe_points(
    planes: np.ndarray, centres: np.ndarray, axes: np.ndarray, gain: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """The ring descriptors of (N, 2) points, augmented as if the image round each had been changed.

    Parameters
    ----------
    axes : (N, 2, 2) ndarray
        Turns, mirrors and scales the ring descriptor.
    gain, offset : (N,) and (N, C) ndarray
        A colour becomes `colour * gain + offset`.
    """
    channels = planes.shape[1] - 2
    out = np.empty((len(POINTS), channels + 3, len(centres)), np.float32)
    _gather_points(np.ascontiguousarray(np.moveaxis(planes, 1, 3)), POINTS, centres, axes, out)
    gain = gain.astype(np.float32)
    out[:, :channels] *= gain
    out[:, :channels] += offset.T.astype(np.float32)
    edge = out[:, channels]
    edge *= gain / (1 + edge * (gain - 1))
    _differences(out)
    return out


def lattice_of(planes: np.ndarray) -> np.ndarray:
    """Planes as `describe_row` takes them: padded, with even and odd columns apart."""
    levels, count, height, width = planes.shape
    lattice = np.empty((2, levels, count, height + 2 * REACH, (width + 1) // 2 + REACH), np.float32)
    _deal_columns(planes, lattice)
    return lattice


def describe_row(lattice: np.ndarray, row: int, *, checkerboard: bool = False) -> np.ndarray:
    """The ring descriptors of a row's even pixels and then its odd ones, padded to equal numbers.

    The four pixels of each 2 × 2 block see the ring descriptor in its four quarter turns. Blurring what is
    predicted from them thus averages over the turns, for the price of one. If `checkerboard`, only the
    block's diagonal is described, half a turn apart: even pixels in even rows, and odd ones in odd rows.
    """
    odd_row = row % 2
    turns = {odd_row: 2 * odd_row} if checkerboard else {0: odd_row, 1: odd_row + 2}  # by the column's parity
    count = len(turns) * (lattice.shape[4] - REACH)
    out = np.empty((len(POINTS), lattice.shape[2] + 1, count), np.float32)
    points = [np.add(TURNED[turn], (row + REACH, odd + REACH, 0)) for odd, turn in turns.items()]
    _gather_row(lattice, np.array(points), out)
    _differences(out)
    return out


@numba.njit(cache=True, nogil=True)
def _gather_points(
    planes: np.ndarray, points: np.ndarray, centres: np.ndarray, axes: np.ndarray, out: np.ndarray
) -> None:
    _, height, width, depth = planes.shape
    for k in range(len(points)):
        plane = planes[points[k, 2]]
        for n in range(len(centres)):
            row = centres[n, 0] + axes[n, 0, 0] * points[k, 0] + axes[n, 0, 1] * points[k, 1]
            col = centres[n, 1] + axes[n, 1, 0] * points[k, 0] + axes[n, 1, 1] * points[k, 1]
            row, col = min(max(row, 0.0), height - 1.001), min(max(col, 0.0), width - 1.001)
            i, j = int(row), int(col)
            down, right = np.float32(row - i), np.float32(col - j)
            for p in range(depth):
                upper = plane[i, j, p] + (plane[i, j + 1, p] - plane[i, j, p]) * right
                lower = plane[i + 1, j, p] + (plane[i + 1, j + 1, p] - plane[i + 1, j, p]) * right
                out[k, p, n] = upper + (lower - upper) * down


@numba.njit(cache=True, nogil=True)
def _deal_columns(planes: np.ndarray, lattice: np.ndarray) -> None:
    height, width = planes.shape[2:]
    for odd, level, p, row in np.ndindex(lattice.shape[:4]):
        source, target = planes[level, p, min(max(row - REACH, 0), height - 1)], lattice[odd, level, p, row]
        for n in range(len(target)):
            target[n] = source[min(max(2 * n + odd - REACH, 0), width - 1)]


@numba.njit(cache=True, nogil=True)
def _gather_row(lattice: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    half = out.shape[2] // len(points)
    for part in range(len(points)):
        for k in range(points.shape[1]):
            row, col, level = points[part, k, 0], points[part, k, 1], points[part, k, 2]
            for p in range(lattice.shape[2]):
                source, target = lattice[col % 2, level, p, row, col // 2 :], out[k, p, part * half :]
                for n in range(half):
                    target[n] = source[n]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _differences(out: np.ndarray) -> None:
    channels = out.shape[1] - 3
    for k in range(len(out)):
        total = out[k, -1]
        total[:] = 0
        for channel in range(channels):
            there, centre = out[k, channel], out[0, channel]
            for n in range(len(total)):
                total[n] += abs(there[n] - centre[n])
        for n in range(len(total)):
            total[n] /= total[n] + np.float32(0.1 * channels)
