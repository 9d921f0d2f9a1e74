"""Which candidates are whole objects: a logistic model, fitted on how they match the user's outlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.learning.detector import Example, Maps
from edgewise.learning.perceptron import sigmoid
from edgewise.learning.saved_arrays import stored_array
from edgewise.objects.candidates import Candidates, basins_of, candidates_of
from edgewise.runtime.threads import parallel_map

# What is believed before any tracing, and how widely each feature varies. After `Candidates.features`
# come the log of the area below the typical, above it, far below it, and a constant.
_SPREAD = np.array([0.12, 0.5, 0.2, 0.12, 0.13, 0.12, 0.17, 0.1, 0.13, 0.2, 1.4, 0.6, 0.9, 1])
_BELIEF = np.array([0.2, 0.5, -0.6, -0.7, -0.3, 0, 0.5, -0.7, 0.4, -0.2, 1.1, 0, 0.1, 0]) / _SPREAD
_FIRMNESS = np.r_[8 * _SPREAD[:-1] ** 2, 0.01]
_WORTH = 0.22  # a worse object costs the user more to remove than to add
_HOPELESS = 0.02  # a blank area scores below this
_LARGE = 1.5  # in squares of the typical diameter
_ENOUGH_PIXELS = 120_000


@dataclass(frozen=True)
class CandidateScorer:
    """`size` is a typical object's diameter, in pixels of the maps."""

    weights: np.ndarray
    size: float

    @classmethod
    def fit(
        cls, examples: Sequence[Example], maps: Sequence[Maps], fills_image: bool, size: float
    ) -> "CandidateScorer":
        """Learn from the candidates in a detector's `maps` of the examples."""
        found = parallel_map(lambda each: candidates_of(each, basins_of(each, fills_image)), maps)
        x = np.concatenate([_inputs(candidates, size) for candidates in found])
        quality, weight = np.concatenate(list(map(_targets, found, examples)), axis=1)
        x, quality, weight = x[weight > 0], quality[weight > 0], weight[weight > 0]
        outlines = sum(np.count_nonzero(np.bincount(example.labels.ravel())[1:]) for example in examples)
        # Candidates overlap, so the evidence grows with the outlines and not with the candidates.
        weight *= 18 * np.sqrt(outlines) / max(quality.sum(), 1)
        centre = np.r_[weight @ x[:, :-1] / max(weight.sum(), 1e-9), 0]
        x, weights = x - centre, np.zeros(len(_BELIEF))
        for _ in range(12):  # Newton's method
            answer = sigmoid(x @ weights)
            slope = x.T @ (weight * (answer - quality)) + _FIRMNESS * (weights - _BELIEF)
            weights -= np.linalg.solve(
                (x.T * (weight * answer * (1 - answer))) @ x + np.diag(_FIRMNESS), slope
            )
        weights[-1] -= weights @ centre
        return cls(weights, size)

    def quality(self, candidates: Candidates) -> np.ndarray:
        """For each node, from 0 for no object at all to 1 for a perfect one."""
        return sigmoid(_inputs(candidates, self.size) @ self.weights)

    def objects(self, candidates: Candidates, fills_image: bool) -> tuple[np.ndarray, np.ndarray]:
        """Labels of the best disjoint candidates, and the quality of each."""
        quality = self.quality(candidates)
        gain = quality - _WORTH
        if fills_image:  # A large gap is surely wrong there, so a poor object is better than none.
            last_resort = 0.01 * (quality - _HOPELESS)
            gain = np.where(candidates.area > _LARGE * self.size**2, np.maximum(gain, last_resort), gain)
        # Weighing by area keeps a good object from losing to the sum of its passable parts.
        gain *= candidates.area**0.65
        gain[0] = 0
        nodes, labels = candidates.choose(gain)
        return labels, quality[nodes]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"judge": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], size: float) -> "CandidateScorer":
        return cls(stored_array(arrays, "judge", np.float64, _BELIEF.shape), size)


def most_telling(examples: Sequence[Example]) -> list[Example]:
    """Enough to fit the scorer's few weights: those with the most outline, and the last with rejections."""
    outlined = _first(sorted(examples, key=lambda example: -len(example.edge_points)), _ENOUGH_PIXELS)
    others = [example for example in reversed(examples) if not any(example is each for each in outlined)]
    return outlined + _first([each for each in others if each.rejected is not None], _ENOUGH_PIXELS // 2)


def _first(examples: list[Example], pixels: int) -> list[Example]:
    areas = np.cumsum([example.labels.size for example in examples])
    return examples[: np.searchsorted(areas, pixels) + 1]


def _inputs(candidates: Candidates, size: float) -> np.ndarray:
    bulk = np.log(candidates.area / (np.pi / 4 * size**2))
    sizes = bulk.clip(max=0), bulk.clip(min=0), (bulk + 2).clip(max=0)
    return np.column_stack([candidates.features, *sizes, np.ones_like(bulk)])


def _targets(candidates: Candidates, example: Example) -> np.ndarray:
    """Each node's quality, and a weight that is zero where the annotations do not tell."""
    inside, covers, match = _agreement(candidates, example.labels)
    known = (
        (inside > 0.4) | (covers > 0.5) | (_agreement(candidates, example.background.astype(int))[0] > 0.15)
    )
    quality, weight = np.interp(match, (0.3, 0.9), (0, 1)), known.astype(float)
    if example.rejected is not None:
        weight[(_agreement(candidates, example.rejected)[2] > 0.6) & (match < 0.5)] = 5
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
