"""Cellpose's `_cp_outlines.txt`: on each line, the x and y indices of one object's border pixels."""

import numpy as np

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import shapes
from edgewise.formats.format import Format
from edgewise.formats.source import Source
from edgewise.geometry import checked_xy, rasterize
from edgewise.image import Image


def recognises(source: Source) -> bool:
    return source.text_head[:1] in b"0123456789"


def read(source: Source, image: Image) -> shapes.Shapes:
    content = source.path.read_text("utf-8-sig", errors="replace")
    limits.check(content.count("\n"), limits.MAX_OBJECTS, "shapes")
    limits.check(content.count(",") // 2, limits.MAX_VERTICES, "vertices")
    lines = enumerate(content.splitlines(), 1)
    crops = (_crop(text, number, image) for number, text in lines if text.strip())
    return (Annotation(outline) for outline in shapes.outlines_of(crops))


def _crop(text: str, number: int, image: Image) -> shapes.Crop:
    """The border pixels belong to the object, like those that they enclose."""
    try:
        xy = np.array(text.strip(", \t").split(","), dtype=float).reshape(-1, 2)
    except ValueError as error:
        raise InputError(f"line {number} is not a Cellpose outline: x,y,x,y and so on") from error
    border = checked_xy(xy).round().astype(int)
    (left, top), (right, bottom) = border.min(axis=0).tolist(), (border.max(axis=0) + 1).tolist()
    if min(left, top) < 0 or right > image.width or bottom > image.height:
        raise InputError(f"line {number} lies outside {image.name}, which is {image.width} x {image.height}")
    limits.check((right - left) * (bottom - top), limits.MAX_DECODED_PIXELS, "pixels in one object's box")
    mask = rasterize([shapes.area([[border + 0.5]])], (bottom - top, right - left), origin=(top, left)) > 0
    mask[border[:, 1] - top, border[:, 0] - left] = True
    return mask, top, left


FORMAT = Format(
    "cellpose",
    "Cellpose outlines",
    recognises,
    read,
    endings=("_cp_outlines.txt",),
    fallbacks=("_seg.npy",),
)
