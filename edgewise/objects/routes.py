"""The ways from maps to objects, as `Settings.objects` and `Settings.method` choose them."""

import numpy as np
from scipy import ndimage

from edgewise.learning.detector import Maps
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.objects.flooding import flood
from edgewise.objects.judge import Judge
from edgewise.objects.merging import watershed_objects
from edgewise.objects.polar import polar_objects
from edgewise.objects.threshold import threshold_objects
from edgewise.settings import Settings

_PUBLISHED = {
    "watershed": watershed_objects,
    "polar": polar_objects,
    "forest": watershed_objects,
    "od-moe": threshold_objects,
}


def objects_of(maps: Maps, judge: Judge, fills_image: bool, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """int32 labels of the maps' shape, numbered 1..n, and each object's quality from 0 to 1."""
    route = settings.method if settings.objects == "auto" else settings.objects
    if route in _PUBLISHED:
        labels = _PUBLISHED[route](maps, judge.size, fills_image)
        return labels, judge.quality(candidates_of(maps, labels, merge=False))[1:]
    labels, quality = judge.objects(candidates_of(maps, basins_of(maps, fills_image)))
    # What no object claimed goes to its neighbours: small holes, or where grains fill the image, more.
    gaps = ndimage.label(labels == 0)[0]
    if fills_image:
        closing = np.bincount(gaps.ravel()) < _FILL * judge.size**2
    else:
        closing = _holes(labels, gaps)
    closing[0] = True
    return flood(maps.boundary - maps.depth / 2, labels, closing[gaps]), quality


_FILL = 4


def _holes(labels: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Which gaps lie within one object, and are small beside it."""
    count = gaps.max() + 1
    lowest, highest = np.full(count, labels.max()), np.zeros(count, labels.dtype)
    for gap, label in ((gaps[1:], labels[:-1]), (gaps[:-1], labels[1:]), (gaps[:, 1:], labels[:, :-1]), (gaps[:, :-1], labels[:, 1:])):
        touch = (gap > 0) & (label > 0)
        np.minimum.at(lowest, gap[touch], label[touch])
        np.maximum.at(highest, gap[touch], label[touch])
    return (lowest == highest) & (highest > 0) & (np.bincount(gaps.ravel()) < 0.15 * np.bincount(labels.ravel())[highest])
