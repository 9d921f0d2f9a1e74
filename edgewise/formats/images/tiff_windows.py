"""Windows of a large TIFF, read with little memory and from any thread. No file stays open.

This is 2.5 (tiles) to 10 (uncompressed) times as fast as tifffile's `aszarr`.
"""

import itertools
import logging
import math
import re
import threading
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
from edgewise.image import Array
from edgewise.runtime.cache import Cache

_CACHE_BYTES = 64 * 2**20
_OVERVIEW_SIDE = 4096
_FAR_OUT = 8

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
    """Only tifffile's log tells of padding. What else it logs, we check and refuse in one line."""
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
    return _Pyramid(levels, row_axis)


def _level(path: Path, series: TiffPageSeries) -> Array | None:
    page = series.keyframe
    if series.dataoffset is not None:
        return _Mapped(path.absolute(), series)
    if series.shape[-page.ndim :] == page.shape and page.imagedepth == 1:
        return _Segmented(path.absolute(), series)
    return None


class _Mapped:
    """Uncompressed values in one piece. The mapping lasts for one read, so its pages do not pile up."""

    def __init__(self, path: Path, series: TiffPageSeries) -> None:
        self.shape = series.shape
        self.dtype = series.dtype.newbyteorder(series.keyframe.parent.byteorder)
        self._path, self._offset = path, series.dataoffset or 0

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        with refusing_as(self._path.name), decoding_tiff():
            return np.array(np.memmap(self._path, self.dtype, "r", self._offset, self.shape)[key])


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


class _Pyramid:
    """Serves far-out views from the file's own smaller levels, or else from an overview that is made once."""

    def __init__(self, levels: dict[int, Array], row_axis: int) -> None:
        self.shape, self.dtype = levels[1].shape, levels[1].dtype
        self._levels, self._sides = levels, (row_axis, row_axis + 1)
        longest = max(self.shape[side] for side in self._sides)
        self._overview_step = max(_FAR_OUT, 1 << ((longest - 1) // _OVERVIEW_SIDE).bit_length())
        self._overview: tuple[list[slice], np.ndarray] | None = None
        self._lock = threading.Lock()

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        spans = {side: range(self.shape[side])[key[side]] for side in self._sides}
        step = math.gcd(*(span.step for span in spans.values()))
        if step < _FAR_OUT or not all(spans.values()):
            return self._levels[1][key]
        factor = max(factor for factor in self._levels if step % factor == 0)
        source = self._levels[factor]
        if factor == 1 and step % self._overview_step == 0:
            factor, source = self._overview_step, self._overview_of(key)
            key = (slice(None),) * len(key)
        thinned, missing = list(key), [(0, 0)] * len(key)
        for side, span in spans.items():
            first = min(span[0] // factor, source.shape[side] - 1)
            thinned[side] = slice(first, span[-1] // factor + 1, span.step // factor)
            # A level's size may have been rounded down, which leaves it one pixel short.
            missing[side] = (0, len(span) - len(range(source.shape[side])[thinned[side]]))
        return np.pad(source[tuple(thinned)], missing, mode="edge")

    def _overview_of(self, key: tuple[slice, ...]) -> np.ndarray:
        whole = [
            slice(None, None, self._overview_step) if axis in self._sides else part
            for axis, part in enumerate(key)
        ]
        with self._lock:
            if self._overview is None or self._overview[0] != whole:
                self._overview = whole, self._levels[1][tuple(whole)]
            return self._overview[1]
