"""The default learner's oriented feature: rings of samples round a point, smoother further out.

A description is a (len(POINTS), C + 3, N) array for N points. At each place on the rings it holds the C
channels, edge strength, local contrast, and how far the colour there is from the colour at the centre.
"""

import math

import numba
import numpy as np

from edgewise.features.blur import blur
from edgewise.runtime.progress import heartbeat

CUES = "edge strength", "local contrast", "difference from the centre"
MARGIN = 40
"""A pixel further away than this hardly changes a description."""

GROUP = 4
"""The blocks in a row that are described together."""

SIGMAS = 0.6, 1.1, 2.0
REACH = 15
_POINTS_AT_ONCE = 2000  # so that training can soon be paused
_PADDING = REACH + 1  # even, so that a pixel keeps its place in its block
# (row, col, level of smoothing); each stands for its four quarter turns.
_ARMS = [(0, 1, 0), (0, 2, 0), (2, 2, 0), (0, 4, 1), (3, 3, 1), (0, 7, 1), (3, 6, 1), (6, 3, 1)]
_ARMS += [(0, 10, 2), (5, 9, 2), (9, 5, 2), (0, 15, 2), (7, 13, 2), (13, 7, 2)]
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
_TURNS = [np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]
POINTS = np.vstack([(0, 0, 0), *(_ARMS @ turn for turn in _TURNS)])
TURNED = np.array([POINTS @ turn for turn in _TURNS])


def planes_of(pixels: np.ndarray) -> np.ndarray:
    """The (levels, C + 2, H, W) planes that the ring descriptor reads, from (H, W, C) pixels."""
    base = _unsmoothed(pixels)
    planes = np.empty((len(SIGMAS), *base.shape), np.float32)
    for level, sigma in zip(planes, SIGMAS, strict=True):
        blur(base, sigma, out=level)
    return planes


def _unsmoothed(pixels: np.ndarray) -> np.ndarray:
    """(C + 2, H, W): the channels, edge strength and local contrast."""
    base = np.empty((pixels.shape[2] + 2, *pixels.shape[:2]), np.float32)
    base[:-2] = np.moveaxis(pixels, 2, 0)
    fine = blur(base[:-2], 0.6)
    _edge_strength(fine, base[-2])
    detail = fine.mean(axis=0)
    detail -= blur(detail, 6)
    np.divide(detail, np.sqrt(blur(detail**2, 6)) + 0.02, out=base[-1])
    return base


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
    channels, values = planes.shape[1] - 2, np.ascontiguousarray(np.moveaxis(planes, 1, 3))
    described = np.empty((len(POINTS), channels + 3, len(centres)), np.float32)
    for start in range(0, len(centres), _POINTS_AT_ONCE):
        heartbeat()
        some = slice(start, start + _POINTS_AT_ONCE)
        out, own_gain = np.empty_like(described[..., some], order="C"), gain[some].astype(np.float32)
        _gather_points(values, POINTS, centres[some], axes[some], out)
        out[:, :channels] *= own_gain
        out[:, :channels] += offset[some].T.astype(np.float32)
        edge = out[:, channels]
        edge *= own_gain / (1 + edge * (own_gain - 1))
        _differences(out)
        described[..., some] = out
    return described


def lattice_of(pixels: np.ndarray) -> np.ndarray:
    """The (2, 2, levels, C + 2, rows, cols) planes, padded, and dealt out by a pixel's place in its block.

    A block is 2 × 2 pixels. In the lattice, `GROUP` blocks side by side are described by copying runs.
    """
    base = _unsmoothed(pixels)
    rows, cols = math.ceil(len(pixels) / 2), GROUP * math.ceil(pixels.shape[1] / (2 * GROUP))
    lattice = np.empty((2, 2, len(SIGMAS), len(base), rows + _PADDING, cols + _PADDING), np.float32)
    for level, sigma in enumerate(SIGMAS):
        for index, plane in enumerate(base):
            _deal(blur(plane, sigma), lattice, level, index)
    return lattice


