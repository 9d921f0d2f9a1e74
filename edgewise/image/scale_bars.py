"""Scale bars that were painted onto an image, with their captions. The model must not see them."""

from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np
from scipy import ndimage

from edgewise.geometry.regions import extents_of

_PURE = 0.03  # of a channel's range: how near to its darkest or brightest value paint lies, even in a JPEG
_MARGIN = 0.25  # of the height, at the top and the bottom, where bars are put
_LENGTH = 0.03, 0.6  # of the width
_SHORTEST = 12  # pixels
_SLENDER = 4  # times as long as high
_SOLID = 0.9  # of its box
_FRINGE = 2  # pixels round the paint that are tinted by it
_CAPTION = 0.08  # of the height: how far the lettering reaches from the bar


@dataclass(frozen=True)
class Paint:
    """A colour that, in each channel, is at least as bright or at least as dark as a limit."""

    is_bright: tuple[bool, ...]
    limits: list[float]

    def covers(self, pixels: np.ndarray) -> np.ndarray:
        """Which of the (H, W, C) pixels have this colour."""
        sides = zip(np.moveaxis(pixels, 2, 0), self.is_bright, self.limits, strict=False)
        return reduce(np.logical_and, (plane >= at if bright else plane <= at for plane, bright, at in sides))


@dataclass(frozen=True)
class ScaleBar:
    """The rows and columns round a bar and its caption, and their paint."""

    box: tuple[slice, slice]
    paint: Paint

    def painted_over(self, pixels: np.ndarray) -> np.ndarray:
        """The box's (h, w, C) pixels, with a mirror image of the surroundings in place of the paint."""
        ink = ndimage.binary_dilation(self.paint.covers(pixels), iterations=_FRINGE)
        if ink.all():
            return pixels
        nearest = ndimage.distance_transform_edt(ink, return_distances=False, return_indices=True)
        mirrored = np.clip(2 * nearest - np.indices(ink.shape), 0, np.reshape(ink.shape, (2, 1, 1)) - 1)
        return pixels[*np.where(ink[*mirrored], nearest, mirrored)]


def scale_bars(pixels: np.ndarray) -> list[ScaleBar]:
    """Each bar in (H, W, C) pixels: a solid, level, slender box of a pure colour near the top or bottom."""
    planes = np.ascontiguousarray(np.moveaxis(pixels[..., :3], 2, 0))
    if planes.dtype.kind == "f":
        planes = np.nan_to_num(planes, posinf=0, neginf=0)
    pixels, margin = np.moveaxis(planes, 0, 2), int(_MARGIN * len(pixels))
    low, high = (end(planes, axis=(1, 2)).astype(float) for end in (np.min, np.max))
    pure = np.array([low + _PURE * (high - low), high - _PURE * (high - low)])
    # Two rows more on each side show which marks reach on into the middle.
    rims, bars = np.moveaxis(np.delete(planes, np.s_[margin + 2 : -margin - 2], axis=1), 0, 2), []
    for colour in product((False, True), repeat=len(planes)):
        ink = Paint(colour, np.choose(colour, pure).tolist()).covers(rims)
        if _has_a_run(ink) and len(boxes := _bars_in(ink, len(pixels))):
            # Thin lettering is blended with the specimen, but still outdoes all in the middle of the image.
            middle = planes[:, margin : len(pixels) - margin]
            darkest, brightest = middle.min(axis=(1, 2)), middle.max(axis=(1, 2))
            blended = np.maximum(darkest, pure[0]), np.minimum(brightest, pure[1])
            paint = Paint(colour, np.choose(colour, blended).tolist())
            marks = _marks(paint.covers(pixels))[0]
            bars += [ScaleBar(_with_caption(box, marks, _CAPTION * len(pixels)), paint) for box in boxes]
    return bars


def _has_a_run(ink: np.ndarray) -> bool:
    """Whether some row may hold a bar: a quick test that most images fail."""
    stride = max(int(_LENGTH[0] * ink.shape[1]), _SHORTEST) // 4
    return bool((ink[:, : -2 * stride] & ink[:, stride:-stride] & ink[:, 2 * stride :]).any())


def _marks(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each connected mark's top, left, bottom and right, and its area."""
    areas, boxes = extents_of(ndimage.label(ink)[0])
    return boxes[1:], areas[1:]


def _bars_in(ink: np.ndarray, height: int) -> np.ndarray:
    """The bars' boxes in an image of that `height`, from the ink of its top and its bottom."""
    marks, areas = _marks(ink)
    marks[:, ::2] += (marks[:, ::2] > len(ink) / 2) * (height - len(ink))
    width = ink.shape[1]
    top, left, bottom, right = marks.T
    tall, long = bottom - top, right - left
    fits = (long >= max(_LENGTH[0] * width, _SHORTEST)) & (long <= _LENGTH[1] * width)
    is_box = (tall > 1) & (long >= _SLENDER * tall) & (areas >= _SOLID * tall * long)
    return marks[fits & is_box & ((bottom < _MARGIN * height) | (top > (1 - _MARGIN) * height))]


def _with_caption(bar: np.ndarray, marks: np.ndarray, reach: float) -> tuple[slice, slice]:
    """The rows and columns of a bar and the marks near it, with room for what is mirrored onto them."""
    is_near = (marks[:, :2] >= bar[:2] - reach).all(axis=1) & (marks[:, 2:] <= bar[2:] + reach).all(axis=1)
    near, room = np.vstack([bar, marks[is_near]]), bar[2] - bar[0] + 2 * _FRINGE
    start, stop = np.maximum(near[:, :2].min(axis=0) - room, 0), near[:, 2:].max(axis=0) + room
    return slice(int(start[0]), int(stop[0])), slice(int(start[1]), int(stop[1]))
