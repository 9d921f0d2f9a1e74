"""SAM's answers to a prompt, from embeddings that were made beforehand."""

import math
from dataclasses import dataclass

import numpy as np
import PIL.Image

from edgewise import geometry
from edgewise.editing.clicking.prompt import Prompt
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.pretrained.loading import load_sam
from edgewise.pretrained.mosaic import Mosaic, Tile
from edgewise.pretrained.tensors import LOGIT, TOKEN, Label

_SIZE = 56  # SAM's pixels across a typical object, on the middle level
_FINEST = 0.5  # image pixels to one of SAM's
_REACH = 12  # tokens along each side of what the decoder sees
_TIGHTNESS = 0.75  # in logits; SAM draws inside the rim that people draw
_OUTSIDE = -10  # a logit


@dataclass(frozen=True)
class SamMask:
    """A mask's logits on a window, above 0 inside, and the IoU that SAM expects of it.

    `downscale` is that of its level, and `rank` says which of the decoder's four answers it is.
    """

    logits: np.ndarray
    iou: float
    downscale: float
    rank: int


@dataclass(frozen=True)
class SamPyramid:
    """An image as SAM sees it, at whole octaves: a model that learns on then needs no new embeddings."""

    levels: tuple[Mosaic, ...]

    @classmethod
    def of(cls, source: Stretched, size: float) -> "SamPyramid":
        """The levels that suit objects of about `size` pixels, the most useful first."""
        middle = max(2.0 ** round(math.log2(size / _SIZE)), _FINEST)
        downscales = [middle, 2 * middle, middle / 2]
        return cls(tuple(Mosaic(source, each) for each in downscales if each >= _FINEST))

    def missing(self, bounds: np.ndarray) -> list[tuple[Mosaic, Tile]]:
        """The tiles that prompts within (left, top, right, bottom) need and that are not encoded yet."""
        return [job for mosaic in self.levels for job in _missing(mosaic, _seen(mosaic, bounds))]

    def masks(self, prompt: Prompt, window: ScaledWindow) -> list[SamMask]:
        """The masks on those levels that are encoded and that see the whole prompt."""
        left, top, right, bottom = prompt.bounds
        middle = np.tile([(left + right) / 2, (top + bottom) / 2], 2)
        masks = []
        for mosaic in self.levels:
            reach = math.ceil(1.5 * max(right - left, bottom - top) / mosaic.downscale / TOKEN)
            seen = _seen(mosaic, middle, max(reach, _REACH))
            if reach <= 2 * _REACH and min(seen.shape) > 0 and not _missing(mosaic, seen):
                masks += _decode(mosaic, seen, prompt, window)
        return masks


def _seen(mosaic: Mosaic, bounds: np.ndarray, reach: int = _REACH) -> ScaledWindow:
    """The whole tokens that the decoder reads for prompts within the bounds."""
    limits = np.array(mosaic.whole.shape[::-1]) // TOKEN
    low, high = np.rint(bounds.reshape(2, 2) / mosaic.downscale / TOKEN - reach / 2).astype(int)
    (left, top), (right, bottom) = (
        (TOKEN * corner).tolist()
        for corner in (np.minimum(low, limits - reach).clip(0), np.minimum(high.clip(0) + reach, limits))
    )
    return ScaledWindow(top, left, bottom - top, right - left, mosaic.downscale)


def _missing(mosaic: Mosaic, seen: ScaledWindow) -> list[tuple[Mosaic, Tile]]:
    tiles = mosaic.tiles(seen.box.buffer(-mosaic.downscale).bounds)
    return [(mosaic, tile) for tile in tiles if not mosaic.is_encoded(tile)]


def _decode(mosaic: Mosaic, seen: ScaledWindow, prompt: Prompt, window: ScaledWindow) -> list[SamMask]:
    corners = np.reshape(prompt.box or (), (-1, 2)).tolist()
    labels = [Label.TOP_LEFT, Label.BOTTOM_RIGHT][: len(corners)]
    labels += [Label.INSIDE] * len(prompt.inside) + [Label.OUTSIDE] * len(prompt.outside)
    points = seen.from_image(geometry.to_points([*corners, *prompt.inside, *prompt.outside]))
    decoded = load_sam().decode(
        mosaic.embedding(seen), points[None], np.array([labels]), max(seen.shape) // TOKEN
    )
    ratio = window.downscale / (LOGIT * seen.downscale)
    shift = window.left * ratio - seen.left / LOGIT, window.top * ratio - seen.top / LOGIT
    masks: list[SamMask] = []
    for logits, iou in zip(decoded.logits[0], decoded.ious[0].tolist(), strict=True):
        laid = PIL.Image.fromarray(logits + np.float32(_TIGHTNESS)).transform(
            window.shape[::-1],
            PIL.Image.Transform.AFFINE,
            (ratio, 0, shift[0], 0, ratio, shift[1]),
            PIL.Image.Resampling.BILINEAR,
            fillcolor=_OUTSIDE,
        )
        masks.append(SamMask(np.asarray(laid), iou, seen.downscale, len(masks)))
    return masks
