"""Cellpose's `_cp_outlines.txt`: on each line, the x and y indices of one object's border pixels."""

import numpy as np

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.source_file import Source
from edgewise.geometry import checked_xy, rasterize
from edgewise.image import Image


def recognises(source: Source) -> bool:
    """Whether the file starts with a digit, as Cellpose's outlines do."""
    return source.text_head[:1] in b"0123456789"


def read(source: Source, image: Image) -> vertices.Shapes:
    """The objects of a file with one line of border pixels for each."""
    content = source.path.read_text("utf-8-sig", errors="replace")
    limits.check(content.count("\n"), limits.MAX_OBJECTS, "shapes")
    limits.check(content.count(",") // 2, limits.MAX_VERTICES, "vertices")
    lines = enumerate(content.splitlines(), 1)
    crops = (crop_of(_border(text, number, image)) for number, text in lines if text.strip())
    return (Annotation(outline) for outline in vertices.outlines_of(crops))


def _border(text: str, number: int, image: Image) -> np.ndarray:
    try:
        xy = np.array(text.strip(", \t").split(","), dtype=float).reshape(-1, 2)
    except ValueError as error:
        raise InputError(f"line {number} is not a Cellpose outline: x,y,x,y and so on") from error
    border = checked_xy(xy).round().astype(int)
    if border.min() < 0 or (border >= (image.width, image.height)).any():
        raise InputError(f"line {number} lies outside {image.name}, which is {image.width} x {image.height}")
    return border


def crop_of(border: np.ndarray) -> vertices.Crop:
    """The object of (N, 2) border pixels as x, y. They belong to it, like those that they enclose."""
    (left, top), (right, bottom) = border.min(axis=0).tolist(), (border.max(axis=0) + 1).tolist()
    limits.check((right - left) * (bottom - top), limits.MAX_DECODED_PIXELS, "pixels in one object's box")
    mask = rasterize([vertices.area([[border + 0.5]])], (bottom - top, right - left), origin=(top, left)) > 0
    mask[border[:, 1] - top, border[:, 0] - left] = True
    return mask, top, left


FORMAT = Format(
    "cellpose", "Cellpose outlines", recognises, read, endings=("_cp_outlines.txt",), fallbacks=("_seg.npy",)
)
