"""A wire that clings to boundaries between an anchor and the cursor (Mortensen and Barrett's live wire).

All cheapest paths from one anchor form a tree. With the tree in hand, following the cursor is a walk from
the pixel under it to the root, which a page can do on every move without asking the server.
"""

import numpy as np
from scipy import ndimage

STAY = 4
"""The step of the anchor itself. Step s leads by (s // 3 - 1, s % 3 - 1) in (row, col)."""

_LENGTH_COST = 0.03


def gradient_strength(pixels: np.ndarray) -> np.ndarray:
    """The (H, W) gradient strength, 0 to 1, of (H, W, C) pixels: the boundary before there is a model."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    values /= max(float(np.abs(values).max()), 1e-30)
    slopes = ndimage.gaussian_gradient_magnitude(values, 1.2, axes=(0, 1))
    slope = np.linalg.norm(slopes, axis=2)
    return np.tanh(slope / max(float(np.percentile(slope, 97)), 0.2 * float(slope.max()), 1e-12))


def wire_tree(strength: np.ndarray, anchor: tuple[int, int]) -> np.ndarray:
    """The shortest-path tree from every pixel to the anchor.

    Parameters
    ----------
    strength : (H, W) ndarray
        0 to 1: how surely a boundary passes through each pixel.
    anchor
        (row, col).

    Returns
    -------
    steps : (H, W) ndarray of uint8
        Each pixel's first step towards the anchor, coded as `STAY` describes.
    """
    from skimage.graph import MCP_Geometric  # slow to import, and the server must start quickly

    search = MCP_Geometric(_LENGTH_COST + (1 - strength.astype(np.float64)) ** 3)
    _, arrived_by = search.find_costs([anchor])
    back = 1 - np.asarray(search.offsets)
    return np.where(arrived_by < 0, STAY, (3 * back[:, 0] + back[:, 1])[arrived_by]).astype(np.uint8)
