"""Pixels as a file stores them, and their arrangement into upright planes of channels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.image import Array, PixelSize


class Turn(NamedTuple):
    """The way from stored pixels to upright ones, in this order."""

    transposed: bool
    flip_rows: bool
    flip_cols: bool


TURNS = {
    1: Turn(False, False, False),
    2: Turn(False, False, True),
    3: Turn(False, True, True),
    4: Turn(False, True, False),
    5: Turn(True, False, False),
    6: Turn(True, False, True),
    7: Turn(True, True, True),
    8: Turn(True, True, False),
}
"""By EXIF orientation."""


@dataclass(frozen=True)
class Stored:
    """A file's values with one letter for each axis, and what the file says about them.

    `alpha` lists the samples (axis S) that are transparency and not data. `data_bar` counts the last rows,
    which hold the microscope's caption. `scenes` counts the images in the file, of which this is one.
    """

    values: Array
    axes: str
    axes_guessed: bool = False
    alpha: tuple[int, ...] = ()
    is_rgb: bool = False
    inverted: bool = False
    lossy: bool = False
    orientation: int = 1
    pixel_size: PixelSize | None = None
    channel_names: tuple[str, ...] = ()
    data_bar: int = 0
    z_spacing: float | None = None
    time_step: float | None = None
    scene_name: str = ""
    scenes: int = 1

    def size(self, letters: str) -> int:
        """The number of positions along all the axes with these letters."""
        return math.prod(n for axis, n in zip(self.axes, self.values.shape, strict=True) if axis in letters)


Scene = Callable[[], Stored]
"""What opens one of the images in a file."""


@dataclass(frozen=True)
class ImageFormat:
    """How to know and read one kind of image file.

    Attributes
    ----------
    suffixes
        The endings, in lower case, by which its files are picked out of a folder.
    recognises
        Whether a file that starts with these bytes is in this format.
    read
        A file's values, given its path and whether to keep a palette's indices, as a mask needs.
    scenes
        All the images in a file, if the format can hold several. `read` gives only the main one.
    """

    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[bytes], bool]
    read: Callable[[Path, bool], Stored]
    scenes: Callable[[Path], list[Scene]] | None = None


def check_pixels(width: int, height: int, limit: int) -> None:
    """Refuse an image of more than `limit` pixels."""
    if width * height > limit:
        raise InputError(
            f"the image is too large: {width} x {height} pixels, and the limit is {limit:,} in all"
        )


class Upright:
    """Stored values as an image's `Source`: upright, without alpha, in native byte order."""

    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self._turn = TURNS[stored.orientation]
        self._sides = "XY" if self._turn.transposed else "YX"
        rank = ("T", "Z", *self._sides, "C", "S")
        self._order = sorted(range(len(stored.axes)), key=lambda axis: rank.index(stored.axes[axis]))
        samples = stored.size("S")
        alpha = stored.alpha if "S" in stored.axes else ()
        limits.check(stored.size("CS"), limits.MAX_CHANNELS, "channels")
        limits.check(stored.size("TZ"), limits.MAX_PLANES, "planes")
        self._channels = [index for index in range(stored.size("CS")) if index % samples not in alpha]
        self.shape = (stored.size("TZ"), *map(stored.size, self._sides), len(self._channels))
        dtype = stored.values.dtype.newbyteorder("=")
        self.dtype = np.dtype({"bool": "uint8", "float16": "float32"}.get(dtype.name, dtype.name))

    def __getitem__(self, key: tuple[int, slice, slice]) -> np.ndarray:
        stored, (plane, *window) = self.stored, key
        index = [slice(None)] * len(stored.axes)
        for axis in reversed(self._order):
            if stored.axes[axis] in "TZ":
                plane, position = divmod(plane, stored.values.shape[axis])
                index[axis] = slice(position, position + 1)
        lengths, directions = [], []
        flips = self._turn.flip_rows, self._turn.flip_cols
        for letter, wanted, flipped in zip(self._sides, window, flips, strict=True):
            # Stored values can only be read forwards, so a flipped side is reversed afterwards.
            span = range(stored.size(letter))[:: -1 if flipped else 1][wanted]
            direction = 1 if span.step > 0 else -1
            span = span[::direction] or range(0)
            index[stored.axes.index(letter)] = slice(span.start, span.stop, span.step)
            lengths.append(len(span))
            directions.append(slice(None, None, direction))
        pixels = stored.values[tuple(index)].transpose(self._order).reshape(*lengths, stored.size("CS"))
        if len(self._channels) < pixels.shape[2]:
            pixels = pixels[..., self._channels]
        return np.array(pixels[tuple(directions)], dtype=self.dtype, order="C")
