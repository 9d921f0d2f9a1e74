"""The model's maps round the cursor, kept by tile so that tools can ask many times a second."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from edgewise import geometry
from edgewise.image import Image
from edgewise.image.scaled_window import ScaledWindow
from edgewise.model import Model
from edgewise.objects.prediction import Prediction
from edgewise.runtime.cache import Cache
from edgewise.snapping.livewire import gradient_strength

_TILE = 256
_TILES_KEPT = 36


@dataclass(frozen=True)
class View:
    """`Maps` on a window. Only a model gives `inside` and `depth`."""

    window: ScaledWindow
    boundary: np.ndarray
    inside: np.ndarray | None = None
    depth: np.ndarray | None = None

    def to_points(self, xy: tuple[float, float]) -> np.ndarray:
        """The window's (row, col) of an (x, y) on the image."""
        return self.window.from_image(geometry.to_points(xy))

    def to_xy(self, points: np.ndarray) -> np.ndarray:
        """The image's (x, y) of (row, col) points in the window."""
        return geometry.to_xy(self.window.to_image(points))


class MapCache:
    """Where the boundaries of one image lie: by a model, or by plain gradients while there is none.

    `whole` are the model's maps of the whole image, if the caller has them anyway.
    """

    def __init__(self, image: Image, model: Model | None, whole: Prediction | None = None) -> None:
        self.image, self.model = image, model and model.suited_to(image)
        self.whole, self._tiles = whole, Cache[np.ndarray](most=_TILES_KEPT)

    def view(self, xy: tuple[float, float], reach: int, *, zoom: float = 1) -> View:
        """The maps up to `reach` samples to each side of a point, or of the image's pixel nearest to it.

        Samples are as far apart as the model's working pixels or, with no model, as two screen pixels.
        """
        downscale = self.model.downscale if self.model else float(np.clip(int(2 / zoom), 1, 8))
        x, y = np.clip(xy, 0, np.array(self.image.shape[::-1]) - 1)
        window = ScaledWindow.around((x, y, x, y), downscale, reach).within(self.image.shape)
        return self.on(window)

    @cached_property
    def inner(self) -> "MapCache":
        """The same for the objects that lie inside others."""
        return MapCache(self.image, self.model and self.model.inner)

    def on(self, window: ScaledWindow) -> View:
        """The maps on a window within the image. It must have the model's downscale, if there is a model."""
        if self.model is None:
            pixels = window.resample(lambda *part: self.image.window(*part).astype("f4"), self.image.shape)
            return View(window, gradient_strength(pixels))
        rows = range(window.top // _TILE, math.ceil((window.top + window.height) / _TILE))
        cols = range(window.left // _TILE, math.ceil((window.left + window.width) / _TILE))
        maps = np.block([[self._tile(self.model, row, col) for col in cols] for row in rows])
        top, left = window.top % _TILE, window.left % _TILE
        return View(window, *maps[:, top : top + window.height, left : left + window.width])

    def _tile(self, model: Model, row: int, col: int) -> np.ndarray:
        return self._tiles.get((row, col), partial(_compute_tile, self.image, self.whole, model, row, col))


def _compute_tile(image: Image, whole: Prediction | None, model: Model, row: int, col: int) -> np.ndarray:
    """(3, h, w): boundary, inside and depth."""
    top, left, margin = row * _TILE, col * _TILE, model.detector.margin
    side = _TILE + 2 * margin
    around = ScaledWindow(top - margin, left - margin, side, side, model.downscale)
    prediction = whole or model.predict_maps(image, around.within(image.shape))
    maps, own = prediction.maps, np.s_[top - prediction.window.top :, left - prediction.window.left :]
    return np.array([plane[own][:_TILE, :_TILE] for plane in (maps.boundary, maps.inside, maps.depth)])
