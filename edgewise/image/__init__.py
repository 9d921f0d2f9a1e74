"""An image's pixels: windows at any scale, channels, contrast, display and magnification."""

from edgewise.image.image import MAX_PROJECTION, STATISTICS_SIDE, Array, Image, Source, as_image
from edgewise.units import PixelSize

__all__ = ["MAX_PROJECTION", "STATISTICS_SIDE", "Array", "Image", "PixelSize", "Source", "as_image"]
