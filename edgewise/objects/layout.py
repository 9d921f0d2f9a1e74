"""Whether objects sit apart on a background, are packed against each other on one, or fill the image."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import ndimage

from edgewise.features.blur import blur
from edgewise.image.scaled_window import bilinear
from edgewise.learning.detector import Example, Maps
from edgewise.settings import Settings

Layout = Literal["apart", "packed", "filled"]

_TOO_FEW = 3  # outlines; a detector learns so few by heart, and tells little about their neighbours
# The least mean of `inside` beyond the outlines at which objects touch:
_INSIDE_NEAR = (_TOO_FEW, 10, 80), (0.12, 0.33, 0.65)  # 2 or 3 pixels out, by the number of outlines
_INSIDE_FAR = (_TOO_FEW, 10), (0.2, 0.48)  # 5 to 8 pixels out, likewise
_INSIDE_PAST_A_LINE = 0.6  # 5 to 8 pixels out, where outlines run along a line
_WIDE_GAPS = 0.05  # the share of complete regions that shows a background
_FREE_AUC = 0.79  # the area under the ROC curve above which objects stand free


def evident(examples: Sequence[Example], outlines: int, settings: Settings) -> Layout | None:
    """The layout, or None where it takes a detector to tell."""
    if settings.layout == "filled":
        return "filled"
    if _end_on_a_line(examples):
        return "filled" if outlines <= _TOO_FEW and _may_fill(examples, settings) else None
    return "apart" if stand_free(examples) else None


def as_seen(examples: Sequence[Example], maps: Sequence[Maps], outlines: int, settings: Settings) -> Layout:
    """The layout by the `maps` of a detector that was taught that objects sit apart.

    They touch if it sees another object begin right beyond the outlines all the same.
    """
    inside = _across(examples, [each.inside[..., None] for each in maps], [2, 3, 5, 6, 7, 8]).mean(axis=1)
    near, far = inside[:2].mean(), inside[2:].mean()
    if _end_on_a_line(examples):  # The line itself is no gap.
        touching = far > _INSIDE_PAST_A_LINE
    else:
        # The more is outlined, the more neighbours are known to be objects, on a crowded background too.
        least_near = np.interp(outlines, *_INSIDE_NEAR)
        touching = near > max(least_near, far / 2) and far > np.interp(outlines, *_INSIDE_FAR)
    if not touching:
        return "apart"
    return "filled" if _may_fill(examples, settings) else "packed"


def _may_fill(examples: Sequence[Example], settings: Settings) -> bool:
    """False if the setting, a stroke or wide gaps in complete regions show a background."""
    if settings.layout == "background" or any((each.background & ~each.complete).any() for each in examples):
        return False
    wide = sum(ndimage.minimum_filter(each.background, 5).sum() for each in examples if each.complete.any())
    return bool(wide <= _WIDE_GAPS * sum(each.complete.sum() for each in examples))


def stand_free(examples: Sequence[Example]) -> bool:
    """Whether colour and smoothness alone tell an object's body from what lies a little way outside it.

    The test is the area under the ROC curve of Fisher's discriminant.
    """
    some = [example for example in examples if len(example.edge_points)][:12]
    if not some:
        return False
    body, around = _across(some, [_colour_and_texture(example.pixels) for example in some], [-5, 7])
    spread = np.cov(body.T) + np.cov(around.T) + 1e-6 * np.eye(body.shape[1])
    axis = np.linalg.solve(spread, body.mean(axis=0) - around.mean(axis=0))
    area_under_curve = np.searchsorted(np.sort(around @ axis), body @ axis).mean() / len(around)
    return bool(area_under_curve > _FREE_AUC)


def _end_on_a_line(examples: Sequence[Example]) -> bool:
    """Whether outlines run along the middle of a line with much the same on both sides, as grains do."""
    colours = _across(examples, [example.pixels for example in examples], [-5, -1.5, 0, 1.5, 5])
    inner, before, line, after, outer = colours.mean(axis=1)
    depth = np.linalg.norm(line - (inner + outer) / 2)
    return bool(np.linalg.norm(inner - outer) < depth and np.linalg.norm(before - after) < depth / 2)


def _colour_and_texture(pixels: np.ndarray) -> np.ndarray:
    colour = np.moveaxis(pixels, 2, 0)
    smooth = blur(colour, 1.5)
    return np.dstack([*smooth, np.log(blur(np.abs(colour - smooth).mean(axis=0), 1.5) + 0.005)])


def _across(examples: Sequence[Example], planes: Sequence[np.ndarray], offsets: list[float]) -> np.ndarray:
    """The (len(offsets), N, C) values at these distances outside the outlines."""
    out = np.array(offsets)[:, None, None]
    return np.concatenate(
        [
            bilinear(plane, example.edge_points[::2] + out * example.edge_normals[::2])
            for example, plane in zip(examples, planes, strict=True)
        ],
        axis=1,
    )
