"""The model's maps round the cursor, kept by tile so that tools can ask many times a second."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.image import Image
from edgewise.model import Model
from edgewise.snapping.livewire import gradient_strength

_TILE = 256
_TILES_KEPT = 36


@dataclass(frozen=True)
class View:
    """`Maps` of every `step`-th pixel from `origin` on. Only a model gives `inside` and `depth`."""

    origin: tuple[int, int]
    step: int
    boundary: np.ndarray
    inside: np.ndarray | None = None
    depth: np.ndarray | None = None

    def to_points(self, xy: np.ndarray) -> np.ndarray:
        return (geometry.to_points(xy) - self.origin) / self.step

    def to_xy(self, points: np.ndarray) -> np.ndarray:
        return geometry.to_xy(points * self.step + self.origin)

    def rasterize(self, shapes: list[BaseGeometry]) -> np.ndarray:
        """Labels on this view's samples."""
        moved = shapely.transform(np.array(shapes, object), lambda xy: geometry.to_xy(self.to_points(xy)))
        return geometry.rasterize(moved, self.boundary.shape)


class Evidence:
    """Where the boundaries of one image lie: by a model, or by plain gradients while there is none."""

    def __init__(self, image: Image, model: Model | None) -> None:
        self.image, self.model = image, model
        self._tile = lru_cache(_TILES_KEPT)(self._compute_tile)

    def view(self, xy: tuple[float, float], reach: int, *, zoom: float = 1) -> View:
        """Up to `reach` samples to each side of a point.

        Samples are as far apart as the model's working pixels or, with no model, as two screen pixels.
        """
        step = max(1, int(self.model.step if self.model else min(2 / zoom, 16)))
        extent = -(-np.array(self.image.shape) // step)
        centre = np.clip(np.round(geometry.to_points(xy) / step), 0, extent - 1).astype(int)
        (top, left), (bottom, right) = np.maximum(centre - reach, 0), np.minimum(centre + reach + 1, extent)
        origin = int(top * step), int(left * step)
        if self.model is None:
            rows, cols = slice(origin[0], bottom * step, step), slice(origin[1], right * step, step)
            return View(origin, step, gradient_strength(self.image.window(rows, cols)))
        maps = np.block(
            [
                [self._tile(self.model, row, col, step) for col in range(left // _TILE, -(-right // _TILE))]
                for row in range(top // _TILE, -(-bottom // _TILE))
            ]
        )
        return View(origin, step, *maps[:, top % _TILE :, left % _TILE :][:, : bottom - top, : right - left])

    def _compute_tile(self, model: Model, row: int, col: int, step: int) -> np.ndarray:
        side, margin = _TILE * step, int(model.detector.margin * model.step)
        top, left = max(row * side - margin, 0), max(col * side - margin, 0)
        rows = slice(top, min((row + 1) * side + margin, self.image.height))
        cols = slice(left, min((col + 1) * side + margin, self.image.width))
        maps = model.maps(self.image, rows, cols)
        own = np.s_[row * side - top :: step, col * side - left :: step]
        return np.stack([layer[own][:_TILE, :_TILE] for layer in (maps.boundary, maps.inside, maps.depth)])
