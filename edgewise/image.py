"""One plane of an image, read by window, with its raw values."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from edgewise.errors import InputError
from edgewise.shelf import Shelf, Slot

MAX_PROJECTION = -1
"""The `plane` that stands for the maximum over all planes."""

_STATISTICS_SIDE = 1024
_LEVELS_SIDE = 256
_KEPT_PROJECTION = 2**24  # values; projecting reads every plane, which is too slow to do for each stroke
_samples = Shelf[np.ndarray](256 * 2**20, lambda sample: sample.nbytes)


class Source(Protocol):
    """Upright pixels with axes (plane, row, col, channel), indexed by an int and two slices."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, key: tuple[int, slice, slice]) -> np.ndarray: ...


@dataclass(frozen=True)
class PixelSize:
    x: float
    y: float
    unit: str


@dataclass(frozen=True)
class Image:
    """An image opened on one plane. Pixels are read when they are asked for.

    Attributes
    ----------
    inverted
        Whether the file says that low values are bright. The values themselves stay as stored.
    axes
        How the file's dimensions were read: Y and X, S for colour samples, C for channels, Z and T for
        planes. `axes_guessed` says that the file did not tell; `axes_choices` are the likely readings.
    time_points
        Planes count through Z first, then through this many time points.
    orientation
        The TIFF orientation, 1 to 8, that was applied to turn the stored pixels upright.
    """

    source: Source
    name: str = "image"
    plane: int = 0
    pixel_size: PixelSize | None = None
    is_rgb: bool = False
    inverted: bool = False
    channel_names: tuple[str, ...] = ()
    axes: str = "YXC"
    axes_guessed: bool = False
    axes_choices: tuple[str, ...] = ()
    time_points: int = 1
    orientation: int = 1
    _sample: Slot[np.ndarray] = field(default_factory=Slot, init=False, repr=False, compare=False)
    _projection: Slot[np.ndarray] = field(default_factory=Slot, init=False, repr=False, compare=False)

    @property
    def planes(self) -> int:
        return self.source.shape[0]

    @property
    def depth(self) -> int:
        """Planes at each time point."""
        return self.planes // self.time_points

    @property
    def height(self) -> int:
        return self.source.shape[1]

    @property
    def width(self) -> int:
        return self.source.shape[2]

    @property
    def channels(self) -> int:
        return self.source.shape[3]

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    @property
    def pixels(self) -> np.ndarray:
        """All raw values, (H, W, C)."""
        return self.window(slice(None), slice(None))

    def window(self, rows: slice, cols: slice) -> np.ndarray:
        """Raw values, (h, w, C). The slices may have steps."""
        if self.plane != MAX_PROJECTION:
            return self.source[self.plane, rows, cols]
        if math.prod(self.source.shape[1:]) > _KEPT_PROJECTION:
            return self._project(rows, cols)
        whole = _samples.get(self._projection, lambda: self._project(slice(None), slice(None)))
        return whole[rows, cols].copy()  # A view would keep the whole alive after the shelf has let it go.

    def _project(self, rows: slice, cols: slice) -> np.ndarray:
        brightest = self.source[0, rows, cols]
        for plane in range(1, self.planes):
            brightest = np.fmax(brightest, self.source[plane, rows, cols])
        return brightest

    def at_plane(self, plane: int | None) -> "Image":
        """The same image on another plane; None stays on this one."""
        if plane is None or plane == self.plane:
            return self
        if not MAX_PROJECTION <= plane < self.planes:
            raise InputError(f"{self.name} has no plane {plane}: its planes are 0 to {self.planes - 1}")
        return replace(self, plane=plane)

    @property
    def sample(self) -> np.ndarray:
        """Evenly spread raw values, (h, w, C) with sides of at most 1024: the basis of all statistics."""
        every = slice(None, None, self.step_to_fit(_STATISTICS_SIDE))
        return _samples.get(self._sample, lambda: self.window(every, every))

    @cached_property
    def levels(self) -> np.ndarray:
        """(4, C): each channel's 1st, 50th and 99.8th percentile, and its noise, which is above zero."""
        rows = self.sample[:: math.ceil(len(self.sample) / _LEVELS_SIDE)]
        return np.array([_levels(rows[..., channel]) for channel in range(self.channels)]).T

    def step_to_fit(self, side: int) -> int:
        """The least power of two that thins the image to at most `side`. Large files read these fastest."""
        return 1 << ((max(self.shape) - 1) // side).bit_length()


def _levels(rows: np.ndarray) -> list[float]:
    values = np.where(np.isfinite(rows), rows, np.nan).astype(np.float64)
    spread = values[:, :: math.ceil(values.shape[1] / _LEVELS_SIDE)]
    spread = spread[~np.isnan(spread)]
    levels = np.percentile(spread, [1, 50, 99.8]) if spread.size else np.zeros(3)
    # Noise is the mean step between neighbours, without the largest quarter, which may be edges.
    steps = np.abs(np.diff(values[::2], axis=1))
    steps = np.sort(steps[~np.isnan(steps)])
    quiet = steps[: 1 + len(steps) * 3 // 4].mean() if steps.size else 0
    resolution = 0.5 if rows.dtype.kind != "f" else max(np.abs(levels).max() * 1e-4, 1e-30)
    return [*levels, max(quiet, resolution)]


def as_image(image: Image | np.ndarray) -> Image:
    """Take an (H, W) or (H, W, C) array as an image."""
    if isinstance(image, Image):
        return image
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.size == 0 or pixels.dtype.kind not in "buif":
        raise InputError(f"an image must be numbers of shape (H, W) or (H, W, C), got {pixels.shape}")
    pixels = np.atleast_3d(pixels)
    return Image(pixels[None], is_rgb=pixels.shape[2] == 3 and pixels.dtype == np.uint8)