def offsets_in(lattice: np.ndarray, place: tuple[int, int], turn: int) -> np.ndarray:
    """(len(POINTS), C + 2): flat indices of the turned rings round a place in the first block."""
    down, right, level = (TURNED[turn] + (place[0] + _PADDING, place[1] + _PADDING, 0)).T[..., None]
    index = down % 2, right % 2, level, np.arange(lattice.shape[3]), down // 2, right // 2
    return np.ravel_multi_index(index, lattice.shape)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def describe_groups(
    values: np.ndarray, offsets: np.ndarray, inputs: np.ndarray, groups: np.ndarray, out: np.ndarray
) -> None:
    """Write some `inputs` of the ring descriptors into the rows of `out`, with a column for each pixel.

    `values` is the flat lattice, and `groups` holds each group's distance in it from the first block.
    """
    channels, count = offsets.shape[1] - 2, GROUP * len(groups)
    centre, there = np.empty((channels, count), np.float32), np.empty(count, np.float32)
    for channel in range(channels):
        _take(values[offsets[0, channel] :], groups, centre[channel])
    for row in range(len(inputs)):
        point, cue = divmod(inputs[row], channels + 3)
        target = out[row, :count]
        if cue < channels + 2:
            _take(values[offsets[point, cue] :], groups, target)
            continue
        target[:] = 0
        for channel in range(channels):
            _take(values[offsets[point, channel] :], groups, there)
            _add_distance(target, there, centre[channel])
        _saturate(target, channels)


@numba.njit(cache=True, nogil=True)
def _take(values: np.ndarray, groups: np.ndarray, out: np.ndarray) -> None:
    """Spelt out with unsigned indices, a group is one load and one store."""
    one, two, three = np.uintp(1), np.uintp(2), np.uintp(3)
    for n in range(len(groups)):
        i, j = np.uintp(groups[n]), np.uintp(GROUP * n)
        four = values[i], values[i + one], values[i + two], values[i + three]
        out[j], out[j + one], out[j + two], out[j + three] = four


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


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _edge_strength(colour: np.ndarray, out: np.ndarray) -> None:
    """The root mean square of the channels' gradients, squashed to under 1."""
    channels, height, width = colour.shape
    for row in range(height):
        above, below, squares = max(row - 1, 0), min(row + 1, height - 1), out[row]
        squares[:] = 0
        for plane in colour:
            line = plane[row]
            _add_squared_slope(squares, plane[above], plane[below], below - above)
            _add_squared_slope(squares[1:-1], line, line[2:], 2)
            squares[0] += (line[1] - line[0]) ** 2
            squares[-1] += (line[-1] - line[-2]) ** 2
        for n in range(width):
            edge = np.sqrt(squares[n] / np.float32(channels))
            squares[n] = edge / (edge + np.float32(0.05))


@numba.njit(inline="always")
def _add_squared_slope(total: np.ndarray, before: np.ndarray, after: np.ndarray, distance: int) -> None:
    for n in range(len(total)):
        slope = (after[n] - before[n]) * np.float32(1 / distance)
        total[n] += slope * slope


@numba.njit(cache=True, nogil=True)
def _deal(plane: np.ndarray, lattice: np.ndarray, level: int, index: int) -> None:
    height, width = plane.shape
    rim, pairs = _PADDING // 2, width // 2
    for row in range(2 * lattice.shape[4]):
        source = plane[min(max(row - _PADDING, 0), height - 1)]
        even, odd = lattice[row % 2, 0, level, index, row // 2], lattice[row % 2, 1, level, index, row // 2]
        for target in even, odd:
            target[:rim], target[rim + pairs :] = source[0], source[-1]
        even, odd = even[rim:], odd[rim:]
        for n in range(pairs):
            even[n], odd[n] = source[2 * n], source[2 * n + 1]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _differences(out: np.ndarray) -> None:
    channels = out.shape[1] - 3
    for k in range(len(out)):
        out[k, -1] = 0
        for channel in range(channels):
            _add_distance(out[k, -1], out[k, channel], out[0, channel])
        _saturate(out[k, -1], channels)


@numba.njit(inline="always")
def _add_distance(total: np.ndarray, there: np.ndarray, centre: np.ndarray) -> None:
    for n in range(len(total)):
        total[n] += abs(there[n] - centre[n])


@numba.njit(inline="always")
def _saturate(total: np.ndarray, channels: int) -> None:
    for n in range(len(total)):
        total[n] /= total[n] + np.float32(0.1 * channels)
