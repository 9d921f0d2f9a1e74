"""Pictures of results: coloured outlines over the image with a scale bar."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import shapely
from PIL import ImageColor, ImageDraw
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.formats.files import StrPath, replacing
from edgewise.geometry import rasterize
from edgewise.image import Array, Image, display
from edgewise.measuring.counted import counted_objects, excluded_regions

_OKABE_ITO = "#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7"
PALETTE = np.array([ImageColor.getrgb(color) for color in _OKABE_ITO], np.uint8)
_UNCLASSED = "#ffffff"
_FILL = 0.2
_VEIL = 60
_LONGEST_SIDE = 4096
_PIXELS_PER_LINE_WIDTH = 1200


def draw_overlay(
    image: Image,
    objects: Array | Sequence[Annotation],
    *,
    channels: Sequence[display.Channel] | None = None,
    longest_side: int = _LONGEST_SIDE,
    excluded: Sequence[BaseGeometry] = (),
    colours: Mapping[int, str | None] | None = None,
) -> PIL.Image.Image:
    """The image with its objects, given as labels or annotations. A large one is halved until it fits.

    Excluded regions, among the annotations or in `excluded`, are dimmed and show no objects. Objects have
    the colours of their classes, if any has one. For labels, those are given as `colours`.
    """
    step = image.step_to_fit(longest_side)
    every = slice(None, None, step)
    picture = display.render(image, every, every, channels)
    painted = partial(thinned_labels, shape=picture.shape[:2], step=step)
    if isinstance(objects, Sequence):
        counted = list(counted_objects(objects, image).values())
        outer = sum(not each.inside for each in counted)
        labels = painted([each.geometry for each in counted[:outer]])
        if outer < len(counted):
            inner = painted([each.geometry for each in counted[outer:]])
            levels = [labels, np.where(inner > 0, inner + outer, 0)]
        else:
            levels = [labels]
        colours = {label: each.colour for label, each in enumerate(counted, 1) if each.colour}
        excluded = [*excluded, *excluded_regions(objects, image.plane)]
    else:
        levels = [objects[every, every]]
    outside = painted([*excluded, *image.data_bar_regions]) > 0
    picture[outside] = picture[outside] // 3 + _VEIL
    for labels in levels:
        _tint(picture, np.where(outside, 0, labels), colours)
    overlay = PIL.Image.fromarray(picture)
    size = image.pixel_size
    _draw_scale_bar(overlay, step * (size.x if size else 1), size.unit if size else "px")
    return overlay


def thinned_labels(areas: Sequence[BaseGeometry], shape: tuple[int, int], step: int) -> np.ndarray:
    """Every `step`th row and column of the areas' labels, in an array of that `shape`."""
    thinned = shapely.transform(np.fromiter(areas, dtype=object), lambda xy: (xy - 0.5) / step + 0.5)
    return rasterize(thinned, shape)


def write_overlay(
    path: StrPath,
    image: Image,
    objects: Array | Sequence[Annotation],
    *,
    channels: Sequence[display.Channel] | None = None,
) -> None:
    """Write `draw_overlay` as a PNG, or as a JPEG if the path ends so."""
    overlay = draw_overlay(image, objects, channels=channels)
    format = "JPEG" if Path(path).suffix.lower() in (".jpg", ".jpeg") else "PNG"
    with replacing(path) as unfinished:
        overlay.save(unfinished, format, quality=92, compress_level=1)


def _tint(picture: np.ndarray, labels: np.ndarray, colours: Mapping[int, str | None] | None) -> None:
    inside = labels != 0
    if colours:
        present, index = np.unique(labels[inside], return_inverse=True)
        chosen = [ImageColor.getrgb(colours.get(label) or _UNCLASSED) for label in present.tolist()]
        colors = np.array(chosen, np.uint8).reshape(-1, 3)[index]
    else:
        colors = PALETTE[labels[inside] % len(PALETTE)]
    border = _borders(labels, 1 + max(labels.shape) // _PIXELS_PER_LINE_WIDTH)[inside]
    opacity = np.where(border, np.float32(1), np.float32(_FILL))[:, None]
    picture[inside] = picture[inside] * (1 - opacity) + colors * opacity


def _borders(labels: np.ndarray, width: int) -> np.ndarray:
    """The pixels within `width` of another label."""
    border = np.zeros(labels.shape, bool)
    for values, marks in ((labels, border), (labels.T, border.T)):
        for reach in range(1, width + 1):
            differs = values[reach:] != values[:-reach]
            marks[reach:] |= differs
            marks[:-reach] |= differs
    return border


def _draw_scale_bar(picture: PIL.Image.Image, per_pixel: float, unit: str) -> None:
    """A bar of a round length, at most a quarter of the width, on a dark plate in the lower right corner."""
    longest = picture.width / 4 * per_pixel
    decade = 10.0 ** math.floor(math.log10(longest))
    length = decade * max(digit for digit in (1, 2, 5) if digit == 1 or digit * decade <= longest)
    text, bar = f"{length:g} {unit}", max(round(length / per_pixel), 1)
    size = max(max(picture.size) // 45, 10)
    gap = size // 3
    draw = ImageDraw.Draw(picture, "RGBA")
    half = round(max(bar, draw.textlength(text, font_size=size)) / 2) + gap
    middle, bottom = picture.width - 2 * gap - half, picture.height - 2 * gap
    draw.rectangle((middle - half, bottom - size - 4 * gap, middle + half, bottom), fill=(0, 0, 0, 170))
    left = middle - bar // 2
    draw.rectangle((left, bottom - 2 * gap, left + bar - 1, bottom - gap), fill="white")
    _draw_text(draw, text, middle, bottom - 3 * gap, size)


def _draw_text(draw: ImageDraw.ImageDraw, text: str, middle: int, baseline: int, size: int) -> None:
    """Draw centred white text. Pillow's own font has no µ, so that is drawn as a u with a tail."""
    before, micro, after = text.replace("μ", "µ").replace("Å", "A").partition("µ")
    text = before + ("u" if micro else "") + after
    left = round(middle - draw.textlength(text, font_size=size) / 2)
    draw.text((left, baseline), text, "white", font_size=size, anchor="ls")
    if micro:
        stem = left + draw.textlength(before, font_size=size)
        draw.text((stem, baseline + size // 5), "I", "white", font_size=size, anchor="ls")
