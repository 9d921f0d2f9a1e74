"""Boundaries one pixel thin, on the image's own pixels."""

import numba
import numpy as np

from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Maps
from edgewise.objects.upsampling import bands
from edgewise.runtime.threads import parallel_map

_FAINTEST = np.float32(0.05)


def suppress_non_maxima(maps: Maps, window: ScaledWindow, rows: slice, cols: slice) -> np.ndarray:
    """In a window, the boundary's strength from 0 to 255 where it peaks along its normal, and 0 elsewhere."""
    direction = np.rint(maps.angle / (np.pi / 4)).astype(np.int8, order="C") & 3
    at_rows, at_cols = window.coordinates(
        slice(rows.start - 1, rows.stop + 1), slice(cols.start - 1, cols.stop + 1)
    )
    boundary = np.pad(maps.boundary, 1, "edge").astype(np.float32, order="C", copy=False)
    out, across = np.empty((len(at_rows) - 2, len(at_cols) - 2), np.uint8), _spline(at_cols)

    def fill(band: slice) -> None:
        _ridges(boundary, direction, *_spline(at_rows[band.start : band.stop + 2]), *across, out[band])

    parallel_map(fill, bands(out))
    return out


def _spline(coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest sample to each place, and the (3, N) weights of the one before, itself and the next.

    Under a quadratic spline a ridge passes between the samples. Straight interpolation would leave stairs.
    """
    nearest = np.rint(coordinates)
    off = coordinates - nearest
    weights = (0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2
    return nearest.astype(np.uint32), np.array(weights, np.float32)


@numba.njit(cache=True, nogil=True)
def _ridges(
    boundary: np.ndarray,
    direction: np.ndarray,
    rows: np.ndarray,
    down: np.ndarray,
    cols: np.ndarray,
    across: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each row of the maps is widened once, and three rows of the enlarged boundary are held at a time."""
    wide, held = np.zeros((3, len(cols)), np.float32), np.zeros((3, len(cols)), np.float32)
    normals, widened, turned = np.zeros(len(cols), np.int8), 0, -1
    for r in range(len(rows)):
        i = rows[r]
        for k in range(max(widened, i), i + 3):
            _widen(boundary[k], cols, across, wide[k % 3])
        widened = i + 3
        first, second, third, line = wide[i % 3], wide[(i + 1) % 3], wide[(i + 2) % 3], held[r % 3]
        w0, w1, w2 = down[0, r], down[1, r], down[2, r]
        for c in range(len(line)):
            line[c] = w0 * first[c] + w1 * second[c] + w2 * third[c]
        if r < 2:
            continue
        if turned != rows[r - 1]:
            turned = rows[r - 1]
            for c in range(len(cols)):
                normals[c] = direction[turned, cols[c]]
        _peaks(held[(r - 2) % 3], held[(r - 1) % 3], line, normals, out[r - 2])


@numba.njit(cache=True, nogil=True)
def _widen(row: np.ndarray, cols: np.ndarray, across: np.ndarray, out: np.ndarray) -> None:
    second, third = row[1:], row[2:]
    for c in range(len(cols)):
        j = cols[c]
        out[c] = across[0, c] * row[j] + across[1, c] * second[j] + across[2, c] * third[j]


@numba.njit(cache=True, nogil=True)
def _peaks(
    above: np.ndarray, middle: np.ndarray, below: np.ndarray, normals: np.ndarray, out: np.ndarray
) -> None:
    """A normal counts eighths of a turn from the row's direction. Without branches, this is vectorised."""
    for c in range(len(out)):
        here, normal = middle[c + 1], normals[c + 1]
        peaks = (
            (normal == 0) & (here > middle[c + 2]) & (here >= middle[c])
            | (normal == 1) & (here > below[c + 2]) & (here >= above[c])
            | (normal == 2) & (here > below[c + 1]) & (here >= above[c + 1])
            | (normal == 3) & (here > below[c]) & (here >= above[c + 2])
        )
        strength = np.int32(min(here, np.float32(1)) * np.float32(255) + np.float32(0.5))
        out[c] = strength if peaks & (here > _FAINTEST) else 0
