"""Background for the objects that lie inside others: the rest of the outlines that hold them."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotated_plane import AnnotatedPlane
from edgewise.features.blur import blur
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow

_MOST_PARENTS = 20  # on one image
_CHILD, _PARENT = 20, 500  # pixels across a typical child, and at most across a parent
_BEYOND = 4  # pixels round a parent, so that its edge is not taken for a child's
_SMALLEST = 0.15  # of a typical child's area


class _Patch(NamedTuple):
    """A parent's pixels, less the median of those that no traced child covers, and masks on them."""

    window: ScaledWindow
    pixels: np.ndarray
    parent: np.ndarray
    children: np.ndarray


def plain_interiors(
    inner: AnnotatedPlane, parents: list[BaseGeometry], image: Stretched
) -> list[BaseGeometry]:
    """The areas in and just round the parents that hold no inner object.

    People trace only some of the pores in a grain, so whatever has the traced ones' colour stays unknown.
    """
    holding = sorted(parents, key=lambda parent: not inner.meeting(parent, "object"))[:_MOST_PARENTS]
    if not holding or not inner.shapes("object"):
        return []
    area = float(np.median(shapely.area(inner.shapes("object"))))
    patches = [_patch(inner, parent, image, max(area**0.5 / _CHILD, 1)) for parent in holding]
    children = np.vstack([each.pixels[each.children] for each in patches])
    rest = np.vstack([each.pixels[each.parent & ~each.children] for each in patches])
    if min(len(children), len(rest)) < 2:
        return []
    # Fisher's discriminant, from 0 for a parent to 1 for a child.
    difference = np.median(children, axis=0)
    direction = np.linalg.solve(np.cov(rest.T) + 1e-4 * np.eye(len(difference)), difference)
    direction /= max(direction @ difference, 1e-9)
    return [shape for patch in patches for shape in _unlike(patch, direction, area)]


def _patch(inner: AnnotatedPlane, parent: BaseGeometry, image: Stretched, downscale: float) -> _Patch:
    downscale = max(downscale, parent.envelope.length / 4 / _PARENT)
    window = ScaledWindow.around(parent.bounds, downscale, 2 * _BEYOND).within(image.image.shape)
    pixels = np.moveaxis(blur(np.moveaxis(image.read(window), 2, 0), 1), 0, 2)
    own, children = window.rasterize([parent]) > 0, window.rasterize(inner.meeting(window.box, "object")) > 0
    rest = pixels[own & ~children]
    return _Patch(window, pixels - (np.median(rest, axis=0) if len(rest) else 0), own, children)


def _unlike(patch: _Patch, direction: np.ndarray, area: float) -> list[BaseGeometry]:
    window = patch.window
    alike, _ = ndimage.label((patch.pixels @ direction > 0.5) & ~patch.children)
    is_large = np.bincount(alike.ravel()) >= _SMALLEST * area / window.downscale**2
    unknown = ndimage.binary_dilation(is_large[alike] & (alike > 0), iterations=2)
    plain = ndimage.binary_dilation(patch.parent, iterations=_BEYOND) & ~unknown & ~patch.children
    shapes = geometry.vectorize(plain.astype(np.int32), origin=(window.top, window.left)).values()
    return [shapely.transform(shape, lambda xy: xy * window.downscale) for shape in shapes]
