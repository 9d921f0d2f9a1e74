"""How many times larger an image shows things than the traced images did, by their pixel sizes."""

from collections.abc import Sequence

import numpy as np
from shapely.geometry.base import BaseGeometry

from edgewise.errors import InputError
from edgewise.geometry import curves
from edgewise.image.image import Image
from edgewise.units import micrometres

_CHANCE_SCATTER = 0.15  # of the sizes' logarithms


def magnification(image: Image, pixel_size: float | None) -> float:
    """How many of the image's pixels span one of `pixel_size` µm. It is 1 if either size is not known."""
    own = micrometres(image.pixel_size)
    return float(f"{pixel_size / own:.3g}") if pixel_size and own else 1


def traced_sizes(drawn: Sequence[tuple[Image, BaseGeometry]]) -> tuple[list[float], float | None]:
    """The diameters of outlines on their images, in pixels of one size, and that `traced_pixel_size`."""
    if not drawn:
        raise InputError("nothing is traced yet: draw round at least one object")
    images, sizes = [image for image, _ in drawn], [curves.diameter(outline) for _, outline in drawn]
    pixel_size = traced_pixel_size(images, sizes)
    return [
        size / magnification(image, pixel_size) for size, image in zip(sizes, images, strict=True)
    ], pixel_size


def traced_pixel_size(images: Sequence[Image], diameters: Sequence[float]) -> float | None:
    """The median pixel size in µm of the outlines, each given by its image and its diameter in pixels.

    None if no image states one, or if the outlines are less alike in µm than in pixels: then the
    magnifications were chosen to suit the objects, or are wrong.
    """
    stated = sorted(filter(None, (micrometres(image.pixel_size) for image in images)))
    if not stated:
        return None
    median = stated[len(stated) // 2]
    in_pixels = np.log(diameters)
    rescaled = in_pixels - np.log([magnification(image, median) for image in images])
    return median if rescaled.std() <= in_pixels.std() + _CHANCE_SCATTER else None
