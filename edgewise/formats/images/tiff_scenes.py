"""The images in a TIFF file: its series and stage positions, without previews and pictures of labels."""

import math
import re

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from edgewise import limits

_POSITIONS = "PRM"  # tifffile's letters for positions, regions and the tiles of a mosaic
_EXTRA = re.compile(r"(thumbnail|label|macro|overview|preview|map|probability)( image)?", re.IGNORECASE)
_THUMBNAIL_SIDE = 256


def largest(tiff: TiffFile) -> TiffPageSeries:
    """The series with the most pixels in a plane; the first of equals."""
    return max(tiff.series, key=lambda series: math.prod(_sides(series)))


def scenes_in(tiff: TiffFile) -> list[tuple[TiffPageSeries, dict[int, int]]]:
    """Each scene's series, with its index along each axis of that series that counts stage positions."""
    main = largest(tiff)
    scenes: list[tuple[TiffPageSeries, dict[int, int]]] = []
    for series in tiff.series:
        if series is main or not _is_extra(series, main):
            axes = [axis for axis, letter in enumerate(series.axes) if letter in _POSITIONS]
            counts = [series.shape[axis] for axis in axes]
            limits.check(len(scenes) + math.prod(counts), limits.MAX_SCENES, "scenes")
            scenes += [(series, dict(zip(axes, place, strict=True))) for place in np.ndindex(*counts)]
    return scenes


def _is_extra(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    """Whether a series is marked as no image of its own, or looks like a preview of the main one."""
    if series.keyframe.is_reduced or series.keyframe.is_mask or _EXTRA.fullmatch(series.name):
        return True
    if series.keyframe.is_sis or main.keyframe.is_sis:  # Olympus saves the values, and how they were shown.
        return True
    (height, width), (main_height, main_width) = _sides(series), _sides(main)
    if series.kind == "ome" or 2 * max(height, width) > max(main_height, main_width) + 1:
        return False
    is_alike = math.isclose(height * main_width, width * main_height, rel_tol=0.05)
    return is_alike or max(height, width) <= _THUMBNAIL_SIDE


def _sides(series: TiffPageSeries) -> tuple[int, int]:
    return series.keyframe.imagelength, series.keyframe.imagewidth
