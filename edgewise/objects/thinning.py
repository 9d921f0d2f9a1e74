"""Boundaries one pixel thin, on the image's own pixels."""

import numba
import numpy as np

from edgewise.frames import Frame
from edgewise.learning.detector import Maps

_NEIGHBOURS = (0, 1), (1, 1), (1, 0), (1, -1)
_FAINTEST = 0.05


def thin(maps: Maps, frame: Frame, rows: slice, cols: slice) -> np.ndarray:
    """In a window, the boundary's strength from 0 to 255 where it peaks along its normal, and 0 elsewhere."""
    direction = np.rint(maps.angle / (np.pi / 4)).astype(np.int8, order="C") % 4
    places = frame.places(slice(rows.start - 1, rows.stop + 1), slice(cols.start - 1, cols.stop + 1))
    return _ridges(np.ascontiguousarray(maps.boundary, np.float32), direction, *places)


@numba.njit(cache=True, nogil=True)
def _ridges(boundary: np.ndarray, direction: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Only the last three rows of the enlarged boundary are held, so a large photo costs little memory."""
    out = np.zeros((len(rows) - 2, len(cols) - 2), np.uint8)
    held = np.empty((3, len(cols)), np.float32)
    for r in range(len(rows)):
        i = int(rows[r])
        upper, lower, down = boundary[i], boundary[i + 1], rows[r] - i
        for c in range(len(cols)):
            j = int(cols[c])
            left = upper[j] + (lower[j] - upper[j]) * down
            right = upper[j + 1] + (lower[j + 1] - upper[j + 1]) * down
            held[r % 3, c] = left + (right - left) * (cols[c] - j)
        middle = r - 1
        for c in range(1, len(cols) - 1 if middle > 0 else 0):
            here = held[middle % 3, c]
            if here > _FAINTEST:
                dr, dc = _NEIGHBOURS[direction[int(rows[middle] + 0.5), int(cols[c] + 0.5)]]
                if here > held[(middle + dr) % 3, c + dc] and here >= held[(middle - dr) % 3, c - dc]:
                    out[middle - 1, c - 1] = int(min(here, 1) * 255 + 0.5)
    return out
