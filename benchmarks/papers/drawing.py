"""Enlarged panels with curves on them, laid out in a captioned grid."""

from collections.abc import Iterable, Sequence

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from edgewise import geometry

_ORANGE = "#e69f00"
_GAP, _LINE_HEIGHT, _LABEL_WIDTH = 4, 22, 96


def panel(pixels: np.ndarray, side: int, curves: Iterable[np.ndarray] = ()) -> PIL.Image.Image:
    """Square uint8 or 0..1 pixels, enlarged to `side`, under some (N, 2) curves."""
    values = pixels if pixels.dtype == np.uint8 else (255 * pixels.clip(0, 1)).astype(np.uint8)
    picture = (
        PIL.Image.fromarray(values.squeeze())
        .convert("RGB")
        .resize((side, side), PIL.Image.Resampling.NEAREST)
    )
    for curve in curves:
        ImageDraw.Draw(picture).line((geometry.to_xy(curve) * side / len(pixels)).ravel().tolist(), _ORANGE)
    return picture


def sheet(columns: Sequence[str], rows: dict[str, list[PIL.Image.Image]]) -> PIL.Image.Image:
    """Panels of one size, with a caption over each column and beside each row."""
    pitch = next(iter(rows.values()))[0].width + _GAP
    picture = PIL.Image.new(
        "RGB", (_LABEL_WIDTH + pitch * len(columns), _LINE_HEIGHT + pitch * len(rows)), "white"
    )
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for column, caption in enumerate(columns):
        pen.text((_LABEL_WIDTH + (column + 0.5) * pitch, _LINE_HEIGHT / 2), caption, "black", font, "mm")
    for row, (caption, panels) in enumerate(rows.items()):
        top = _LINE_HEIGHT + row * pitch
        pen.text((_GAP, top + pitch / 2), caption, "black", font, "lm")
        for column, each in enumerate(panels):
            picture.paste(each, (_LABEL_WIDTH + column * pitch, top))
    return picture
