"""The pretrained partner: SAM outlines whatever it can, and what was traced decides which of it is wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.special import expit

from edgewise.errors import InputError
from edgewise.image.contrast import Stretched
from edgewise.learning.saved_arrays import stored_array
from edgewise.objects.merge_tree import without_gaps
from edgewise.objects.passes import Pass
from edgewise.objects.sam_candidates import SamCandidates
from edgewise.objects.segmentation import Segmentation
from edgewise.pretrained.tensors import FEATURES

# Two logistic models, fitted by benchmarks/fit_partner.py. A mask's quality is the product of their answers.
IS_WHOLE = {
    "iou": 5.1,
    "stability": 2.2,
    "rim": 0.79,
    "looseness": -3.33,
    "likeness": 2.12,
    "constant": -4.97,
}
IS_WANTED = {"inside": 4.29, "likeness": 1.83, "smallness": 1.1, "constant": -0.87}

TRACED, PASSED_OVER, UNWANTED = range(3)
"""What the user made of an object in the training images."""

_SMALL = 1000  # SAM's pixels in a mask, below which it may as well be texture
_FREE = 0.75  # of a mask, that better ones must have left
_SURE_OF_OUR_OWN = 0.75  # the score of an object of ours that stays, although SAM has none there
_SECOND_OPINION = 0.6  # what is then left of that score
_STRIP = 0.55  # of the rim on the image's edge: a stretch of the table, and no object
_LARGE, _SURROUNDED = 10_000, 6  # the working pixels of a ground, and the objects in its holes
_LESS_SURE, _LESS_WORTH = 0.6, 0.8  # by which the least scores of ours and of masks fall, at an amount of 1
_NEARER = 0.02  # in cosine similarity
_MOST_WITNESSES = 5
_BENEFIT_OF_DOUBT = 1  # in log odds
_AGAINST_UNWANTED = 2  # in log odds
# The better the masks agree with the outlines, the more a doubtful one costs. Where they are poor, it is
# mostly small objects that are missed, and without those every size would come out too large.
_AGREEMENTS, _WORTH, _WORTH_IF_SMALL = (0.82, 0.95), (0.38, 0.52), (0.22, 0.52)


@dataclass(frozen=True)
class Partner:
    """What a model knows of SAM's view of the training images.

    Attributes
    ----------
    zoom
        SAM's finest pixels to one working pixel.
    agreement
        The mean IoU of the outlines with SAM's masks.
    centre : (256,) ndarray of float32
        The mean features of all masks.
    examples : (n, 256) ndarray of float32
        The features of some objects, less the centre and of unit length.
    marks : (n,) ndarray of int8
        `TRACED`, `PASSED_OVER` or `UNWANTED` for each example. At least one is traced.
    traced_share
        How many of the objects that SAM found, of the traced sizes, the user has traced.
    """

    zoom: float
    agreement: float
    centre: np.ndarray
    examples: np.ndarray
    marks: np.ndarray
    traced_share: float

    def refine(self, ours: Pass, image: Stretched, size: float, fills_image: bool, more: float = 0) -> Pass:
        """Return our learner's pass with SAM's wanted objects, and those of its own that SAM missed.

        `size` is a typical object's diameter in working pixels. `more`, up to 1, lets poorer objects in.
        """
        own, (window, maps) = ours.found, ours.prediction.above_data_bar()
        offered, is_wanted, clearance = self.choose(SamCandidates.of(image, self.zoom, window, maps), more)
        wanted = offered.select(is_wanted)
        labels, quality = wanted.labels, wanted.table["score"]
        areas = np.bincount(own.labels.ravel(), minlength=own.count + 1)[1:]
        free = np.bincount(own.labels[offered.labels == 0], minlength=own.count + 1)[1:]
        sure = 0 if fills_image else _SURE_OF_OUR_OWN * (1 - _LESS_SURE * more)
        is_missed = (free >= _FREE * areas) & (own.table["score"] > sure)
        missed = own.select(is_missed)
        labels = np.where((labels > 0) | (missed.labels == 0), labels, missed.labels + np.int32(len(quality)))
        score = np.r_[quality, _SECOND_OPINION * missed.table["score"]]
        found = Segmentation(without_gaps(labels, maps, size, fills_image), {"score": score})
        return replace(ours, found=found, weights=clearance + 0.02)

    def choose(
        self, candidates: SamCandidates, more: float = 0
    ) -> tuple[Segmentation, np.ndarray, np.ndarray]:
        """Return the best masks, which of them are wanted, and each pixel's clearance from their rims.

        An unwanted object keeps its place, or a poorer outline of it would be taken instead.
        """
        similarity = directions(candidates.features, self.centre) @ self.examples.T
        likeness = similarity[:, self.marks == TRACED].max(axis=1)
        inputs = inputs_of(candidates, likeness, self.zoom)
        quality = mask_quality(inputs, IS_WHOLE, IS_WANTED) * (candidates.measures["on_edge"] < _STRIP)
        usual, if_small = (np.interp(self.agreement, _AGREEMENTS, each) for each in (_WORTH, _WORTH_IF_SMALL))
        worth = np.interp(inputs["smallness"], (-1, 0), (if_small, usual)) * (1 - _LESS_WORTH * more)
        order = np.argsort(-quality, kind="stable")
        labels, taken, clearance = candidates.pack(order[(quality > worth)[order]], _FREE)
        if (ground := _ground(labels)).any():
            order = np.setdiff1d(order, taken[ground], assume_unique=True)
            labels, taken, clearance = candidates.pack(order[(quality > worth)[order]], _FREE)
        odds = np.exp(-self._objection(similarity > likeness[:, None] + _NEARER))
        score = (quality * odds / (1 - quality + quality * odds))[taken]
        return Segmentation(labels, {"score": score}), score > worth[taken], clearance

    def _objection(self, is_nearer: np.ndarray) -> np.ndarray:
        """Log odds against each mask, from the examples that it is more like than any traced one.

        This is positive-unlabelled learning: where most objects are traced, a kind of which none is traced
        is not wanted. Where few are, it says little.
        """
        passed_over, unwanted = (
            is_nearer[:, self.marks == mark].sum(axis=1) for mark in (PASSED_OVER, UNWANTED)
        )
        by_chance = np.minimum(passed_over, _MOST_WITNESSES) * np.log(1.02 - self.traced_share)
        return np.maximum(_AGAINST_UNWANTED * np.minimum(unwanted, 2) - by_chance - _BENEFIT_OF_DOUBT, 0)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays of the model file."""
        return {
            "partner": np.array([self.zoom, self.agreement, self.traced_share]),
            "partner_centre": self.centre,
            "partner_examples": self.examples,
            "partner_marks": self.marks,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`. Raises InputError for arrays that do not fit."""
        zoom, agreement, share = stored_array(arrays, "partner", np.float64, (3,)).tolist()
        marks = stored_array(arrays, "partner_marks", np.int8, (None,), below=3)
        examples = stored_array(arrays, "partner_examples", np.float32, (len(marks), FEATURES))
        centre = stored_array(arrays, "partner_centre", np.float32, (FEATURES,))
        if not (0.05 < zoom < 20 and 0 <= share <= 1 and TRACED in marks):
            raise InputError("the model file is damaged: its array partner does not fit")
        return cls(zoom, agreement, centre, examples, marks, share)


def _ground(labels: np.ndarray) -> np.ndarray:
    """Which of the labels 1..n surround so many others that they are what the objects lie on."""
    areas, enclosed = np.bincount(labels.ravel()), np.zeros(labels.max(), int)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if areas[label] > _LARGE:
            around = ndimage.label(np.pad(labels[box] != label, 1, constant_values=True))[0]
            enclosed[label - 1] = np.count_nonzero(np.unique(labels[box][around[1:-1, 1:-1] > 1]))
    return enclosed >= _SURROUNDED


def directions(features: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Unit vectors from the centre to each of (n, 256) features, so that their products are cosines."""
    away = features - centre
    return away / np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-9)


def inputs_of(candidates: SamCandidates, likeness: np.ndarray, zoom: float) -> dict[str, np.ndarray]:
    """What the two logistic models read of each mask, by name. `likeness` is to the nearest traced object."""
    return candidates.measures | {
        "iou": np.array([mask.iou for mask in candidates.masks]),
        "stability": np.array([mask.stability for mask in candidates.masks]),
        "likeness": likeness,
        "smallness": np.log(candidates.measures["area"] * zoom**2 / _SMALL).clip(max=0),
        "constant": np.ones(len(likeness)),
    }


def mask_quality(inputs: Mapping[str, np.ndarray], *models: Mapping[str, float]) -> np.ndarray:
    """The product of the logistic models' answers: 0 for no object, and 1 for a perfect outline of one."""
    return np.prod(
        [expit(sum(inputs[name] * weight for name, weight in model.items())) for model in models], 0
    )
