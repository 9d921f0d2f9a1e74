"""Measures the scale of an image's objects against that of the traced images."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from edgewise.errors import InputError
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Detector
from edgewise.learning.saved_arrays import stored_array
from edgewise.objects.merge_tree import MergeTree
from edgewise.objects.passes import Pass, diameters_of
from edgewise.objects.scale_search import STEP, Census, TracedSizes, best_steps
from edgewise.objects.source import CandidateSource
from edgewise.runtime.progress import Progress, tracked
from edgewise.settings import Settings

_PREFIX = "gauge_"
_WHOLE_SIDE = 768  # An image of up to this square of working pixels is probed whole,
_PROBE_SIDE = 448  # and of a larger one this square.
_SOME_SMALL = 0.7  # the `Pass.smallness` of an image that a coarser look would rob of objects
_LEAST_SIZE = 2  # image pixels across a typical object


class Spot(NamedTuple):
    """Where a probe looks: round a point of an image, at so many of its pixels per working pixel."""

    image: Stretched
    downscale: float
    xy: tuple[float, float]

    def window(self, steps: int) -> ScaledWindow:
        """The probe's window so many `STEP`s coarser. That of a small image is all of it."""
        image = self.image.image
        whole = ScaledWindow.around((0, 0, image.width, image.height), self.downscale * STEP**steps)
        if math.prod(whole.shape) <= _WHOLE_SIDE**2:
            return whole
        height = min(whole.height, max(_PROBE_SIDE, _PROBE_SIDE**2 // whole.width))
        shape = np.array([height, min(whole.width, _PROBE_SIDE**2 // height)])
        corner = np.clip(np.array(self.xy[::-1]) / whole.downscale - shape / 2, 0, whole.shape - shape)
        (top, left), (height, width) = corner.astype(int).tolist(), shape.tolist()
        return ScaledWindow(top, left, height, width, whole.downscale)


class Reading(NamedTuple):
    """An image's scale, whether it has many far smaller objects, and the pass that showed it, if new."""

    scale: float
    has_many_small: bool
    probe: Pass | None


@dataclass(frozen=True, eq=False)
class Gauge:
    """A full model's detector and merge tree, and what they found in the traced images.

    A fine-tuned model keeps the gauge of the model that it came from, so a stroke starts no new search.
    """

    sizes: TracedSizes
    detector: Detector
    tree: MergeTree

    @classmethod
    def fit(
        cls, spots: Sequence[Spot], detector: Detector, tree: MergeTree, progress: Progress
    ) -> Self | None:
        """The gauge for spots on the traced images, or None if nothing is found there."""
        censuses = []
        for spot in tracked(spots, progress):
            own, coarser = (Pass.over(spot.image, spot.window(steps), detector, tree) for steps in (0, 1))
            censuses.append((_census(own), _census(coarser)))
        sizes = TracedSizes.fit(censuses)
        return cls(sizes, detector, tree) if sizes else None

    def read(self, stretched: Stretched, downscale: float) -> Reading:
        """The scale of an image's middle, as a multiple of `downscale`. The image remembers each probe."""
        image, size, probes = stretched.image, self.tree.scorer.size, dict[int, Pass]()
        spot = Spot(stretched, downscale, (image.width / 2, image.field_height / 2))
        # An image must have room for two objects side by side to show that they are large.
        most_size = max(size * downscale, min(image.shape) / 2)

        def probe(steps: int) -> np.ndarray:
            found = probes[steps] = Pass.over(stretched, spot.window(steps), self.detector, self.tree)
            return np.array([found.smallness(size), *astuple(_census(found))])

        @cache
        def seen_at(steps: int) -> tuple[float, Census]:
            """The probe's smallness and its census."""
            if steps and not _LEAST_SIZE <= size * downscale * STEP**steps <= most_size:
                return 0, Census(0, 0, 0)
            key = self._fingerprint, downscale, steps
            smallness, *census = image.cache.get(key, lambda: probe(steps)).tolist()
            return smallness, Census(*census)

        steps = best_steps(self.sizes, lambda steps: seen_at(steps)[1])
        has_many_small = seen_at(steps)[0] >= 1
        if steps > 0 and has_many_small and seen_at(0)[0] >= _SOME_SMALL:
            steps = 0  # The sizes are mixed, and the coarse pass will find the large ones.
        return Reading(STEP**steps, has_many_small, probes.get(steps))

    def to_arrays(
        self, detector: Detector | None = None, source: CandidateSource | None = None
    ) -> dict[str, np.ndarray]:
        """The arrays that the model file stores, but for those of the model's own `detector` and `source`."""
        arrays = {"sizes": np.array(astuple(self.sizes))}
        for part, of_model in (self.detector, detector), (self.tree, source):
            if part is not of_model:
                arrays |= part.to_arrays()
        return {_PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, np.ndarray],
        detector: Detector,
        source: CandidateSource,
        settings: Settings,
        *,
        channels: int,
        size: float,
        fills_image: bool,
    ) -> Self | None:
        """The gauge that `to_arrays` stored for a model with this detector and source, if any."""
        own = {name.removeprefix(_PREFIX): each for name, each in arrays.items() if name.startswith(_PREFIX)}
        if not own:
            return None
        sizes = TracedSizes(*stored_array(own, "sizes", np.float64, (4,)).tolist())
        if not sizes.is_valid:
            raise InputError("the model file is damaged: the sizes of its traced objects are impossible")
        if own.keys() & detector.to_arrays().keys():
            detector = detector.from_arrays(own, settings, channels)
        if isinstance(source, MergeTree) and "judge" not in own:
            return cls(sizes, detector, source)
        return cls(sizes, detector, MergeTree.from_arrays(own, size, fills_image))

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self.to_arrays().values())).hexdigest()


def _census(probe: Pass) -> Census:
    return Census.of(diameters_of(probe.found.labels), probe.found.table["score"])
