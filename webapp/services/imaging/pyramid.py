"""An image as the browser shows it: a pyramid of square tiles, and a thumbnail."""

import hashlib
import io
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

from edgewise.image import display

from ...disk_cache import code_version
from ...errors import NotFound
from ...tables import OnPlane
from ...workspace import workspace
from . import pixels

SIZE = 512
_THUMBNAIL_SIDE = 256
_COSTLY_STEP = 8  # A tile this far out spans so much of the file that it is kept on disk.
_SMOOTHED_SIDE = 10_000  # Up to here, zoomed-out tiles are averaged; beyond, reading that much is too slow.


def max_zoom(row: OnPlane) -> int:
    """Return the zoom of full-size tiles. At zoom 0 the image fits in one."""
    return ((max(row.width, row.height) - 1) // SIZE).bit_length()


def view_key(row: OnPlane) -> str:
    """Return a key that changes whenever the displayed picture does."""
    shown = f"{code_version()} {pixels.plane_key(row)} {row.default_plane} {row.display}"
    return hashlib.sha256(shown.encode()).hexdigest()[:24]


def cache_of(row: OnPlane) -> Path:
    """Return the folder of an image's cached tiles."""
    return workspace().disk_cache.folder / "tiles" / row.sha256[:24]


def window(row: OnPlane, z: int, x: int, y: int, size: int = SIZE) -> tuple[slice, slice]:
    """Return a tile's rows and columns. Their step is the image pixels per tile pixel."""
    step = 1 << max(max_zoom(row) - z, 0)
    span = size * step
    if z > max_zoom(row) or x * span >= row.width or y * span >= row.height:
        raise NotFound(f"there is no tile {z}/{x}/{y}")
    return slice(y * span, (y + 1) * span, step), slice(x * span, (x + 1) * span, step)


def tile(row: OnPlane, z: int, x: int, y: int) -> bytes:
    """Return one tile of the displayed image as a PNG. Costly ones are cached."""
    rows, cols = window(row, z, x, y)
    draw = partial(_tile, row, rows, cols)
    if rows.step < _COSTLY_STEP:
        return draw()
    return workspace().disk_cache.get(cache_of(row) / f"{view_key(row)}-{z}-{x}-{y}.png", draw)


def thumbnail(row: OnPlane) -> bytes:
    """Return a small JPEG of the displayed image."""
    return workspace().disk_cache.get(cache_of(row) / f"{view_key(row)}.jpg", partial(_thumbnail, row))


def _encode(colors: np.ndarray) -> bytes:
    """A PNG, made quickly rather than small."""
    return bytes(imagecodecs.png_encode(colors, level=1, filter=imagecodecs.PNG.FILTER.SUB))


def _tile(row: OnPlane, rows: slice, cols: slice) -> bytes:
    picture = _render(row, rows, cols)
    if picture.size != (SIZE, SIZE):
        picture = picture.convert("RGBA").crop((0, 0, SIZE, SIZE))
    return _encode(np.asarray(picture))


def _thumbnail(row: OnPlane) -> bytes:
    picture = _render(row, *window(row, 0, 0, 0))
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(data := io.BytesIO(), "JPEG", quality=85)
    return data.getvalue()


def _render(row: OnPlane, rows: slice, cols: slice) -> PIL.Image.Image:
    averaged = 2 if rows.step > 1 and max(row.width, row.height) <= _SMOOTHED_SIDE else 1
    rows, cols = (slice(side.start, side.stop, side.step // averaged) for side in (rows, cols))
    colors = display.render(pixels.open_image(row), rows, cols, pixels.display_of(row))
    return PIL.Image.fromarray(colors).reduce(averaged)
