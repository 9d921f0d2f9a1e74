"""The model's maps round the cursor, kept by tile so that tools can ask many times a second."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from edgewise import geometry
from edgewise.frames import Frame
from edgewise.image import Image
from edgewise.learning.detector import Maps
from edgewise.model import Model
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

    def __init__(self, image: Image, model: Model | None, whole: Maps | None = None) -> None:
        self.image, self.model = image, model
        self._tile = lru_cache(_TILES_KEPT)(partial(_compute_tile, image, _planes(whole) if whole else None))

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


def _compute_tile(image: Image, whole: np.ndarray | None, model: Model, row: int, col: int) -> np.ndarray:
    margin = int(model.detector.margin * model.step)

    def read(rows: slice, cols: slice) -> np.ndarray:
        if whole is not None:
            return whole[rows, cols]
        top, left = max(rows.start - margin, 0), max(cols.start - margin, 0)
        planes = _planes(model.maps(image, slice(top, rows.stop + margin), slice(left, cols.stop + margin)))
        return planes[rows.start - top : rows.stop - top, cols.start - left : cols.stop - left]

    frame = Frame(row * _TILE, col * _TILE, _TILE, _TILE, model.step).within(image.shape)
    return np.moveaxis(frame.resample(read, image.shape), 2, 0)


def _planes(maps: Maps) -> np.ndarray:
    return np.dstack([maps.boundary, maps.inside, maps.depth])
