"""Opening the files of stored images."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from edgewise.display import Channel
from edgewise.errors import InputError
from edgewise.formats.images import read_image
from edgewise.image import Image, PixelSize
from webapp.state import Recent, per_app
from webapp.tables import ImageRow
from webapp.workspace import workspace

KEY_PREFIX = 16
"""So many characters of a `key` are those of the file's name."""

# An open image is small: `edgewise` keeps the pixels of only the latest ones in memory.
_opened = per_app(lambda: Recent[Image](10_000))


def path_of(row: ImageRow) -> Path:
    return workspace().images / row.sha256


def key(row: ImageRow) -> str:
    """The same for two rows exactly when their pixels are."""
    return f"{row.sha256[:KEY_PREFIX]}-{row.axes}-{row.plane}"


def open_image(row: ImageRow) -> Image:
    """The image on its chosen plane, with the user's axes and pixel size."""
    if not path_of(row).is_file():
        raise InputError(f"the file of {row.name} is missing from the workspace: add it again to get it back")
    return _opened().get((key(row), row.name, str(row.pixel_size)), lambda: _read(row))


def _read(row: ImageRow) -> Image:
    """All planes and names of a file share one source of pixels."""
    read = partial(read_image, path_of(row), axes=row.axes, name=row.name)
    shared = _opened().get((row.sha256, row.axes), read)
    return replace(shared, name=row.name, pixel_size=size_of(row)).at_plane(row.plane)


def size_of(row: ImageRow) -> PixelSize | None:
    return PixelSize(**row.pixel_size) if row.pixel_size else None


def display_of(row: ImageRow) -> list[Channel]:
    return [Channel(**channel) for channel in row.display]


def values_at(row: ImageRow, x: float, y: float) -> list[float]:
    if not (0 <= x < row.width and 0 <= y < row.height):
        raise InputError(f"({x:g}, {y:g}) is outside the image")
    top, left = int(y), int(x)
    return open_image(row).window(slice(top, top + 1), slice(left, left + 1))[0, 0].tolist()
