"""The default candidate source: the best disjoint nodes of a merge tree over watershed basins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numba
import numpy as np
from scipy import ndimage

from edgewise.geometry.regions import areas_of
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Example, Maps, TrainingData
from edgewise.objects.candidate_scorer import CandidateScorer
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.objects.segmentation import Segmentation
from edgewise.objects.smoothing import smoothed
from edgewise.objects.watershed import watershed
from edgewise.runtime.progress import Progress


@dataclass(frozen=True)
class MergeTree:
    """A `CandidateSource` that needs only the maps."""

    scorer: CandidateScorer
    fills_image: bool

    @classmethod
    def fit(cls, data: TrainingData, maps: Sequence[Maps], progress: Progress) -> Self:
        """The source with a scorer fitted on the examples' `maps`."""
        scorer = CandidateScorer.fit(data.examples, maps, data.fills_image, data.size, packed=data.packed)
        return cls(scorer, data.fills_image)

    def refitted(self, examples: Sequence[Example], maps: Sequence[Maps]) -> Self:
        """The source with its scorer fitted anew on these examples."""
        scorer = CandidateScorer.fit(
            examples, maps, self.fills_image, self.scorer.size, packed=self.scorer.packed
        )
        return replace(self, scorer=scorer)

    def find(self, image: Stretched, window: ScaledWindow, maps: Maps) -> tuple[Segmentation, np.ndarray]:
        """The objects in the maps, and each pixel's weight in the vote of `upsample_labels`."""
        labels, quality = self.objects(maps)
        weights = 1.02 - maps.boundary if self.fills_image else np.abs(maps.inside - 0.5) + 0.02
        return Segmentation(labels, {"score": quality}), weights

    def objects(self, maps: Maps) -> tuple[np.ndarray, np.ndarray]:
        """Return int32 labels of the maps' shape, numbered 1..n, and each object's quality from 0 to 1."""
        scorer, fills_image = self.scorer, self.fills_image
        basins = basins_of(maps, fills_image or scorer.packed)
        labels, quality = scorer.objects(candidates_of(maps, basins), fills_image)
        labels = without_gaps(labels, maps, scorer.size, fills_image)
        return smoothed(labels, maps.boundary) if scorer.smooth else labels, quality

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that the model file stores."""
        return self.scorer.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], size: float, fills_image: bool) -> Self:
        """The source that `to_arrays` stored."""
        return cls(CandidateScorer.from_arrays(arrays, size), fills_image)


def without_gaps(labels: np.ndarray, maps: Maps, size: float, fills_image: bool) -> np.ndarray:
    """Return labels in which what no object claimed has gone to its neighbours, unless it is too large."""
    gaps = ndimage.label(labels == 0)[0]
    if fills_image:
        closing = areas_of(gaps) < 4 * size**2
    else:
        around = _surrounding_label(labels, gaps)
        closing = (around > 0) & (areas_of(gaps) < 0.15 * areas_of(labels)[around])
    closing[0] = True
    return watershed(maps.elevation, labels, closing.take(gaps)) if closing[1:].any() else labels


@numba.njit(cache=True, nogil=True)
def _surrounding_label(labels: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """For each gap, the one object that lies round it. It is 0 if there is none, and -1 if there are more."""
    surrounding = np.zeros(gaps.max() + 1, np.int32)
    height, width = labels.shape
    for row in range(height):
        for col in range(width):
            for i, j in (min(row + 1, height - 1), col), (row, min(col + 1, width - 1)):
                if gaps[row, col] != gaps[i, j]:
                    gap, label = gaps[row, col] + gaps[i, j], labels[row, col] + labels[i, j]
                    surrounding[gap] = label if surrounding[gap] in (0, label) else -1
    return surrounding
