"""Objects as the connected regions of a map that keeps gaps between them: OD-MoE's own way."""

import numpy as np
from scipy import ndimage
from skimage import segmentation

from edgewise.geometry import renumbered
from edgewise.learning.detector import Maps

_SPECK = 0.05


def threshold_objects(maps: Maps, size: float, fills_image: bool) -> np.ndarray:
    """The connected regions where `inside` is above a half, as int32 labels numbered from 1.

    `size` is a typical object's diameter in pixels of the maps.
    """
    # Opening cuts the threads that noise leaves across a gap.
    above = maps.inside > 0.5
    cores = without_specks(ndimage.label(ndimage.binary_erosion(above, border_value=1))[0], size)
    labels = segmentation.expand_labels(cores, size if fills_image else 1.5)
    holes = ndimage.label(labels == 0)[0]
    small = (np.bincount(holes.ravel()) < _SPECK * size**2)[holes]
    return np.where(small, segmentation.expand_labels(labels, size), labels)


def without_specks(labels: np.ndarray, size: float) -> np.ndarray:
    """The int32 labels without what is tiny beside an object of this diameter, numbered from 1."""
    return renumbered(labels, np.bincount(labels.ravel())[1:] >= _SPECK * size**2)
