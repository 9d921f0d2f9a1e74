"""Pixels at another scale: windows on an image, and the values between its pixels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise import geometry


@dataclass(frozen=True)
class ScaledWindow:
    """A window on the lattice whose pixels are `downscale` image pixels wide.

    The lattice starts at the image's corner, so overlapping windows of one downscale agree pixel for pixel.
    A window may reach beyond the image.
    """

    top: int
    left: int
    height: int
    width: int
    downscale: float

    @classmethod
    def around(cls, bounds: Sequence[float], downscale: float, margin: int = 0) -> "ScaledWindow":
        """The window over a shape's (left, top, right, bottom), and `margin` of its own pixels more."""
        left, top = (math.floor(edge / downscale) - margin for edge in bounds[:2])
        right, bottom = (math.ceil(edge / downscale) + margin for edge in bounds[2:])
        return cls(top, left, max(bottom - top, 1), max(right - left, 1), downscale)

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width), in the window's own pixels."""
        return self.height, self.width

    @property
    def box(self) -> shapely.Polygon:
        """The part of the image that it covers."""
        corners = self.left, self.top, self.left + self.width, self.top + self.height
        return shapely.box(*(corner * self.downscale for corner in corners))

    def within(self, shape: tuple[int, int]) -> "ScaledWindow":
        """The part that lies on an image of this shape."""
        whole = ScaledWindow.around((0, 0, *shape[::-1]), self.downscale)
        top, left = max(self.top, 0), max(self.left, 0)
        bottom = min(self.top + self.height, whole.height)
        right = min(self.left + self.width, whole.width)
        return ScaledWindow(top, left, bottom - top, right - left, self.downscale)

    def on_blocks(self) -> "ScaledWindow":
        """The window grown to start on an even row and column, and to at least 2 × 2 pixels."""
        above, before = self.top % 2, self.left % 2
        height, width = max(self.height + above, 2), max(self.width + before, 2)
        return ScaledWindow(self.top - above, self.left - before, height, width, self.downscale)

    def from_image(self, points: np.ndarray) -> np.ndarray:
        """The window's (row, col) of points on the image."""
        return (points + 0.5) / self.downscale - 0.5 - (self.top, self.left)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """The image's (row, col) of points in the window."""
        return (points + 0.5 + (self.top, self.left)) * self.downscale - 0.5

    def rasterize(self, areas: Sequence[BaseGeometry]) -> np.ndarray:
        """Labels of the window's shape, with each area's index + 1."""
        scaled = shapely.transform(np.fromiter(areas, object), lambda xy: xy / self.downscale)
        return geometry.rasterize(scaled, self.shape, origin=(self.top, self.left))

    def resample(self, window: Callable[[slice, slice], np.ndarray], shape: tuple[int, int]) -> np.ndarray:
        """The window's (h, w, C) float32 pixels, mirrored beyond the edge of an image of `shape`.

        `window` reads float32 pixels of that image.
        """
        part = self.within(shape)
        start = np.array([part.top, part.left]) * self.downscale
        stop = start + np.array(part.shape) * self.downscale
        support = 0 if self.downscale == 1 else math.ceil(max(self.downscale, 1)) + 1
        low, high = np.floor(start).astype(int) - support, np.ceil(stop).astype(int) + support
        pixels = window(*map(slice, np.maximum(low, 0).tolist(), np.minimum(high, shape).tolist()))
        if self.downscale != 1:
            missing = np.c_[np.maximum(-low, 0), np.maximum(high - shape, 0)]
            box = (*(start - low)[::-1], *(stop - low)[::-1])
            planes = (np.pad(plane, missing, "edge") for plane in np.moveaxis(pixels, 2, 0))
            pixels = np.dstack([resize(plane, part.shape, box) for plane in planes])
        above, before = part.top - self.top, part.left - self.left
        below, after = self.height - part.height - above, self.width - part.width - before
        return np.pad(pixels, ((above, below), (before, after), (0, 0)), "symmetric")

    def coordinates(self, rows: slice, cols: slice) -> tuple[np.ndarray, np.ndarray]:
        """Where the image's rows and columns lie in the window, held between its first and last."""
        corner = self.from_image(np.array([rows.start, cols.start]))
        at_rows, at_cols = (
            np.clip(start + np.arange(window.stop - window.start) / self.downscale, 0, length - 1.000001)
            for start, window, length in zip(corner, (rows, cols), self.shape, strict=True)
        )
        return at_rows, at_cols


def resize(plane: np.ndarray, shape: tuple[int, int], box: tuple[float, ...] | None = None) -> np.ndarray:
    """A float32 plane, or its (left, top, right, bottom) box, at another size and without aliasing."""
    how = PIL.Image.Resampling.BILINEAR
    return np.asarray(PIL.Image.fromarray(plane).resize(shape[::-1], how, box))  # type: ignore[arg-type]


def bilinear(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The (..., C) values of (H, W, C) pixels at (..., 2) points, held constant beyond the edge."""
    height, width, channels = pixels.shape
    points = np.clip(points, 0, (height - 1.001, width - 1.001)).astype(np.float32)
    whole = points.astype(np.intp)
    down, right = (points[..., axis, None] - whole[..., axis, None].astype(np.float32) for axis in (0, 1))
    flat, at = pixels.reshape(-1, channels), whole[..., 0] * width + whole[..., 1]
    upper, lower = (flat.take(i, 0) * (1 - right) + flat.take(i + 1, 0) * right for i in (at, at + width))
    return upper + (lower - upper) * down
