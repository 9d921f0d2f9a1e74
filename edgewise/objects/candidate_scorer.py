"""Which candidates are whole objects: a logistic model, fitted on how they match the user's outlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgewise.learning.detector import Example, Maps
from edgewise.learning.perceptron import sigmoid
from edgewise.learning.saved_arrays import stored_array
from edgewise.objects.candidates import Candidates, basins_of, candidates_of
from edgewise.runtime.threads import parallel_map


class Prior(NamedTuple):
    """A feature's standard deviation, and the log odds that so much of it adds before anything is traced."""

    spread: float
    effect: float


PRIORS = {
    "rim_boundary": Prior(0.12, 0.2),
    "rim_log_boundary": Prior(0.5, 0.5),
    "rim_share_without_boundary": Prior(0.2, -0.6),
    "rim_depth": Prior(0.12, -0.7),
    "body_boundary": Prior(0.13, -0.3),
    "body_inside": Prior(0.12, 0),
    "body_depth": Prior(0.17, 0.5),
    "strongest_border_within": Prior(0.1, -0.7),
    "weakest_border_around": Prior(0.13, 0.4),
    "raggedness": Prior(0.2, -0.2),
    "log_area_below_typical": Prior(1.4, 1.1),
    "log_area_above_typical": Prior(0.6, 0),
    "log_area_far_below_typical": Prior(0.9, 0.1),
    "intercept": Prior(1, 0),
}
"""For each column of `scorer_inputs`. `benchmarks/fit_constants.py` fits them."""

_SPREADS, _EFFECTS = np.array(list(PRIORS.values())).T
_PRIOR_WEIGHTS = _EFFECTS / _SPREADS
_PRIOR_PRECISION = np.r_[8 * _SPREADS[:-1] ** 2, 0.01]  # the intercept is all but free
_EVIDENCE = 18  # how many perfect candidates one outline counts as
_QUALITY_IOUS = 0.3, 0.9  # a candidate's quality rises from 0 to 1 between these
_REJECTION_WEIGHT = 5
_FIRST_AREA_POWER = 0.65  # of version 1 model files
_WORTH = 0.22  # a worse object costs the user more to remove than to add
_HOPELESS = 0.02  # a blank area scores below this
_LARGE = 1.5  # in squares of the typical diameter
_SPECK = 12  # pixels, unless the traced objects are tiny themselves
_ENOUGH_PIXELS = 120_000
_LEAST_INSIDE = 0.4  # over the body of a packed object
_INSIDE, _INNER_BORDER, _ABOVE_TYPICAL = map(
    list(PRIORS).index, ["body_inside", "strongest_border_within", "log_area_above_typical"]
)

# Chosen by benchmarks/choose_constants.py.
_AREA_POWER = 0.75
_WORTH_IF_FILLED = 0.16  # there, what is not chosen swells its neighbours
_INNER_BORDER_LENIENCE = 1.5  # the detector sees more borders within objects that it has not learned from
_SIZE_LENIENCE = 0.3  # people trace the middling objects


