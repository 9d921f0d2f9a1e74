"""One pass of a detector and a candidate source over a window, and how passes at other scales add to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgewise.geometry.regions import areas_of
from edgewise.image import Image
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Detector
from edgewise.objects.prediction import Prediction
from edgewise.objects.segmentation import Segmentation
from edgewise.objects.source import Finder
from edgewise.objects.upsampling import upsample_labels

COARSE, FINE = 2**1.5, 0.5
"""The other passes' working pixels, in those of the main pass."""

_LARGE, _SMALL = 2.2, 0.5  # in typical diameters: what the other passes may add
_GOOD, _GOOD_BESIDE_SAM = 0.6, 0.85  # the least score of what they add
_BETTER_BY = 0.1  # than the mean score of what it covers
_SURE = 0.7  # the score of an object that is no mere part of a larger one
_MANY_SMALL = 8, 0.2  # the least number of small objects, and their least share, that call for a fine pass


@dataclass(frozen=True)
class Pass:
    """The objects `found` on the prediction's pixels above the data bar, and their vote `weights`."""

    image: Image
    prediction: Prediction
    found: Segmentation
    weights: np.ndarray

    @classmethod
    def over(cls, image: Stretched, window: ScaledWindow, detector: Detector, source: Finder) -> Self:
        """The pass that finds the objects in a window, at its scale."""
        prediction = Prediction.of(image, window, detector)
        return cls(image.image, prediction, *source.find(image, *prediction.above_data_bar()))

    def covers(self, image: Image, window: ScaledWindow) -> bool:
        """Whether this is the pass over that very window."""
        return self.image is image and self.prediction.window == window.on_blocks()

    def smallness(self, size: float) -> float:
        """How many whole objects are far under the typical `size`. From 1 on, yet smaller ones are likely."""
        labels = self.found.labels
        cut = np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
        whole = np.delete(diameters_of(labels), cut[cut > 0] - 1)
        number, share = _MANY_SMALL
        return float((whole < 0.9 * _SMALL * size).sum() / max(number, share * len(whole)))

    def extreme(self, size: float, *, large: bool, beside_sam: bool) -> Self:
        """Only the good objects that are far above, or below, the typical `size` in image pixels.

        They must be better `beside_sam`, since most of what that has passed over is texture.
        """
        relative = diameters_of(self.found.labels) * self.prediction.window.downscale / size
        is_far = relative > _LARGE if large else relative < _SMALL
        is_good = self.found.table["score"] > (_GOOD_BESIDE_SAM if beside_sam else _GOOD)
        return replace(self, found=self.found.select(is_far & is_good))

    def upsampled(self, rows: slice, cols: slice) -> Segmentation:
        """The objects on the image's own pixels in a window."""
        window = self.prediction.above_data_bar()[0]
        field = slice(rows.start, max(min(rows.stop, self.image.field_height), rows.start))
        labels, present = upsample_labels(self.found.labels, self.weights, window, field, cols)
        if field != rows:
            labels = np.pad(labels, ((0, rows.stop - field.stop), (0, 0)))
        return Segmentation(labels, self.found.table, (rows.start, cols.start), self.prediction).select(
            present[1:]
        )


def diameters_of(labels: np.ndarray) -> np.ndarray:
    """The equivalent diameter of each of the labels 1..n."""
    return np.sqrt(areas_of(labels)[1:] * 4 / np.pi)


def combined(main: Segmentation, other: Segmentation, size: float) -> Segmentation:
    """The `main` objects, with each of the `other` ones in place of what it covers if it is clearly better.

    Both are on the same pixels, in which the typical diameter is `size`. A cluster of sure objects is
    never taken for one large object.
    """
    offered = other.labels > 0
    above, beneath = other.labels[offered] - 1, np.r_[0, main.table["score"]][main.labels[offered]]
    area, total, sure = (np.bincount(above, each, other.count) for each in (None, beneath, beneath > _SURE))
    wins = ((other.table["score"] - _BETTER_BY) * area > total) & (sure < size**2 / 3)
    if not wins.any():
        return main
    labels = np.where(np.r_[False, wins].take(other.labels), other.labels + np.int32(main.count), main.labels)
    left = areas_of(labels)[1 : main.count + 1]
    table = {name: np.concatenate([column, other.table[name]]) for name, column in main.table.items()}
    return replace(main, labels=labels, table=table).select(np.r_[2 * left > areas_of(main.labels)[1:], wins])
