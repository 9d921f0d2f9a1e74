"""Boundaries one pixel thin."""

import numpy as np

_NEIGHBOURS = (0, 1), (1, 1), (1, 0), (1, -1)


def thin(boundary: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Keep the boundary's strength where it peaks along its normal `angle`, and zero elsewhere."""
    height, width = boundary.shape
    padded = np.pad(boundary, 1, "reflect")
    direction = np.rint(angle / (np.pi / 4)).astype(np.int8) % 4
    ridge = np.zeros(boundary.shape, bool)
    for index, (down, right) in enumerate(_NEIGHBOURS):
        ahead = padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]
        behind = padded[1 - down : 1 - down + height, 1 - right : 1 - right + width]
        ridge |= (direction == index) & (boundary > ahead) & (boundary >= behind)
    return boundary * ridge
