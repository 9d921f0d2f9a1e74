"""Objects by a watershed's over-segmentation and region merging (Horn and Berthold, sect. 4)."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from skimage import segmentation

from edgewise.learning.detector import Maps
from edgewise.papers.od_moe.threshold import without_specks

_LEVELS = np.linspace(0.04, 0.28, 7)
_LEAST_RIM = 0.2


def watershed_objects(maps: Maps, size: float, fills_image: bool) -> np.ndarray:
    """Labels from the watershed of the boundary map, with the basins joined that no boundary parts.

    `size` is a typical object's diameter in pixels of the maps. Returns int32 labels numbered from 1.
    """
    boundary = maps.boundary * (1 - maps.depth) ** 2  # deep inside an object, an edge is only texture
    # The slope of depth closes the gaps in a boundary, and gives a flat interior one lowest point.
    elevation = boundary - maps.depth / 2
    smooth = ndimage.gaussian_filter(elevation, size / 20)
    seeds = ndimage.label(smooth == ndimage.minimum_filter(smooth, 3))[0]
    basins = segmentation.watershed(ndimage.gaussian_filter(elevation, 0.6), seeds)
    if not fills_image:
        inside = np.bincount(basins.ravel(), maps.inside.ravel() - 0.5) > 0
        basins = basins * inside[basins]

    here, there = _neighbours_apart(basins)
    first, second = basins.take(here), basins.take(there)
    strength = np.maximum(boundary.take(here), boundary.take(there))
    region = np.arange(basins.max() + 1)
    for level in _LEVELS:
        region = _join_weak(region[first], region[second], strength, level, len(region))[region]

    if not fills_image:
        a, b = region[first], region[second]
        sides, weights = np.r_[a[a != b], b[a != b]], np.tile(strength[a != b], 2)
        region *= (np.bincount(sides, weights - _LEAST_RIM, len(region)) > 0)[region]
    labels = without_specks(region[basins], size)
    return segmentation.expand_labels(labels, size) if fills_image else labels


def _join_weak(a: np.ndarray, b: np.ndarray, strength: np.ndarray, level: float, count: int) -> np.ndarray:
    """New numbers for `count` regions, shared by those whose border is on average below the level.

    Region 0, the background, stays alone and keeps its number.
    """
    between = (a != b) & (a > 0) & (b > 0)
    pairs = np.minimum(a, b)[between], np.maximum(a, b)[between]
    weakness = sparse.csr_array((level - strength[between], pairs), shape=(count, count))
    return csgraph.connected_components(weakness > 0, directed=False)[1]


def _neighbours_apart(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of every two neighbouring pixels that differ in label."""
    width, flat = labels.shape[1], labels.ravel()
    above, left = np.flatnonzero(labels[:-1] != labels[1:]), np.flatnonzero(flat[:-1] != flat[1:])
    left = left[left % width != width - 1]
    return np.r_[above, left], np.r_[above + width, left + 1]
