"""The default learner's oriented feature: rings of samples round a point, smoother further out."""

import numba
import numpy as np
from scipy import ndimage

_SIGMAS = 0.6, 1.1, 2.0
# Each of these stands for its four quarter turns: (row, col, level of smoothing).
_ARMS = [(0, 1, 0), (0, 2, 0), (2, 2, 0), (0, 4, 1), (3, 3, 1), (0, 7, 1), (3, 6, 1), (6, 3, 1)]
_ARMS += [(0, 10, 2), (5, 9, 2), (9, 5, 2), (0, 15, 2), (7, 13, 2), (13, 7, 2)]
POINTS = np.array(
    [(0, 0, 0)] + [turned for r, c, s in _ARMS for turned in ((r, c, s), (c, -r, s), (-r, -c, s), (-c, r, s))]
)
REACH = 15


def planes_of(pixels: np.ndarray) -> np.ndarray:
    """(levels, H, W, C + 2): the channels, edge strength and local contrast, at each smoothing."""
    fine = ndimage.gaussian_filter(pixels, (0.6, 0.6, 0))
    gradient = np.sqrt(sum((np.gradient(fine, axis=axis) ** 2).mean(axis=2) for axis in (0, 1)))
    grey = fine.mean(axis=2)
    detail = grey - ndimage.gaussian_filter(grey, 6, truncate=2.5)
    contrast = detail / (np.sqrt(ndimage.gaussian_filter(detail**2, 6, truncate=2.5)) + 0.02)
    base = np.dstack([pixels, gradient / (gradient + 0.05), contrast])
    return np.stack([ndimage.gaussian_filter(base, (s, s, 0), truncate=3) for s in _SIGMAS])


@numba.njit(cache=True, nogil=True)
def gather_turned(
    planes: np.ndarray, points: np.ndarray, centres: np.ndarray, axes: np.ndarray, out: np.ndarray
) -> None:
    """Fill (N, len(points), P) with the stencil at each centre, mapped by its (2, 2) axes."""
    _, height, width, depth = planes.shape
    for n in range(len(centres)):
        for k in range(len(points)):
            row = centres[n, 0] + axes[n, 0, 0] * points[k, 0] + axes[n, 0, 1] * points[k, 1]
            col = centres[n, 1] + axes[n, 1, 0] * points[k, 0] + axes[n, 1, 1] * points[k, 1]
            row, col = min(max(row, 0.0), height - 1.001), min(max(col, 0.0), width - 1.001)
            i, j, level = int(row), int(col), points[k, 2]
            down, right = row - i, col - j
            for p in range(depth):
                upper = planes[level, i, j, p] * (1 - right) + planes[level, i, j + 1, p] * right
                lower = planes[level, i + 1, j, p] * (1 - right) + planes[level, i + 1, j + 1, p] * right
                out[n, k, p] = upper + (lower - upper) * down


@numba.njit(cache=True, nogil=True)
def gather_row(planes: np.ndarray, points: np.ndarray, row: int, out: np.ndarray) -> None:
    """Fill (W, len(points), P) with the stencil at each pixel of a row."""
    _, height, width, depth = planes.shape
    for k in range(len(points)):
        source = planes[points[k, 2], min(max(row + points[k, 0], 0), height - 1)]
        for col in range(width):
            j = min(max(col + points[k, 1], 0), width - 1)
            for p in range(depth):
                out[col, k, p] = source[j, p]
