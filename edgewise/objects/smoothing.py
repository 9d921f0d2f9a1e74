"""Smooths the stretches of objects' rims that follow no boundary, which texture makes ragged."""

import numpy as np
from scipy import ndimage

from edgewise.features.blur import blur

_SIGMA = 0.08  # of an object's diameter
_MOST_SIGMA = 4  # pixels
_CLEAR = 0.9  # a rim on a boundary as strong as this stays where it is
_LEVEL = 0.47  # a little under a half, since blurring shrinks what is convex


def smoothed(labels: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """The labels 1..n with smoother rims. None of them vanishes."""
    areas = np.bincount(labels.ravel())
    firm = np.minimum(blur(boundary, 1) / _CLEAR, 1) ** 2 / 2
    out, best = np.zeros_like(labels), np.full(labels.shape, _LEVEL, np.float32)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        sigma = min(_SIGMA * (areas[label] * 4 / np.pi) ** 0.5, _MOST_SIGMA)
        reach = int(sigma) + 1
        box = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in box)
        mask = labels[box] == label
        share = blur(mask, sigma)
        share += firm[box] * (mask - share)
        if np.count_nonzero(share > 0.5) < 0.8 * areas[label]:  # It is thin, not ragged.
            share = mask.astype(np.float32)
        out[box][share > best[box]] = label
        np.maximum(best[box], share, out=best[box])
    return out
