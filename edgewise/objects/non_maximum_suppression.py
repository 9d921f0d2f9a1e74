"""Boundaries one pixel thin, on the image's own pixels."""

import numba
import numpy as np

from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Maps

_NEIGHBOURS = (0, 1), (1, 1), (1, 0), (1, -1)
_FAINTEST = 0.05


def suppress_non_maxima(maps: Maps, window: ScaledWindow, rows: slice, cols: slice) -> np.ndarray:
    """In a window, the boundary's strength from 0 to 255 where it peaks along its normal, and 0 elsewhere."""
    direction = np.rint(maps.angle / (np.pi / 4)).astype(np.int8, order="C") % 4
    coordinates = window.coordinates(
        slice(rows.start - 1, rows.stop + 1), slice(cols.start - 1, cols.stop + 1)
    )
    boundary = np.pad(maps.boundary, 1, "edge").astype(np.float32, order="C", copy=False)
    return _ridges(boundary, direction, *_spline(coordinates[0]), *_spline(coordinates[1]))


def _spline(coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest sample to each place, and the (3, N) weights of the one before, itself and the next.

    Under a quadratic spline a ridge passes between the samples. Straight interpolation would leave stairs.
    """
    nearest = np.rint(coordinates)
    off = coordinates - nearest
    weights = (0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2
    return nearest.astype(np.intp), np.array(weights, np.float32)


@numba.njit(cache=True, nogil=True)
def _ridges(
    boundary: np.ndarray,
    direction: np.ndarray,
    rows: np.ndarray,
    down: np.ndarray,
    cols: np.ndarray,
    across: np.ndarray,
) -> np.ndarray:
    """Only the last three rows of the enlarged boundary are held, so a large photo costs little memory."""
    out = np.zeros((len(rows) - 2, len(cols) - 2), np.uint8)
    line, held = np.zeros(boundary.shape[1], np.float32), np.zeros((3, len(cols)), np.float32)
    for r, i in enumerate(rows):
        w0, w1, w2 = down[0, r], down[1, r], down[2, r]
        for j in range(len(line)):
            line[j] = w0 * boundary[i, j] + w1 * boundary[i + 1, j] + w2 * boundary[i + 2, j]
        for c, j in enumerate(cols):
            held[r % 3, c] = across[0, c] * line[j] + across[1, c] * line[j + 1] + across[2, c] * line[j + 2]
        if r < 2:
            continue
        middle = r - 1
        for c in range(1, len(cols) - 1):
            here = held[middle % 3, c]
            if here > _FAINTEST:
                dr, dc = _NEIGHBOURS[direction[rows[middle], cols[c]]]
                if here > held[(middle + dr) % 3, c + dc] and here >= held[(middle - dr) % 3, c - dc]:
                    out[middle - 1, c - 1] = int(min(here, 1) * 255 + 0.5)
    return out
