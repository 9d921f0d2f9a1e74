"""Smooths the stretches of objects' rims that follow no boundary, which texture makes ragged."""

import numba
import numpy as np

from edgewise.features.blur import blur, blur_plane, gaussian
from edgewise.geometry.regions import extents_of

_SIGMA = 0.08  # of an object's diameter
_MOST_SIGMA = 4  # pixels
_CLEAR = 0.9  # a rim on a boundary as strong as this stays where it is
_LEVEL = 0.47  # a little under a half, since blurring shrinks what is convex


def smoothed(labels: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """The labels 1..n with smoother rims. None of them vanishes."""
    labels = np.ascontiguousarray(labels, np.int32)
    return _smoothed(labels, *extents_of(labels), np.minimum(blur(boundary, 1) / _CLEAR, 1) ** 2 / 2)


@numba.njit(cache=True, nogil=True)
def _smoothed(labels: np.ndarray, areas: np.ndarray, boxes: np.ndarray, firm: np.ndarray) -> np.ndarray:
    out, best = np.zeros_like(labels), np.full(labels.shape, _LEVEL, np.float32)
    for label in range(1, len(areas)):
        sigma = min(_SIGMA * np.sqrt(areas[label] * 4 / np.pi), _MOST_SIGMA)
        (top, left, bottom, right), reach = boxes[label], int(sigma) + 1
        rows, cols = slice(max(top - reach, 0), bottom + reach), slice(max(left - reach, 0), right + reach)
        shares = _shares(labels[rows, cols], label, sigma, firm[rows, cols], areas[label])
        own_out, own_best = out[rows, cols], best[rows, cols]
        for at in np.ndindex(shares.shape):
            if shares[at] > own_best[at]:
                own_out[at], own_best[at] = label, shares[at]
    return out


@numba.njit(cache=True, nogil=True)
def _shares(labels: np.ndarray, label: int, sigma: float, firm: np.ndarray, area: int) -> np.ndarray:
    """How much of each pixel an object holds once it is blurred, but for where its rim is `firm`."""
    mask, shares, held = np.empty(labels.shape, np.float32), np.empty(labels.shape, np.float32), 0
    for at in np.ndindex(mask.shape):
        mask[at] = labels[at] == label
    blur_plane(mask, gaussian(sigma), shares)
    for at in np.ndindex(mask.shape):
        shares[at] += firm[at] * (mask[at] - shares[at])
        held += int(shares[at] > 0.5)
    return shares if held >= 0.8 * area else mask  # Otherwise it is thin, not ragged.