@dataclass(frozen=True)
class CandidateScorer:
    """A logistic regression from a candidate's features to its quality.

    Attributes
    ----------
    size
        A typical object's diameter, in pixels of the maps.
    worth
        The least quality of a chosen object.
    packed
        Whether objects press against each other, so that rims lie on boundaries and not where `inside` ends.
    smooth
        Whether the chosen objects' rims are to be smoothed. In a version 1 model file they are not.
    area_power
        A candidate's gain grows as its area to this power.
    least_area
        A smaller candidate is a speck of noise, however it scores.
    """

    weights: np.ndarray
    size: float
    worth: float = _WORTH
    packed: bool = False
    smooth: bool = False
    area_power: float = _FIRST_AREA_POWER
    least_area: float = 0

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        maps: Sequence[Maps],
        fills_image: bool,
        size: float,
        *,
        packed: bool = False,
    ) -> "CandidateScorer":
        """The scorer fitted on the candidates in the examples' `maps`, with `PRIORS` as a Gaussian prior."""
        found = parallel_map(lambda each: candidates_of(each, basins_of(each, fills_image or packed)), maps)
        x = np.concatenate([scorer_inputs(candidates, size) for candidates in found])
        quality, weight = np.concatenate(list(map(scorer_targets, found, examples)), axis=1)
        x, quality, weight = x[weight > 0], quality[weight > 0], weight[weight > 0]
        outlines = sum(np.count_nonzero(np.bincount(example.labels.ravel())[1:]) for example in examples)
        # Candidates overlap, so the evidence grows with the outlines and not with the candidates.
        weight *= _EVIDENCE * np.sqrt(outlines) / max(quality.sum(), 1)
        centre = np.r_[weight @ x[:, :-1] / max(weight.sum(), 1e-9), 0]
        x, weights = x - centre, np.zeros(len(PRIORS))
        for _ in range(12):  # Newton's method
            answer = sigmoid(x @ weights)
            slope = x.T @ (weight * (answer - quality)) + _PRIOR_PRECISION * (weights - _PRIOR_WEIGHTS)
            weights -= np.linalg.solve(
                (x.T * (weight * answer * (1 - answer))) @ x + np.diag(_PRIOR_PRECISION), slope
            )
        weights[-1] -= weights @ centre
        weights[[_INNER_BORDER, _ABOVE_TYPICAL]] += _INNER_BORDER_LENIENCE, _SIZE_LENIENCE
        worth = _WORTH_IF_FILLED if fills_image else _WORTH
        least_area = min(_SPECK, (size / 4) ** 2)
        return cls(weights, size, worth, packed, not fills_image, _AREA_POWER, least_area)

    def quality(self, candidates: Candidates) -> np.ndarray:
        """Each candidate's quality, from 0 for no object at all to 1 for a perfect one."""
        return sigmoid(scorer_inputs(candidates, self.size) @ self.weights)

    def objects(self, candidates: Candidates, fills_image: bool) -> tuple[np.ndarray, np.ndarray]:
        """Labels of the best disjoint candidates, and the quality of each."""
        quality = self.quality(candidates)
        gain = quality - self.worth
        if self.packed:  # The gaps between the objects are candidates too.
            gain[scorer_inputs(candidates, self.size)[:, _INSIDE] < _LEAST_INSIDE] = 0
        if fills_image:  # A large gap is surely wrong there, so a poor object is better than none.
            last_resort = 0.01 * (quality - _HOPELESS)
            gain = np.where(candidates.area > _LARGE * self.size**2, np.maximum(gain, last_resort), gain)
        # Weighing by area keeps a good object from losing to the sum of its passable parts.
        gain *= candidates.area**self.area_power
        gain[0] = gain[candidates.area < self.least_area] = 0
        nodes, labels = candidates.choose(gain)
        return labels, quality[nodes]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that the model file stores."""
        choosing = self.worth, self.packed, self.smooth, self.area_power, self.least_area
        return {"judge": self.weights, "choosing": np.array(choosing)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], size: float) -> "CandidateScorer":
        """The scorer that `to_arrays` stored."""
        weights = stored_array(arrays, "judge", np.float64, _PRIOR_WEIGHTS.shape)
        stored = {**cls(weights, size).to_arrays(), **arrays}  # A version 1 file has only the weights.
        worth, packed, smooth, power, least_area = stored_array(stored, "choosing", np.float64, (5,)).tolist()
        return cls(weights, size, worth, bool(packed), bool(smooth), min(max(power, 0), 1), least_area)


def most_telling(examples: Sequence[Example]) -> list[Example]:
    """The few examples that the scorer needs: those with the most outline, and the last with rejections."""
    outlined = _first(sorted(examples, key=lambda example: -len(example.edge_points)), _ENOUGH_PIXELS)
    others = [example for example in reversed(examples) if not any(example is each for each in outlined)]
    return outlined + _first([each for each in others if each.rejected is not None], _ENOUGH_PIXELS // 2)


def _first(examples: list[Example], pixels: int) -> list[Example]:
    areas = np.cumsum([example.labels.size for example in examples])
    return examples[: np.searchsorted(areas, pixels) + 1]


def scorer_inputs(candidates: Candidates, size: float) -> np.ndarray:
    """A row for each candidate, with the columns that `PRIORS` names."""
    bulk = np.log(candidates.area / (np.pi / 4 * size**2))
    sizes = bulk.clip(max=0), bulk.clip(min=0), (bulk + 2).clip(max=0)
    return np.column_stack([candidates.features, *sizes, np.ones_like(bulk)])


def scorer_targets(candidates: Candidates, example: Example) -> np.ndarray:
    """Each node's quality, and a weight that is zero where the annotations do not tell."""
    inside, covers, match = _agreement(candidates, example.labels)
    known = (
        (inside > 0.4) | (covers > 0.5) | (_agreement(candidates, example.background.astype(int))[0] > 0.15)
    )
    quality, weight = np.interp(match, _QUALITY_IOUS, (0, 1)), known.astype(float)
    if example.rejected is not None:
        weight[(_agreement(candidates, example.rejected)[2] > 0.6) & (match < 0.5)] = _REJECTION_WEIGHT
    weight[0] = 0
    return np.array([quality, weight])


def _agreement(candidates: Candidates, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each node: its share on any label, the most of one label that it covers, and its best IoU."""
    shared = candidates.overlaps(labels).tocoo()
    nodes, own, other = shared.row, candidates.area[shared.row], np.bincount(labels.ravel())[shared.col]
    inside, covers, match = np.zeros((3, len(candidates.area)))
    np.add.at(inside, nodes, shared.data / own)
    np.maximum.at(covers, nodes, shared.data / other)
    np.maximum.at(match, nodes, shared.data / (own + other - shared.data))
    return inside, covers, match
