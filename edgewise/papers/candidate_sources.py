"""The papers' ways from maps to objects, as candidate sources. Our scorer only rates what they find."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from edgewise.learning.detector import Maps
from edgewise.objects.candidates import candidates_of
from edgewise.objects.merge_tree import MergeTree
from edgewise.papers.horn_berthold.polar_contours import polar_objects
from edgewise.papers.horn_berthold.region_merging import watershed_objects
from edgewise.papers.od_moe.threshold import threshold_objects


class _Published(MergeTree):
    label: ClassVar[Callable[[Maps, float, bool], np.ndarray]]

    def objects(self, maps: Maps) -> tuple[np.ndarray, np.ndarray]:
        labels = type(self).label(maps, self.scorer.size, self.fills_image)
        return labels, self.scorer.quality(candidates_of(maps, labels, merge=False))[1:]


class RegionMerging(_Published):
    """Horn and Berthold's source: a watershed, and then region merging."""

    label = watershed_objects


class PolarContours(_Published):
    """The source that finds a closed contour round each peak of depth."""

    label = polar_objects


class Threshold(_Published):
    """OD-MoE's source: the connected regions of a thresholded map."""

    label = threshold_objects
