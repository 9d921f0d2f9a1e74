"""More or fewer objects from one model. An amount runs from -1 for the fewest to 1 for the most."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Maps
from edgewise.objects.candidate_scorer import PRIORS, CandidateScorer
from edgewise.objects.merge_tree import MergeTree
from edgewise.objects.segmentation import Segmentation
from edgewise.objects.source import Finder

_HIGHEST_BAR = 0.92  # the least score, at an amount of -1
_INSIDE_ODDS = 12  # times as high, at an amount of 1
_LESS_WORTH = 0.85  # of an object's least score, likewise
_FAINT = 0.75  # the `inside` that a faint place stays below
_CHANGES = {
    "strongest_border_within": -7,
    "log_area_below_typical": -0.3,
}  # of the scorer's weights, likewise


@dataclass(frozen=True)
class Generous:
    """A candidate source that also takes fainter objects, and cuts at weaker borders."""

    source: Finder
    amount: float

    def find(self, image: Stretched, window: ScaledWindow, maps: Maps) -> tuple[Segmentation, np.ndarray]:
        """The objects in a window, as from `CandidateSource.find`."""
        source, raised = self.source, maps.inside * np.float32(_INSIDE_ODDS**self.amount)
        if isinstance(source, MergeTree):
            source = replace(source, scorer=self._lenient(source.scorer))
        # Only faint places gain: the rims of what is found anyway must stay, or all sizes would grow.
        inside = np.where(_is_faint(maps.inside), raised / (1 - maps.inside + raised), maps.inside)
        return source.find(image, window, replace(maps, inside=inside))

    def _lenient(self, scorer: CandidateScorer) -> CandidateScorer:
        changes = np.array([_CHANGES.get(name, 0) for name in PRIORS])
        return replace(
            scorer,
            weights=scorer.weights + self.amount * changes,
            worth=scorer.worth * (1 - _LESS_WORTH * self.amount),
        )


def _is_faint(inside: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(inside, 9) < _FAINT


def thinned(found: Segmentation, amount: float) -> Segmentation:
    """The objects that are sure enough for an amount. From 0 up, that is all of them."""
    return found.select(found.table["score"] >= _HIGHEST_BAR * math.sqrt(-amount)) if amount < 0 else found
