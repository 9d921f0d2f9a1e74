"""Whether objects sit on a background or fill the image."""

from collections.abc import Sequence

import numpy as np

from edgewise.features.blur import blur
from edgewise.image.scaled_window import bilinear
from edgewise.learning.detector import Example, Maps
from edgewise.settings import Settings

_TOO_FEW = 3  # outlines; a detector learns so few by heart, and tells nothing about their neighbours
# The least mean of `inside` beyond the outlines at which objects fill the image:
_INSIDE_NEAR = (10, 80), (0.35, 0.65)  # 2 or 3 pixels out, by the number of outlines
_INSIDE_FAR = 0.48  # 5 to 8 pixels out
_FREE_AUC = 0.79  # the area under the ROC curve above which objects stand free


def evident(examples: Sequence[Example], outlines: int, settings: Settings) -> bool | None:
    """Whether objects fill the image, or None where it takes a detector to tell."""
    if settings.layout != "auto":
        return settings.layout == "filled"
    if _end_on_a_line(examples):
        return True if outlines <= _TOO_FEW else None
    return False if outlines <= _TOO_FEW or stand_free(examples) else None


def has_no_gaps(examples: Sequence[Example], maps: Sequence[Maps], outlines: int) -> bool:
    """Whether a detector, though taught otherwise, sees another object begin right beyond the outlines."""
    inside = _across(examples, [each.inside[..., None] for each in maps], [2, 3, 5, 6, 7, 8]).mean(axis=1)
    # The more is outlined, the more neighbours are known to be objects, on a crowded background too.
    least = np.interp(outlines, *_INSIDE_NEAR)
    return bool(inside[:2].mean() > least and inside[2:].mean() > _INSIDE_FAR)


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
