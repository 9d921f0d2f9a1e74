"""An image's pixels: windows at any scale, channels, contrast, display and pixel size."""

from edgewise.image.image import MAX_PROJECTION, STATISTICS_SIDE, Array, Image, PixelSize, Source, as_image

__all__ = ["MAX_PROJECTION", "STATISTICS_SIDE", "Array", "Image", "PixelSize", "Source", "as_image"]
