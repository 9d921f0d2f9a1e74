"""Arrays that read from their file only what is asked for, from any thread. No file stays open."""

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewise.errors import InputError
from edgewise.formats.files import decoding, refusing_as
from edgewise.image import Array


class Mapped:
    """Uncompressed values at an offset in a file. The mapping lasts for one read, so pages do not pile up.

    `strides` are the bytes from one value to the next along each axis, if the values are not in one piece.
    """

    def __init__(
        self,
        path: Path,
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        strides: tuple[int, ...] | None = None,
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self._path, self._offset, self._strides = path.absolute(), offset, strides
        size = math.prod(shape) * dtype.itemsize
        spans = [(n - 1) * step for n, step in zip(shape, strides, strict=True)] if strides else []
        # numpy does not check that an offset lies after the start.
        first = offset + sum(span for span in spans if span < 0)
        end = offset + sum(span for span in spans if span > 0) + dtype.itemsize
        if min(shape) < 1 or first < 0 or max(first + size, end) > path.stat().st_size:
            raise InputError("the file is cut short or damaged: it lacks some of the pixels that it states")

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        with refusing_as(self._path.name), decoding("file"):
            mapped = np.memmap(self._path, np.uint8, "r")
            return np.ndarray(self.shape, self.dtype, mapped, self._offset, self._strides)[key].copy()


class Tile(NamedTuple):
    """A piece of a plane: where it lies, and what reads the given rows and columns of it."""

    rows: range
    cols: range
    read: Callable[[slice, slice], np.ndarray]


class Mosaic:
    """Planes that are put together from tiles. Later tiles cover earlier ones, and gaps are 0.

    `tiles_of` takes an index along each of the axes before `row_axis`.
    """

    def __init__(
        self,
        path: Path,
        shape: tuple[int, ...],
        dtype: np.dtype,
        row_axis: int,
        tiles_of: Callable[[tuple[int, ...]], Iterable[Tile]],
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self._name, self._row_axis, self._tiles_of = path.name, row_axis, tiles_of

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        axis = self._row_axis
        spans = [range(length)[part] for length, part in zip(self.shape, key, strict=True)]
        window = np.zeros([len(span) for span in spans], self.dtype)
        with refusing_as(self._name), decoding("file"):
            for place in np.ndindex(window.shape[:axis]):
                for tile in self._tiles_of(tuple(span[at] for span, at in zip(spans, place, strict=False))):
                    rows, cols = _overlap(spans[axis], tile.rows), _overlap(spans[axis + 1], tile.cols)
                    if rows and cols:
                        window[*place, rows[1], cols[1]] = tile.read(rows[0], cols[0])[:, :, *key[axis + 2 :]]
        return window


def _overlap(wanted: range, held: range) -> tuple[slice, slice] | None:
    """The place of the wanted positions that a tile holds: in the tile, and in the window."""
    first, last = (len(range(wanted.start, end, wanted.step)) for end in (held.start, held.stop))
    if not (inside := wanted[first:last]):
        return None
    in_tile = slice(inside[0] - held.start, inside[-1] - held.start + 1, wanted.step)
    return in_tile, slice(first, first + len(inside))


class Selected:
    """An array without some of its axes, each of which is held at one index."""

    def __init__(self, values: Array, indices: Mapping[int, int]) -> None:
        self._values, self._indices = values, indices
        self.shape = tuple(length for axis, length in enumerate(values.shape) if axis not in indices)
        self.dtype = values.dtype

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        whole = list(key)
        for axis, index in sorted(self._indices.items()):
            whole.insert(axis, slice(index, index + 1))
        return self._values[tuple(whole)].squeeze(tuple(self._indices))
