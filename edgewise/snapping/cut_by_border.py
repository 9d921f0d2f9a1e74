"""Objects that the image's edge cuts, though their tracings run just inside it."""

import numpy as np

from edgewise.geometry import curves
from edgewise.image.scaled_window import ScaledWindow, bilinear

_REACH = 8  # columns of the grid within which an outline may be short of the edge
_DEPTH = 3  # columns inside the outline, where the object's own colour is taken
_FAINT = 0.35  # of the contrast across the rest of the outline: no boundary
_FEWEST = 4  # vertices that make a stretch


def reach_edges(
    ring: np.ndarray, pixels: np.ndarray, window: ScaledWindow, shape: tuple[int, int]
) -> np.ndarray:
    """An outline's (N, 2) points, with each stretch moved onto the image's edge if no boundary lies between.

    `pixels` is the image in `window`, and `shape` its own (height, width).
    """
    last = np.array(shape) - 1
    insets = np.hstack([ring, last - ring]) + 0.5
    is_near = insets < _REACH * window.downscale
    is_clear = ~is_near.any(axis=1)
    if is_clear.all() or is_clear.sum() < _FEWEST:
        return ring

    normals = curves.normals(ring, True, 3)
    offsets = np.arange(-_DEPTH, _REACH + 1) * window.downscale
    across = np.clip(ring[:, None] + normals[:, None] * offsets[:, None], 0, last)
    profiles = bilinear(pixels, window.from_image(across))
    outwards, moved = np.hstack([-normals, normals]), ring.copy()
    for edge, position in enumerate([-0.5, -0.5, *(last + 0.5)]):
        facing = is_near[:, edge] & (outwards[:, edge] > 0.95)
        is_short = insets[:, edge].min() > 0 and facing.sum() >= _FEWEST
        if is_short and _contrast(profiles[facing]) < _FAINT * _contrast(profiles[is_clear]):
            moved[is_near[:, edge] & (outwards[:, edge] > 0.7), edge % 2] = position
    return moved


def _contrast(profiles: np.ndarray) -> float:
    """How far the median of (N, K, C) profiles gets from its first colour."""
    median = np.median(profiles, axis=0)
    return float(np.linalg.norm(median - median[0], axis=-1).max())
