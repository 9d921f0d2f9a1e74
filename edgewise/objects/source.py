"""The seam between maps and objects. `edgewise.methods.SOURCES` lists what fills it."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Example, Maps, TrainingData
from edgewise.objects.segmentation import Segmentation
from edgewise.runtime.progress import Progress


class Finder(Protocol):
    """What turns maps into objects."""

    def find(self, image: Stretched, window: ScaledWindow, maps: Maps) -> tuple[Segmentation, np.ndarray]:
        """Return the objects in a window, and each pixel's weight in the vote of `upsample_labels`.

        Labels and weights have the shape of the maps, as has `image.read(window)`.
        """


class CandidateSource(Finder, Protocol):
    """A fitted way to propose candidates and choose the objects among them. It works at the maps' scale."""

    @classmethod
    def fit(cls, data: TrainingData, maps: Sequence[Maps], progress: Progress) -> "CandidateSource":
        """Return the source that suits the examples and their `maps`, which may be one of another kind."""

    def refitted(self, examples: Sequence[Example], maps: Sequence[Maps]) -> "CandidateSource":
        """Return the source after a quick lesson on rejected shapes, while the user waits."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return everything learned, for the model file."""

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], size: float, fills_image: bool
    ) -> "CandidateSource":
        """Return the source that `to_arrays` saved. `size` and `fills_image` are as in `TrainingData`."""
