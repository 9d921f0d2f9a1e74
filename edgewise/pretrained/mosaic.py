"""SAM's embedding of an image of any size, encoded tile by tile as it is needed."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.pretrained.loading import load_sam
from edgewise.pretrained.tensors import CELL, TOKEN, Embedding

_TILE = 448  # pixels: two of the encoder's attention windows
_HALO = TOKEN
_FINEST = 0.35  # enlarging an image more shows nothing new

Tile = tuple[int, int]
"""A row and a column of tiles."""


def lattice_downscale(wanted: float) -> float:
    """The nearest downscale in quarter octaves, so that like models share their embeddings."""
    return 2 ** (round(4 * math.log2(max(wanted, _FINEST))) / 4)


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """The (h, w, 3) colours, from 0 to 1, of stretched pixels. The channels are dealt out to the colours."""
    pixels = pixels.clip(0, 1)
    if pixels.shape[2] <= 3:
        return pixels[..., np.arange(3) % pixels.shape[2]]
    return np.dstack([pixels[..., colour::3].max(axis=2) for colour in range(3)])


@dataclass(frozen=True)
class Mosaic:
    """An image as SAM sees it, with pixels `downscale` of the image's wide.

    The tiles depend only on the image's shape and the downscale, so every window gets the same values. They
    are kept in the image's cache.
    """

    source: Stretched
    downscale: float

    @cached_property
    def whole(self) -> ScaledWindow:
        """The specimen, grown to whole cells of the encoder."""
        image = self.source.image
        height, width = (
            CELL * math.ceil(side / self.downscale / CELL) for side in (image.field_height, image.width)
        )
        return ScaledWindow(0, 0, height, width, self.downscale)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for two mosaics of an image that hold the same values."""
        return self.downscale, *self.source.key

    def tiles(self, bounds: tuple[float, float, float, float]) -> list[Tile]:
        """The tiles that meet the image's (left, top, right, bottom)."""
        left, top, right, bottom = np.divide(bounds, self.downscale)
        rows, cols = (
            range(np.searchsorted(seams[1:-1], low, "right"), np.searchsorted(seams[1:-1], high) + 1)
            for seams, low, high in zip(self._seams, (top, left), (bottom, right), strict=True)
        )
        return list(product(rows, cols))

    def window(self, tile: Tile, margin: int = 0) -> ScaledWindow:
        """A tile's pixels, and as many of `margin` more as there are."""
        (top, bottom), (left, right) = (
            seams[at : at + 2] for seams, at in zip(self._seams, tile, strict=True)
        )
        top, left = max(top - margin, 0), max(left - margin, 0)
        bottom, right = min(bottom + margin, self.whole.height), min(right + margin, self.whole.width)
        return ScaledWindow(top, left, bottom - top, right - left, self.downscale)

    def rgb(self, window: ScaledWindow) -> np.ndarray:
        """A window's (h, w, 3) colours from 0 to 1."""
        return as_rgb(self.source.read(window))

    def embedding(self, window: ScaledWindow) -> Embedding:
        """The embedding of a window of whole tokens within `whole`."""
        rows: dict[int, list[list[np.ndarray]]] = {}
        for tile in self.tiles(window.box.buffer(-self.downscale).bounds):
            own = self.window(tile)
            wanted = np.s_[
                max(window.top - own.top, 0) // TOKEN : (window.top + window.height - own.top) // TOKEN,
                max(window.left - own.left, 0) // TOKEN : (window.left + window.width - own.left) // TOKEN,
            ]
            rows.setdefault(tile[0], []).append([part[wanted] for part in vars(self.encoded(tile)).values()])
        strips = [[np.hstack(parts) for parts in zip(*row, strict=True)] for row in rows.values()]
        return Embedding(*(np.vstack(parts) for parts in zip(*strips, strict=True)))

    def encoded(self, tile: Tile) -> Embedding:
        """One tile's embedding. It is encoded with a halo, so that its seams do not show."""

        def encode() -> Embedding:
            own, seen = self.window(tile), self.window(tile, _HALO)
            top, left = (own.top - seen.top) // TOKEN, (own.left - seen.left) // TOKEN
            inner = np.s_[top : top + own.height // TOKEN, left : left + own.width // TOKEN]
            return Embedding(*(part[inner] for part in vars(load_sam().encode(self.rgb(seen))).values()))

        return self.source.image.cache.get(("embedding", *self.key, tile), encode)

    def is_encoded(self, tile: Tile) -> bool:
        """Whether `encoded` answers at once."""
        return ("embedding", *self.key, tile) in self.source.image.cache

    @cached_property
    def _seams(self) -> list[list[int]]:
        """Down and across, where even tiles begin and end. With their halos they are whole cells."""
        seams = []
        for side in self.whole.shape:
            cells = side // CELL - 1
            inner = np.linspace(0, cells, max(math.ceil(cells / (_TILE // CELL - 1)), 1) + 1)[1:-1]
            seams.append([0, *(CELL * np.rint(inner).astype(int) + _HALO).tolist(), side])
        return seams
