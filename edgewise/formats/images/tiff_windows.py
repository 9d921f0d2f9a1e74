"""Windows of a large TIFF, read with little memory and from any thread. No file stays open.

This is 2.5 (tiles) to 10 (uncompressed) times as fast as tifffile's `aszarr`.
"""

import itertools
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path

import numpy as np
from tifffile import TiffPageSeries

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import decoding, refusing_as
from edgewise.formats.images.lazy_arrays import Mapped
from edgewise.formats.images.pyramids import Pyramid
from edgewise.image import Array
from edgewise.runtime.cache import Cache

_CACHE_BYTES = 64 * 2**20

_is_decoding = ContextVar("is_decoding", default=False)


@contextmanager
def decoding_tiff() -> Iterator[None]:
    """Refuse what tifffile fails to decode, and a short strip or tile, which it would fill with zeros."""
    token = _is_decoding.set(True)
    try:
        with decoding("TIFF file"):
            yield
    finally:
        _is_decoding.reset(token)


def _refuse_padding(record: logging.LogRecord) -> bool:
    """Turn tifffile's log of a padded strip into a refusal. Its other messages we check and word anew."""
    if _is_decoding.get() and re.search(r"truncated (strip|tile)", record.getMessage()):
        raise InputError("the TIFF file is cut short or damaged: a strip or tile lacks pixels")
    return not _is_decoding.get()


logging.getLogger("tifffile").addFilter(_refuse_padding)


def windowed(path: Path, series: TiffPageSeries) -> Array | None:
    """A series that reads only what is asked for, or None if its layout does not allow that."""
    full = _level(path, series)
    if full is None or "YX" not in series.axes:
        return full
    row_axis = series.axes.index("Y")
    levels = {1: full}
    for level in series.levels[1:]:
        ratio = series.keyframe.imagewidth / level.keyframe.imagewidth
        if (
            level.axes == series.axes
            and math.isclose(ratio, round(ratio), rel_tol=0.01)
            and (lazy := _level(path, level))
        ):
            levels.setdefault(round(ratio), lazy)
    return Pyramid(levels, row_axis)


def _level(path: Path, series: TiffPageSeries) -> Array | None:
    page = series.keyframe
    if series.dataoffset is not None:
        return Mapped(path, series.dataoffset, series.shape, series.dtype.newbyteorder(page.parent.byteorder))
    if series.shape[-page.ndim :] == page.shape and page.imagedepth == 1:
        return _Segmented(path.absolute(), series)
    return None


class _Segmented:
    """Tiles or strips, each decoded when a window needs it. The latest ones are kept."""

    def __init__(self, path: Path, series: TiffPageSeries) -> None:
        page = series.keyframe
        self.shape, self.dtype = series.shape, series.dtype
        self._path, self._page, self._decode = path, page, page.decode
        self._extents = [(each.dataoffsets, each.databytecounts) for each in series if each]
        self._sides = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        )
        # The axes before Y count layers: whole pages, or samples that are stored apart.
        separate, _, _, _, together = page.shaped
        self._layers_in_page = separate
        self._row_axis = len(self.shape) - (3 if together > 1 else 2)
        segment_bytes = math.prod(self._sides) * together * self.dtype.itemsize
        limits.check(segment_bytes, limits.MAX_UNPACKED_BYTES, "bytes in one strip or tile")
        self._segments = Cache[np.ndarray | None](most=max(_CACHE_BYTES // segment_bytes, separate))

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        axis = self._row_axis
        layers = np.arange(math.prod(self.shape[:axis])).reshape(self.shape[:axis])[key[:axis]]
        rows, cols = (range(self.shape[side])[key[side]] for side in (axis, axis + 1))
        window = np.zeros((layers.size, len(rows), len(cols), self._page.shaped[-1]), self.dtype)
        down, across = (math.ceil(self.shape[axis + side] / self._sides[side]) for side in (0, 1))
        pieces = itertools.product(
            enumerate(layers.flat), _split(rows, self._sides[0]), _split(cols, self._sides[1])
        )
        with refusing_as(self._path.name), decoding_tiff():
            for (index, layer), (row, from_rows, to_rows), (col, from_cols, to_cols) in pieces:
                page, sample = divmod(int(layer), self._layers_in_page)
                place = page, (sample * down + row) * across + col
                segment = self._segments.get(place, partial(self._read_segment, *place))
                if segment is not None:
                    window[index, to_rows, to_cols] = segment[0, from_rows, from_cols]
        window = window.reshape(*layers.shape, len(rows), len(cols), *self.shape[axis + 2 :])
        return window[..., key[-1]] if len(key) > axis + 2 else window

    def _read_segment(self, page_number: int, index: int) -> np.ndarray | None:
        offsets, counts = self._extents[page_number]
        with self._path.open("rb") as file:
            file.seek(offsets[index])
            data = file.read(counts[index]) or None
        page = self._page
        segment, _, _ = self._decode(data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
        return segment


def _split(wanted: range, side: int) -> list[tuple[int, slice, slice]]:
    """Each segment that holds wanted positions: its number, their place in it, and in the window."""
    pieces, done = [], 0
    while done < len(wanted):
        number, start = divmod(wanted[done], side)
        count = min(len(range(start, side, wanted.step)), len(wanted) - done)
        inside = slice(start, start + (count - 1) * wanted.step + 1, wanted.step)
        pieces.append((number, inside, slice(done, done + count)))
        done += count
    return pieces
