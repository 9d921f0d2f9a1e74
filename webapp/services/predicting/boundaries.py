"""The detected boundaries, one pixel thin: as tiles over the image, and as a whole map."""

import io
from itertools import chain

import numpy as np
import PIL.Image
import shapely
from PIL import ImageColor

from edgewise.image import Array
from edgewise.runtime.progress import Progress, tracked
from edgewise.tiling import zeros

from ...tables import ModelVersion, OnPlane
from .. import models
from ..imaging import pyramid
from . import predictions

# Each new model replaces all the tiles in view, and the map is redrawn for each one.
_SIZE = 2 * pyramid.SIZE
_WAIT_SECONDS = 20
# A tile has a palette, which is quick to encode: each of the opacities in each of the hues.
_OPACITIES, _HUES = 8, 32
_RAINBOW = [ImageColor.getrgb(f"hsv({360 * hue / _HUES}, 82%, 100%)") for hue in range(_HUES)]
_ALPHA = np.linspace(0, 255, _OPACITIES).round().astype(np.uint8).repeat(_HUES).tobytes()
# Faint ridges are mostly texture, so opacity starts above them.
_OPACITY = np.interp(range(256), (0.25 * 255, 0.6 * 255), (0, _OPACITIES - 1)).round().astype(np.uint8)


def tile(row: OnPlane, version_id: int | None, zxy: tuple[int, int, int], color: str | None) -> bytes:
    """Return a PNG in one colour, or coloured by direction for None. What is not segmented yet is empty."""
    rows, cols = pyramid.window(row, *zxy, _SIZE)
    version = models.current(row.project_id) if version_id is None else models.get(version_id, row.project_id)
    pieces = _pieces(row, version, rows, cols) if version else []
    strongest = np.zeros((_SIZE, _SIZE), np.uint8)
    for piece in pieces:
        down, right = (
            (piece.points[:, axis].astype(np.int32) + (piece.tile[axis].start - side.start)) // side.step
            for axis, side in enumerate((rows, cols))
        )
        shades = _OPACITY.take(piece.strength) * _HUES + piece.direction // (256 // _HUES)
        shown = (shades >= _HUES) & (np.minimum(down, right) >= 0) & (np.maximum(down, right) < _SIZE)
        np.maximum.at(strongest.ravel(), (down * _SIZE + right)[shown], shades[shown])
    picture = PIL.Image.fromarray(strongest)
    hues = _RAINBOW if color is None else [ImageColor.getrgb(f"#{color}")] * _HUES
    picture.putpalette(list(chain(*hues)) * _OPACITIES)
    picture.save(data := io.BytesIO(), "PNG", transparency=_ALPHA, compress_level=1)
    return data.getvalue()


def whole(row: OnPlane, version: ModelVersion, progress: Progress) -> Array:
    """Return the (H, W) strength of an image's boundaries, from 0 to 255."""
    strength = zeros((row.height, row.width), np.uint8)
    plan = predictions.plan(row, version)
    for each in tracked(plan, progress):
        piece = predictions.piece(row, version, each)
        part = strength[each]
        part[tuple(piece.points.T)] = piece.strength
        strength[each] = part
    return strength


def _pieces(row: OnPlane, version: ModelVersion, rows: slice, cols: slice) -> list[predictions.Piece]:
    """A small image is waited for. On a large one, asking for the proposals in view fills these in."""
    if len(plan := predictions.plan(row, version)) == 1 and not predictions.ready_pieces(row, version, plan):
        return predictions.wait_for_tiles(row, version, plan, _WAIT_SECONDS)
    touched = predictions.plan(row, version, shapely.box(cols.start, rows.start, cols.stop, rows.stop))
    return predictions.ready_pieces(row, version, touched)
