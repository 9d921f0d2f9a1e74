"""The model's maps round the cursor, kept by tile so that tools can ask many times a second."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from edgewise import geometry
from edgewise.image import Image
from edgewise.image.scaled_window import Frame
from edgewise.model import Model
from edgewise.objects.prediction import Sight
from edgewise.runtime.cache import Cache
from edgewise.snapping.livewire import gradient_strength

_TILE = 256
_TILES_KEPT = 36


@dataclass(frozen=True)
class View:
    """`Maps` on a frame. Only a model gives `inside` and `depth`."""

    frame: Frame
    boundary: np.ndarray
    inside: np.ndarray | None = None
    depth: np.ndarray | None = None

    def to_points(self, xy: tuple[float, float]) -> np.ndarray:
        return self.frame.from_image(geometry.to_points(xy))

    def to_xy(self, points: np.ndarray) -> np.ndarray:
        return geometry.to_xy(self.frame.to_image(points))


class Evidence:
    """Where the boundaries of one image lie: by a model, or by plain gradients while there is none.

    `whole` are the model's maps of the whole image, if the caller has them anyway.
    """

    def __init__(self, image: Image, model: Model | None, whole: Sight | None = None) -> None:
        self.image, self.model = image, model and model.suited_to(image)
        self.whole, self._tiles = whole, Cache[np.ndarray](most=_TILES_KEPT)

    def view(self, xy: tuple[float, float], reach: int, *, zoom: float = 1) -> View:
        """Up to `reach` samples to each side of a point, or of the image's pixel nearest to it.

        Samples are as far apart as the model's working pixels or, with no model, as two screen pixels.
        """
        step = self.model.step if self.model else float(np.clip(int(2 / zoom), 1, 8))
        x, y = np.clip(xy, 0, np.array(self.image.shape[::-1]) - 1)
        frame = Frame.around((x, y, x, y), step, reach).within(self.image.shape)
        return self.on(frame)

    def on(self, frame: Frame) -> View:
        """The maps on a frame that lies within the image, and has the model's step if there is a model."""
        if self.model is None:
            pixels = frame.resample(lambda *window: self.image.window(*window).astype("f4"), self.image.shape)
            return View(frame, gradient_strength(pixels))
        rows = range(frame.top // _TILE, math.ceil((frame.top + frame.height) / _TILE))
        cols = range(frame.left // _TILE, math.ceil((frame.left + frame.width) / _TILE))
        maps = np.block([[self._tile(self.model, row, col) for col in cols] for row in rows])
        return View(
            frame, *maps[:, frame.top % _TILE :, frame.left % _TILE :][:, : frame.height, : frame.width]
        )

    def _tile(self, model: Model, row: int, col: int) -> np.ndarray:
        return self._tiles.get((row, col), partial(_compute_tile, self.image, self.whole, model, row, col))


def _compute_tile(image: Image, whole: Sight | None, model: Model, row: int, col: int) -> np.ndarray:
    """(3, h, w): boundary, inside and depth."""
    top, left, margin = row * _TILE, col * _TILE, model.detector.margin
    around = Frame(top - margin, left - margin, _TILE + 2 * margin, _TILE + 2 * margin, model.step)
    sight = whole or model.look(image, around.within(image.shape))
    maps, own = sight.maps, np.s_[top - sight.frame.top :, left - sight.frame.left :]
    return np.array([plane[own][:_TILE, :_TILE] for plane in (maps.boundary, maps.inside, maps.depth)])
