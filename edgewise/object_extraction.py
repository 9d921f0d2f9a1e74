"""The ways from maps to objects, as `Settings.objects` and `Settings.method` choose them."""

import numpy as np
from scipy import ndimage

from edgewise.learning.detector import Maps
from edgewise.objects.candidate_scorer import CandidateScorer
from edgewise.objects.candidates import basins_of, candidates_of, neighbours_apart
from edgewise.objects.watershed import watershed
from edgewise.papers.horn_berthold.polar_contours import polar_objects
from edgewise.papers.horn_berthold.region_merging import watershed_objects
from edgewise.papers.od_moe.threshold import threshold_objects
from edgewise.settings import Settings

_PUBLISHED = {
    "watershed": watershed_objects,
    "polar": polar_objects,
    "forest": watershed_objects,
    "od-moe": threshold_objects,
}


def objects_of(
    maps: Maps, scorer: CandidateScorer, fills_image: bool, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """int32 labels of the maps' shape, numbered 1..n, and each object's quality from 0 to 1."""
    route = settings.method if settings.objects == "auto" else settings.objects
    if route in _PUBLISHED:
        labels = _PUBLISHED[route](maps, scorer.size, fills_image)
        return labels, scorer.quality(candidates_of(maps, labels, merge=False))[1:]
    labels, quality = scorer.objects(candidates_of(maps, basins_of(maps, fills_image)), fills_image)
    # What no object claimed goes to its neighbours, unless it is too large to be part of them.
    gaps = ndimage.label(labels == 0)[0]
    areas = np.bincount(gaps.ravel())
    closing = areas < (4 * scorer.size**2 if fills_image else 0.15 * _surrounding_area(labels, gaps))
    closing[0] = True
    return watershed(maps.elevation, labels, closing[gaps]), quality


def _surrounding_area(labels: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """For each gap, the area of the one object that lies round it, or 0."""
    here, there = neighbours_apart(labels)
    gap, label = gaps.take(here) + gaps.take(there), labels.take(here) + labels.take(there)
    gap, label = gap[gap > 0], label[gap > 0]
    lowest, highest = np.full(gaps.max() + 1, labels.max() + 1), np.zeros(gaps.max() + 1, int)
    np.minimum.at(lowest, gap, label)
    np.maximum.at(highest, gap, label)
    return np.bincount(labels.ravel())[highest] * (lowest == highest)
