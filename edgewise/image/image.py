"""One plane of an image, read by window, with its raw values."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import shapely

from edgewise.errors import InputError
from edgewise.image.intensity_levels import Levels
from edgewise.image.scale_bars import ScaleBar, scale_bars
from edgewise.runtime.cache import Cache
from edgewise.units import PixelSize

MAX_PROJECTION = -1
"""The `plane` that stands for the maximum over all planes."""

STATISTICS_SIDE = 1024
_KEPT_PROJECTION = 2**24  # values; projecting reads every plane, which is too slow to do for each stroke


class Array(Protocol):
    """Values that are read with one forward slice for each axis."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""

    @property
    def dtype(self) -> np.dtype:
        """The type of the values."""

    def __getitem__(self, key: tuple[slice, ...], /) -> np.ndarray: ...


class Source(Protocol):
    """Upright pixels with axes (plane, row, col, channel), indexed by an int and two slices."""

    @property
    def shape(self) -> tuple[int, ...]:
        """(planes, H, W, C)."""

    @property
    def dtype(self) -> np.dtype:
        """The type of the raw values."""

    def __getitem__(self, key: tuple[int, slice, slice]) -> np.ndarray: ...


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
    data_bar
        Rows at the bottom that, as the file says, are the microscope's caption. They count as excluded.
    z_spacing, time_step
        From one plane to the next along Z, in µm, and from one time point to the next, in seconds. None
        if the file does not say, or has only one.
    scene_name
        What the file calls this scene or stage position.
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
    data_bar: int = 0
    z_spacing: float | None = None
    time_step: float | None = None
    scene_name: str = ""
    cache: Cache[Any] = field(default_factory=Cache, init=False, repr=False, compare=False)

    @property
    def planes(self) -> int:
        """The number of planes, over all depths and time points."""
        return self.source.shape[0]

    @property
    def depth(self) -> int:
        """The number of planes at each time point."""
        return self.planes // self.time_points

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.source.shape[1]

    @property
    def field_height(self) -> int:
        """The number of rows that show the specimen."""
        return self.height - self.data_bar

    @property
    def data_bar_regions(self) -> list[shapely.Polygon]:
        """The data bar as excluded regions: one, or none."""
        return [shapely.box(0, self.field_height, self.width, self.height)] if self.data_bar else []

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.source.shape[2]

    @property
    def channels(self) -> int:
        """The number of channels."""
        return self.source.shape[3]

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width)."""
        return self.height, self.width

    @property
    def dtype(self) -> np.dtype:
        """The type of the raw values."""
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
        whole = self.cache.get("projection", lambda: self._project(slice(None), slice(None)))
        return whole[rows, cols].copy()  # A view would keep the whole alive after the cache has let it go.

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
        step = self.step_to_fit(STATISTICS_SIDE)
        window = slice(0, self.field_height, step), slice(None, None, step)
        return self.cache.get("sample", lambda: self.window(*window))

    @cached_property
    def levels(self) -> list[Levels]:
        """The statistics of each channel, without the scale bars."""
        bars = [bar.box for bar in self._sampled_bars]
        return [Levels.of(plane, bars) for plane in np.moveaxis(self.sample, 2, 0)]

    def window_without_bars(self, rows: slice, cols: slice) -> np.ndarray:
        """Raw values as from `window`, for slices without steps, with the scale bars painted over."""
        pixels = self.window(rows, cols)
        for (top, left), patch in self._bar_patches:
            down, right = top - rows.start, left - cols.start
            covering = patch[max(-down, 0) :, max(-right, 0) :]
            covered = np.s_[max(down, 0) :, max(right, 0) :]
            height, width = np.minimum(covering.shape[:2], pixels[covered].shape[:2])
            if height and width:
                pixels = pixels.copy()
                pixels[covered][:height, :width] = covering[:height, :width]
        return pixels

    @cached_property
    def _bar_patches(self) -> list[tuple[tuple[int, int], np.ndarray]]:
        step, patches = self.step_to_fit(STATISTICS_SIDE), []
        for bar in self._sampled_bars:
            rows, cols = (slice(side.start * step, side.stop * step) for side in bar.box)
            patches.append(((rows.start, cols.start), bar.painted_over(self.window(rows, cols))))
        return patches

    @cached_property
    def _sampled_bars(self) -> list[ScaleBar]:
        return scale_bars(self.sample)

    def step_to_fit(self, side: int) -> int:
        """The least power of two that thins the image to at most `side`. Large files read these fastest."""
        return 1 << ((max(self.shape) - 1) // side).bit_length()


def as_image(image: Image | np.ndarray) -> Image:
    """An (H, W) or (H, W, C) array as an `Image`. An `Image` comes back as it is."""
    if isinstance(image, Image):
        return image
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.size == 0 or pixels.dtype.kind not in "buif":
        raise InputError(f"an image must be numbers of shape (H, W) or (H, W, C), got {pixels.shape}")
    pixels = np.atleast_3d(pixels)
    return Image(pixels[None], is_rgb=pixels.shape[2] == 3 and pixels.dtype == np.uint8)
