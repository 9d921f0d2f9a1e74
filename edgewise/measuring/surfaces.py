"""Surface areas of voxel objects by Crofton's formula, from lines in 13 directions."""

from itertools import product

import numpy as np
from scipy.spatial import SphericalVoronoi

_STEPS = np.array([step for step in product((0, 1), (-1, 0, 1), (-1, 0, 1)) if step > (0, 0, 0)])


def count_entries(labels: np.ndarray, before: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return (n, 13) counts of the lines that enter each of a plane's objects.

    `before` is the plane above, or zeros, and `numbers` are the plane's labels in rising order.
    """
    (height, width), padded = labels.shape, (np.pad(labels, 1), np.pad(before, 1))
    inside, counts = labels > 0, []
    for z, down, across in _STEPS:
        entered = labels[inside & (labels != padded[z][1 - down :, 1 - across :][:height, :width])]
        counts.append(np.bincount(np.searchsorted(numbers, entered), minlength=len(numbers)))
    return np.column_stack(counts).astype(np.int32)


def surface_weights(spacing: np.ndarray) -> np.ndarray:
    """Return what one entry in each direction adds to a surface, for voxels of this depth, height and width.

    A surface is four times its mean shadow. Each direction stands for those that are nearest to it.
    """
    steps = _STEPS * spacing
    lengths = np.linalg.norm(steps, axis=1)
    directions = steps / lengths[:, None]
    shares = SphericalVoronoi(np.vstack([directions, -directions]), threshold=1e-12).calculate_areas()
    return 4 * shares[: len(steps)] / (2 * np.pi) * spacing.prod() / lengths
