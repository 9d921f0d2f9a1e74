"""What the readers of microscopes' own formats share: scenes, axes and calibration."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import decoding
from edgewise.formats.images.lazy_arrays import Selected
from edgewise.formats.images.pixel_layout import ImageFormat, Scene, Stored, check_pixels
from edgewise.image import Array, PixelSize
from edgewise.units import conversion, named_unit, tidied

POSITION = "P"
"""The letter of an axis along which each index is a scene."""

Measure = tuple[float, str]
"""An amount with its unit, as a file writes it."""

_SECONDS = {
    **dict.fromkeys(("ns", "nanosecond"), 1e-9),
    **dict.fromkeys(("µs", "us", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
}


def microscope_format(
    name: str,
    suffixes: tuple[str, ...],
    recognises: Callable[[bytes], bool],
    read: Callable[[Path], Iterator[Stored]],
) -> ImageFormat:
    """The format whose scenes `read` yields, each without its pixels until those are asked for."""

    def scenes(path: Path) -> list[Scene]:
        with decoding(f"{name} file"):
            found = list(islice(read(path.absolute()), limits.MAX_SCENES + 1))
        limits.check(len(found), limits.MAX_SCENES, "scenes")
        if not found:
            raise InputError(f"the {name} file holds no image")
        return [partial(_checked, replace(stored, scenes=len(found))) for stored in found]

    return ImageFormat(name, suffixes, recognises, lambda path, _: scenes(path)[0](), scenes)


def _checked(stored: Stored) -> Stored:
    check_pixels(stored.size("X"), stored.size("Y"), limits.MAX_PIXELS)
    if stored.values.dtype.kind not in "buif" or not all(stored.values.shape):
        raise InputError(f"{stored.values.shape} values of type {stored.values.dtype} are not an image")
    return stored


def by_position(values: Array, axes: str) -> Iterator[tuple[Array, str]]:
    """The values and axes of each stage position, without the axes that have one index only."""
    positions = [axis for axis, letter in enumerate(axes) if letter == POSITION]
    limits.check(math.prod(values.shape[axis] for axis in positions), limits.MAX_SCENES, "scenes")
    single = {axis: 0 for axis, letter in enumerate(axes) if values.shape[axis] == 1 and letter not in "YX"}
    for place in np.ndindex(*(values.shape[axis] for axis in positions)):
        held = single | dict(zip(positions, place, strict=True))
        yield Selected(values, held), "".join(letter for axis, letter in enumerate(axes) if axis not in held)


def sample_names(channels: Sequence[str], samples: int) -> tuple[str, ...]:
    """A name for each sample of each channel: three for a colour camera's."""
    if samples == 1:
        return tuple(channels)
    colours = ("red", "green", "blue")
    return tuple(f"{name} {each}" for name in channels for each in colours) if len(channels) > 1 else ()


def pixel_size(x: Measure | None, y: Measure | None, unit: str | None = None) -> PixelSize | None:
    """A pixel's sides in `unit`, or else in that of x. None unless both are lengths."""
    if not x:
        return None
    unit = unit or named_unit(x[1])
    across, down = _length(x, unit), _length(y or x, unit)
    return PixelSize(across, down, unit) if across and down and conversion(unit, "m") else None


def micrometres(length: Measure | None) -> float | None:
    """A length in µm; None if it is none, or 0."""
    return _length(length, "µm") if length else None


def seconds(time: Measure | None) -> float | None:
    """A time in seconds; None if it is none, or 0."""
    if not time:
        return None
    unit = time[1].strip().lower()
    return _usable(time[0] * _SECONDS.get(unit, _SECONDS.get(unit.removesuffix("s"), 0)))


def _length(length: Measure, unit: str) -> float | None:
    return _usable(length[0] * (conversion(named_unit(length[1]), unit) or 0))


def _usable(amount: float) -> float | None:
    """An amount without its sign; None if it is beyond the limits."""
    return tidied(abs(amount)) if limits.MIN_STEP <= abs(amount) <= limits.MAX_STEP else None
