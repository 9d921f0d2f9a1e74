"""The random forest boundary detector P(x, y, α) = c(I(x, y, α)) of Horn and Berthold."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import ndimage

from edgewise.errors import InputError
from edgewise.learning.depth_target import depth_of
from edgewise.learning.detector import Example, Maps, TrainingData
from edgewise.learning.saved_arrays import stored_array
from edgewise.papers.horn_berthold import oriented_features
from edgewise.papers.horn_berthold.oriented_features import Cue, FeatureImage, oriented_cues, surrounding_cues
from edgewise.papers.trees import Trees
from edgewise.runtime.progress import Progress, heartbeat, part_of, silent
from edgewise.runtime.threads import parallel_map
from edgewise.settings import Settings

_ANGLES = np.linspace(-np.pi, np.pi, 12, endpoint=False, dtype=np.float32)
_BOUNDARY_TREES, _REGION_TREES = 16, 6
_SCOUTS, _HOPELESS = 2, 0.05
_POSITIVES, _REGION_SAMPLES = 4000, 16000
_BAND = 8
_USELESS = 0.5
_CHUNK = 8192

_Samples = tuple[np.ndarray, np.ndarray, np.ndarray]
"""(N, 2) points, their (N,) angles, and (T, N) targets."""


@dataclass(frozen=True)
class BoundaryForest:
    """The paper's forest for boundaries, and a small one of ours that tells which side is the object.

    Attributes
    ----------
    kept : ndarray of bool
        Which of the features' cues the boundary forest reads. The others are never computed.
    region
        Trees for `inside`, then as many for `depth`.
    """

    features: str
    channels: int
    kept: np.ndarray
    boundary: Trees
    region: Trees

    @classmethod
    def fit(cls, data: TrainingData, progress: Progress = silent) -> Self:
        """Random forests that tell the examples' edges from the grid round them and from random pixels."""
        examples, settings, rng = data.examples, data.settings, data.rng
        channels = examples[0].pixels.shape[2]
        edge_count = sum(len(example.edge_points) for example in examples)
        if not edge_count:
            raise InputError("every outline runs along the edge of the image: trace an object inside it")
        cues = _all_cues(settings.features, channels)
        choose = partial(
            _boundary_samples, rate=_POSITIVES / edge_count, share=_POSITIVES // len(examples), rng=rng
        )
        features, targets = _describe(examples, cues, choose)
        kept = np.ones(len(cues), bool)
        grow = partial(_grow, targets=targets, count=_BOUNDARY_TREES, rng=rng, min_leaf=3)
        boundary = grow(features, progress=part_of(progress, 0, 0.6))
        if settings.prune_features:
            kept = _cue_importance(boundary, cues) >= _USELESS * boundary.importance.sum() / len(cues)
            columns = np.repeat(kept, [cue.width for cue in cues])
            boundary = grow(features[columns], progress=part_of(progress, 0.6, 0.8))

        choose = partial(_region_samples, count=_REGION_SAMPLES // len(examples) + 4, rng=rng)
        features, targets = _describe(examples, surrounding_cues(channels), choose)
        last = part_of(progress, 0.8, 1)
        region = _grow(features, targets, _REGION_TREES, rng=rng, min_leaf=10, progress=last)
        return cls(settings.features, channels, kept, boundary, region)

    @property
    def margin(self) -> int:
        """How far away a pixel can be and still change the maps."""
        return oriented_features.MARGIN + 4

    @property
    def cues(self) -> list[Cue]:
        """The groups of features that the boundary forest reads."""
        return _kept_cues(self.features, self.channels, self.kept)

    def probability(self, features: np.ndarray) -> np.ndarray:
        """The classifier c, for (d, N) features. If the first trees see nothing, no more are asked."""
        votes = self.boundary[:_SCOUTS].predict(features).sum(0)
        hopeful = votes > _HOPELESS * _SCOUTS
        votes[hopeful] += self.boundary[_SCOUTS:].predict(features.compress(hopeful, axis=1)).sum(0)
        return votes / len(self.boundary)

    def maps(self, pixels: np.ndarray) -> Maps:
        """The maps of (H, W, C) normalised float32 pixels, from the forests' answers in every direction."""
        height, width = pixels.shape[:2]
        near, far = FeatureImage(pixels, self.cues), FeatureImage(pixels, surrounding_cues(self.channels))

        def answer(starts: np.ndarray) -> np.ndarray:
            chance = np.stack([self.probability(near.at(starts, way, run=width)) for way in _unit(_ANGLES)])
            votes = [self.region.predict(far.at(starts, way, run=width)) for way in _unit(_ANGLES[::3])]
            region = np.reshape(votes, (len(votes), 2, _REGION_TREES, -1)).mean((0, 2))
            return np.vstack([chance.max(0), _direction(chance), region])

        row_starts = np.c_[np.arange(height), np.zeros(height)]
        strips = np.array_split(row_starts, min(math.ceil(height * width / _CHUNK), height))
        answers = np.hstack(parallel_map(answer, strips), dtype=np.float32)
        boundary, angle, inside, depth = answers.reshape(4, height, width)
        return Maps(boundary, angle, ndimage.gaussian_filter(inside, 1), ndimage.gaussian_filter(depth, 1))

    def importance(self) -> dict[str, float]:
        """Each cue's share in the boundary forest; 0 for one that was dropped."""
        shares = np.zeros(len(self.kept))
        shares[self.kept] = _cue_importance(self.boundary, self.cues) + 1e-9
        names = [cue.name for cue in _all_cues(self.features, self.channels)]
        return dict(zip(names, (shares / shares.sum()).tolist(), strict=True))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that the model file stores."""
        return {"kept": self.kept, **self.boundary.to_arrays("boundary"), **self.region.to_arrays("region")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings, channels: int) -> Self:
        """The forests that `to_arrays` stored."""
        kept = stored_array(arrays, "kept", np.bool_, (len(_all_cues(settings.features, channels)),))
        near = sum(cue.width for cue in _kept_cues(settings.features, channels, kept))
        far = sum(cue.width for cue in surrounding_cues(channels))
        boundary = Trees.from_arrays(arrays, "boundary", count=_BOUNDARY_TREES, features=near)
        region = Trees.from_arrays(arrays, "region", count=2 * _REGION_TREES, features=far)
        return cls(settings.features, channels, kept, boundary, region)


def _direction(chance: np.ndarray) -> np.ndarray:
    """The normal between the angles tried, from P at each of them, (A, N)."""
    # Doubled angles let the two polarities of a ridge agree on its axis; the likelier one gives the sign.
    axis = np.angle(np.einsum("a,an->n", np.exp(2j * _ANGLES), chance**2)) / 2
    backwards = np.cos(axis - _ANGLES[chance.argmax(0)]) < 0
    return axis - backwards * np.copysign(np.pi, axis)


def _all_cues(features: str, channels: int) -> list[Cue]:
    """Left to choose, the forest also looks farther afield, which tells a rim from an object's texture."""
    return oriented_cues(features, channels) + (surrounding_cues(channels) if features == "auto" else [])


def _kept_cues(features: str, channels: int, kept: np.ndarray) -> list[Cue]:
    return [cue for cue, keep in zip(_all_cues(features, channels), kept, strict=True) if keep]


def _cue_importance(trees: Trees, cues: Sequence[Cue]) -> np.ndarray:
    return np.bincount(np.repeat(np.arange(len(cues)), [cue.width for cue in cues]), trees.importance)


def _grow(features: np.ndarray, targets: np.ndarray, count: int, **options: Any) -> Trees:
    """Return `count` trees for each target, each grown on its own share of the samples."""
    targets, share = np.repeat(targets, count, axis=0), len(features) ** -0.5
    return Trees.fit(features, targets, sample_share=0.6, feature_share=share, depth=16, **options)


def _describe(
    examples: Sequence[Example], cues: Sequence[Cue], choose: Callable[[Example], _Samples]
) -> tuple[np.ndarray, np.ndarray]:
    """The (d, N) features and (T, N) targets of the samples chosen in each example."""
    features, targets = [], []
    for example in examples:
        heartbeat()
        points, angles, target = choose(example)
        features.append(FeatureImage(example.pixels, cues).at(points, _unit(angles)))
        targets.append(target)
    return np.hstack(features), np.hstack(targets)


def _boundary_samples(example: Example, rate: float, share: int, rng: np.random.Generator) -> _Samples:
    """Ŝ, jittered by as much as whole pixels and our angles can miss it, and many more others."""
    count = math.ceil(rate * len(example.edge_points))
    chosen = rng.integers(max(len(example.edge_points), 1), size=(4, count))
    side = rng.choice([-1, 1], (4, count))
    reaches = (0, 0.5), (1, 3), (3, _BAND), (0, 1)  # on the boundary, beside it, far beside it, and askew
    offsets = side * np.stack([rng.uniform(low, high, count) for low, high in reaches])
    turns = rng.uniform(-1, 1, (4, count)) * np.pi / len(_ANGLES)
    turns[3] = side[0] * rng.uniform(np.pi / 4, 3 * np.pi / 4, count)
    normals = example.edge_normals[chosen]
    points = (example.edge_points[chosen] + offsets[..., None] * normals).reshape(-1, 2)
    angles = (np.arctan2(normals[..., 0], normals[..., 1]) + turns).ravel()

    # Where background is marked, or objects are, there is surely no boundary; elsewhere there seldom is.
    masks = ((example.valid, count), (example.labels > 0, 3 * count), (example.background, count + share))
    anywhere = np.vstack([_pick(mask & example.valid, wanted, rng) for mask, wanted in masks])
    points, angles = np.vstack([points, anywhere]), np.r_[angles, rng.uniform(-np.pi, np.pi, len(anywhere))]
    return points, angles, (np.arange(len(points)) < count)[None].astype(float)


def _region_samples(example: Example, count: int, rng: np.random.Generator) -> _Samples:
    inside = example.labels > 0
    rim = ndimage.binary_dilation(inside, iterations=3) & ~inside
    masks = ((inside, count // 2), (rim, count // 4), (example.background, count // 2))
    points = np.vstack([_pick(mask & example.valid, wanted, rng) for mask, wanted in masks])
    targets = np.stack([inside, depth_of(example.labels)])[:, points[:, 0], points[:, 1]]
    return points, rng.uniform(-np.pi, np.pi, len(points)), targets


def _pick(mask: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """So many random (row, col) of a mask; none of an empty one."""
    places = np.argwhere(mask)
    return rng.choice(places, count) if len(places) else places


def _unit(angles: np.ndarray) -> np.ndarray:
    return np.c_[np.sin(angles), np.cos(angles)]
