"""All that is known of the pixels round a click, on one window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.editing.clicking.prompt import XY
from edgewise.editing.map_cache import MapCache
from edgewise.errors import InputError
from edgewise.features.blur import blur
from edgewise.image.contrast import Contrast, Stretched
from edgewise.image.scaled_window import ScaledWindow, resize
from edgewise.learning.detector import Maps

_REACH = 84  # working pixels to each side
_MOST_STEPS = 8  # times as far, for a large object
_WORKING_SIZE = 32  # across a typical object, while there is no model
_SCREEN_SIZE = 60  # With nothing else to go by, objects are taken to be so many screen pixels across.


class ModelFacts(NamedTuple):
    """What the ranking of shapes is told of the model."""

    exists: bool = False
    fills_image: bool = False
    has_partner: bool = False


@dataclass(frozen=True)
class Scene:
    """An image as the user has it: with the shapes that are `taken`, and the proposals on show.

    `zoom` is screen pixels per image pixel.
    """

    map_cache: MapCache
    taken: Sequence[BaseGeometry] = ()
    proposals: Sequence[Annotation] = ()
    zoom: float = 1

    @cached_property
    def stretched(self) -> Stretched:
        """The image at the model's contrast, or at its own."""
        image, model = self.map_cache.image, self.map_cache.model
        contrast = (
            model.contrast if model else image.cache.get("contrast", lambda: Contrast.fit([image], None))
        )
        return contrast.stretch(image)

    @property
    def size(self) -> float:
        """The pixels across a typical object."""
        image, model = self.map_cache.image, self.map_cache.model
        return model.size if model else float(np.clip(_SCREEN_SIZE / self.zoom, 8, max(*image.shape, 8)))

    @property
    def downscale(self) -> float:
        """Image pixels per working pixel."""
        model = self.map_cache.model
        return model.downscale if model else max(round(self.size / _WORKING_SIZE), 1)

    @property
    def reach(self) -> float:
        """How many pixels to each side of a click are looked at, as a rule."""
        return _REACH * self.downscale

    def round_about(self, xy: XY, reach: float = 0) -> "Surroundings":
        """The surroundings of a point, on coarser pixels if they must `reach` farther than usual."""
        image, model = self.map_cache.image, self.map_cache.model
        step = max(math.ceil(reach / self.reach - 1e-6), 1)
        if step > _MOST_STEPS:
            raise InputError("This is far larger than the objects that are expected. Trace it instead.")
        window = ScaledWindow.around((*xy, *xy), step * self.downscale, _REACH).within(image.shape)
        colours = blur(np.moveaxis(self.stretched.read(window), 2, 0), 1)
        slope = np.sqrt(sum(np.square(colours - np.roll(colours, 1, axis)).sum(axis=0) for axis in (1, 2)))
        slope[0] = slope[:, 0] = 0
        edges = np.tanh(slope / max(np.percentile(slope[::2, ::2], 95), 0.01)).astype(np.float32)
        half = np.full(window.shape, 0.5, np.float32)
        boundary, inside, depth = self._maps(window, step) if model else (edges, half, half * (1 - edges))
        taken, proposed = (
            _meeting(shapes, window) for shapes in (self.taken, [each.geometry for each in self.proposals])
        )
        doubts = [self.proposals[index].doubt for index in proposed]
        return Surroundings(
            window=window,
            point=_point_on(window, xy),
            size=self.size / window.downscale,
            colours=colours,
            edges=edges,
            maps=Maps(boundary=boundary, normals=None, inside=inside, depth=depth),
            free=window.rasterize([self.taken[index] for index in taken]) == 0,
            proposed=window.rasterize([self.proposals[index].geometry for index in proposed]),
            scores=np.array([0, *(0.5 if doubt is None else 1 - doubt for doubt in doubts)]),
            is_cut=np.r_[window.box.bounds[:2], np.subtract(image.shape[::-1], window.box.bounds[2:])] > 0,
            model=ModelFacts(True, model.fills_image, bool(model.partner)) if model else ModelFacts(),
        )

    def _maps(self, window: ScaledWindow, step: int) -> list[np.ndarray]:
        top, left, height, width = (step * at for at in (window.top, window.left, *window.shape))
        fine = ScaledWindow(top, left, height, width, self.downscale)
        view = self.map_cache.on(fine.within(self.map_cache.image.shape))
        planes = np.array([view.boundary, view.inside, view.depth], np.float32)
        if step == 1:
            return list(planes)
        boundary, inside, depth = (resize(plane, window.shape) for plane in planes)
        return [np.minimum(boundary * step**0.5, 1), inside, depth]


@dataclass(frozen=True)
class Surroundings:
    """Planes on a window. Lengths and points are in its pixels.

    Attributes
    ----------
    point : (2,) ndarray
        The row and column of the click.
    colours : (C, h, w) ndarray
    edges
        How fast the colours change, from 0 to 1. Without a model, the maps are made of this.
    free
        False where the image is outlined or excluded.
    proposed, scores
        The proposals' labels, and each label's score.
    is_cut : (4,) ndarray of bool
        Whether the image goes on beyond the left, top, right and bottom.
    """

    window: ScaledWindow
    point: np.ndarray
    size: float
    colours: np.ndarray
    edges: np.ndarray
    maps: Maps
    free: np.ndarray
    proposed: np.ndarray
    scores: np.ndarray
    is_cut: np.ndarray
    model: ModelFacts

    @property
    def seed(self) -> tuple[int, int]:
        """The pixel of the click."""
        return round(self.point[0]), round(self.point[1])

    def point_of(self, xy: XY) -> np.ndarray:
        """The row and column of the image's (x, y), or the nearest on the window."""
        return _point_on(self.window, xy)

    def cuts(self, mask: np.ndarray) -> bool:
        """Whether a mask may go on beyond the window."""
        return bool(
            (self.is_cut & [side.any() for side in (mask[:, 0], mask[0], mask[:, -1], mask[-1])]).any()
        )

    @cached_property
    def polar(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's distance from the click, and its direction in turns from 0 to 1."""
        rows, cols = (
            np.arange(n, dtype="f4") - np.float32(at)
            for n, at in zip(self.free.shape, self.point, strict=True)
        )
        return np.hypot(rows[:, None], cols), np.arctan2(-rows[:, None], -cols) / (2 * np.pi) + 0.5


def _point_on(window: ScaledWindow, xy: XY) -> np.ndarray:
    return window.from_image(geometry.to_points(xy)).clip(0, np.subtract(window.shape, 1))


def _meeting(shapes: Sequence[BaseGeometry], window: ScaledWindow) -> list[int]:
    return sorted(shapely.STRtree(shapes).query(window.box).tolist())
