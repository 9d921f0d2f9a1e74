"""Images in. The decoder is chosen by a file's content, never by its name."""

from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import StrPath, read_head, refusing_as
from edgewise.formats.images import pillow_formats, tiff
from edgewise.formats.images.pixel_layout import TURNS, Stored, Upright
from edgewise.image import MAX_PROJECTION, Image, PixelSize
from edgewise.runtime.cache import Cache, weightless

IMAGE_FORMATS = (
    pillow_formats.PNG,
    pillow_formats.JPEG,
    tiff.TIFF,
    pillow_formats.BMP,
    pillow_formats.WEBP,
    pillow_formats.GIF,
    pillow_formats.HEIC,
)
"""Every format that images are read from."""

IMAGE_SUFFIXES = frozenset(suffix for format in IMAGE_FORMATS for suffix in format.suffixes)

_STRIP_ROWS = 512
_WINDOWED_BYTES = 32 * 2**20  # About what a file that is read by window keeps of its overview.


def read_image(
    path: StrPath, *, plane: int | Literal["max"] = 0, axes: str | None = None, name: str | None = None
) -> Image:
    """The image in a file, upright and with its raw values. Pixels are read when they are asked for.

    Parameters
    ----------
    path : str or Path
    plane : int or "max"
        The plane of a stack, counted from 0; -1 or "max" is the maximum projection.
    axes : str, optional
        One letter for each of the file's dimensions, such as "CYX", to overrule the file or the guess.
    name : str, optional
        What to call the image, if not by the file's name.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("cells.tif", np.zeros((2, 48, 64), np.uint16), metadata={"axes": "CYX"})
    >>> edgewise.read_image("cells.tif").pixels.shape
    (48, 64, 2)
    """
    if plane != "max" and not isinstance(plane, int | np.integer):
        raise InputError(f'plane must be a whole number or "max", got {plane!r}')
    path = Path(path)
    name = name or path.name
    with refusing_as(name):
        as_stored = read_stored(path)
        stored = _with_axes(as_stored, axes.upper()) if axes else as_stored
        source = _FileSource(stored, path.absolute())
    size, names = stored.pixel_size, stored.channel_names
    if size and TURNS[stored.orientation].transposed:
        size = PixelSize(size.y, size.x, size.unit)
    return Image(
        source,
        name,
        pixel_size=size,
        is_rgb=stored.is_rgb and stored.size("S") >= 3,
        inverted=stored.inverted,
        channel_names=names if len(names) == source.shape[3] and any(names) else (),
        axes=stored.axes,
        axes_guessed=stored.axes_guessed,
        axes_choices=_axes_choices(as_stored),
        time_points=stored.size("T"),
        orientation=stored.orientation if tiff.TIFF.recognises(read_head(path)) else 1,
        data_bar=stored.data_bar if stored.orientation == 1 and source.shape[1] == as_stored.size("Y") else 0,
    ).at_plane(MAX_PROJECTION if plane == "max" else int(plane))


def is_image(head: bytes) -> bool:
    """Whether a file that starts with these bytes is in one of the image formats."""
    return any(format.recognises(head) for format in IMAGE_FORMATS)


def read_stored(path: Path, *, indices: bool = False) -> Stored:
    """An image file's values as it stores them. With `indices`, a palette is not looked up."""
    head = read_head(path)
    for format in IMAGE_FORMATS:
        if format.recognises(head):
            return format.read(path, indices)
    *others, last = (format.name for format in IMAGE_FORMATS)
    raise InputError(f"not an image in a format that Edgewise reads: {', '.join(others)} or {last}")


def describe(image: Image) -> dict[str, Any]:
    """An image's facts, ready for JSON. `min` and `max` are over the finite values of all planes."""
    extremes = []
    for plane, top in product(range(image.planes), range(0, image.height, _STRIP_ROWS)):
        values = image.source[plane, top : top + _STRIP_ROWS, :]
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
        if values.size:
            extremes += [values.min().item(), values.max().item()]
    return {
        "name": image.name,
        "height": image.height,
        "width": image.width,
        "channels": image.channels,
        "planes": image.planes,
        "dtype": image.dtype.name,
        "min": min(extremes, default=None),
        "max": max(extremes, default=None),
        "pixel_size": asdict(image.pixel_size) if image.pixel_size else None,
        "data_bar": image.data_bar,
        "rgb": image.is_rgb,
        "inverted": image.inverted,
        "channel_names": list(image.channel_names),
        "axes": image.axes,
        "axes_guessed": image.axes_guessed,
        "axes_choices": list(image.axes_choices),
    }


class _FileSource:
    """Decodes its file again if other images have needed the memory. It pickles as its path."""

    def __init__(self, stored: Stored, path: Path) -> None:
        upright = Upright(stored)
        self.shape, self.dtype = upright.shape, upright.dtype
        self._path, self._axes, self._modified = path, stored.axes, path.stat().st_mtime_ns
        self._decoded = Cache(_bytes_held)
        self._decoded.put(None, upright)

    def __getitem__(self, key: tuple[int, slice, slice]) -> np.ndarray:
        return self._decoded.get(None, self._read_again)[key]

    def __reduce__(self) -> tuple[object, ...]:
        return _reopen, (self._path, self._axes, self._modified)

    def _read_again(self) -> Upright:
        with refusing_as(self._path.name):
            upright = Upright(_with_axes(read_stored(self._path), self._axes))
            if (upright.shape, upright.dtype) != (self.shape, self.dtype):
                raise InputError("the file has changed since it was opened")
        return upright


def _bytes_held(upright: Upright) -> int:
    values = upright.stored.values
    return values.nbytes if isinstance(values, np.ndarray) else _WINDOWED_BYTES


_reopened = Cache[object](weightless, most=1)


def _reopen(path: Path, axes: str, modified: int) -> object:
    """A worker that is sent tile after tile of one image opens it once, unless it is `modified`."""
    return _reopened.get((path, axes, modified), lambda: read_image(path, axes=axes).source)


def _with_axes(stored: Stored, axes: str) -> Stored:
    shape = stored.values.shape
    if len(axes) != len(shape) or set(axes) - set("TZCYXS") or [axes.count(side) for side in "YX"] != [1, 1]:
        raise InputError(
            f"the axes {axes} do not fit its {' x '.join(map(str, shape))} values, read as {stored.axes}: "
            "give each a letter: one Y, one X, C for channels, Z or T for planes"
        )
    changed = replace(stored, axes=axes, axes_guessed=False)
    return changed if changed.size("S") == stored.size("S") else replace(changed, alpha=(), is_rgb=False)


def _axes_choices(stored: Stored) -> tuple[str, ...]:
    """The file's reading, then each with one axis taken the other way, or with two of them swapped."""
    axes, choices = stored.axes, [stored.axes]
    for index, axis in enumerate(axes):
        others = {"Z": "C", "T": "C", "C": "Z", "S": "CZ"}.get(axis, "")
        choices += [axes[:index] + other + axes[index + 1 :] for other in others]
    choices.append(axes.translate(str.maketrans("ZC", "CZ")))
    fitting = (each for each in choices if replace(stored, axes=each).size("CS") <= limits.MAX_CHANNELS)
    return tuple(dict.fromkeys(fitting))
