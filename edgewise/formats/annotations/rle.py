"""COCO's run lengths: down the columns, background first. pycocotools would need a compiler to install."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.annotations.vertices import Crop
from edgewise.geometry import row_runs

# As text, a count is groups of 5 bits from the lowest, and from the fourth on it is a difference to the
# count two before.
_OFFSET, _MORE, _SIGN, _BITS = 48, 0x20, 0x10, 5
_LONGEST_SHIFT = 50


def decode(counts: list[int] | str, shape: tuple[int, int]) -> Crop:
    """The mask of the runs, cropped to the object."""
    counts = _from_text(counts) if isinstance(counts, str) else counts
    height, width = shape
    if sum(counts) != height * width or min(counts) < 0:
        raise InputError(f"the run lengths do not add up to the image size, {width} x {height}")
    ends = np.cumsum(counts)
    starts, stops = ends[:-1:2], ends[1::2]
    starts, stops = starts[starts < stops], stops[starts < stops]
    if not len(starts):
        return np.zeros((0, 0), bool), 0, 0
    (first_col, first_row), (last_col, last_row) = np.divmod(starts, height), np.divmod(stops - 1, height)
    top, bottom = (0, height) if (first_col != last_col).any() else (first_row.min(), last_row.max() + 1)
    left, rows, cols = first_col[0], bottom - top, last_col[-1] + 1 - first_col[0]
    limits.check(rows * cols, limits.MAX_DECODED_PIXELS, "pixels in one object's box")
    begins = (first_col - left) * rows + first_row - top
    lengths = np.diff(
        np.column_stack([begins, begins + stops - starts]).ravel(), prepend=0, append=rows * cols
    )
    mask = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(cols, rows).T
    return mask, int(top), int(left)


def encode(areas: Sequence[BaseGeometry], shape: tuple[int, int]) -> list[str]:
    """The runs of each area's pixels, as text."""
    transposed = shapely.transform(np.fromiter(areas, dtype=object), lambda xy: xy[:, ::-1])
    index, col, start, stop = row_runs(transposed, shape[::-1])
    changes = col[:, None] * shape[0] + np.column_stack([start, stop])
    each = np.split(changes, np.searchsorted(index, np.arange(len(areas))))[1:]
    return [_to_text(np.diff(its.ravel(), prepend=0, append=shape[0] * shape[1]).tolist()) for its in each]


def _from_text(text: str) -> list[int]:
    counts: list[int] = []
    value = shift = 0
    for character in text:
        group = ord(character) - _OFFSET
        if not 0 <= group < 2 * _MORE or shift > _LONGEST_SHIFT:
            raise InputError("the run lengths are damaged")
        value |= (group % _MORE) << shift
        shift += _BITS
        if not group & _MORE:
            value -= (1 << shift) if group & _SIGN else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _to_text(counts: list[int]) -> str:
    groups = bytearray()
    for index, count in enumerate(counts):
        value = count - (counts[index - 2] if index > 2 else 0)
        while not -_SIGN <= value < _SIGN:
            groups.append(_OFFSET + _MORE + value % _MORE)
            value >>= _BITS
        groups.append(_OFFSET + value % _MORE)
    return groups.decode()
