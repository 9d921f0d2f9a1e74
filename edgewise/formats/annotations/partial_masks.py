"""Whether a mask leaves out most of an image's objects."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from edgewise.geometry import rasterize
from edgewise.image import Image

_SIDE = 1024
_MOST_MISSED = 4


def seems_partial(image: Image, outlines: Sequence[BaseGeometry]) -> bool:
    """Whether what looks like the outlined objects covers several times as much ground outside them.

    A pixel looks like them if its smoothed values and its local contrast are all in their usual range.
    """
    if not outlines:
        return False
    step = image.step_to_fit(_SIDE)
    pixels = image.window(slice(None, None, step), slice(None, None, step))
    shrunk = shapely.transform(list(outlines), lambda xy: xy / step)
    inside = rasterize(shrunk, pixels.shape[:2]) > 0
    if not 0 < inside.mean() < 1 / (_MOST_MISSED + 1):
        return False
    sigma = max(np.sqrt(np.median(shapely.area(shrunk))) / 10, 1)
    alike = np.ones(inside.shape, bool)
    for channel in np.moveaxis(np.nan_to_num(pixels[..., :4].astype(np.float32)), 2, 0):
        smooth = ndimage.gaussian_filter(channel, sigma)
        for feature in (smooth, ndimage.gaussian_filter(np.abs(channel - smooth), sigma)):
            low, high = np.quantile(feature[inside], [0.2, 0.8])
            alike &= (feature >= low) & (feature <= high)
    return bool(np.count_nonzero(alike & ~inside) > _MOST_MISSED * np.count_nonzero(alike & inside))
