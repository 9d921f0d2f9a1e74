"""OD-MoE: one expert for each component of the labels (Levner, Greiner and Zhang, eq. 5 to 7)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage

from edgewise.learning.detector import Maps, TrainingData
from edgewise.learning.saved_arrays import stored_array
from edgewise.papers.od_moe.decomposition import Block, blocks, component_samples, components
from edgewise.papers.od_moe.filter_banks import REACH, Bank, filter_bank
from edgewise.papers.trees import Trees
from edgewise.runtime.progress import Progress, part_of, silent
from edgewise.runtime.threads import parallel_map
from edgewise.settings import Settings

SAMPLES = 20_000
TREE_SHAPE: dict[str, Any] = {"min_leaf": 10, "depth": 10}
_FEATURES_PER_SPLIT = 8
_LEAST_LEVEL = 0.35
_DEEPEST = 12


@dataclass(frozen=True)
class Lines:
    """T linear regressions on F features: (T, F) weights, (T,) intercepts and each feature's importance."""

    weights: np.ndarray
    intercepts: np.ndarray
    importance: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray) -> Self:
        """Least squares of (T, N) targets on (F, N) features, with a slight ridge as filters overlap."""
        mean, spread = features.mean(1, dtype=float), features.std(1, dtype=float) + 1e-6
        standard = (features - mean[:, None]) / spread[:, None]
        ridge = 1e-3 * features.shape[1] * np.eye(len(features))
        slopes = np.linalg.solve(standard @ standard.T + ridge, standard @ targets.T).T
        weights = slopes / spread
        parts = (weights, targets.mean(1) - weights @ mean, np.abs(slopes).sum(0))
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Each regression's (T, N) answer to (F, N) features."""
        return self.weights @ features + self.intercepts[:, None]

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays that the model file stores, with `prefix` before their names."""
        return {f"{prefix}_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str, count: int, features: int) -> Self:
        """The regressions that `to_arrays` stored."""
        shapes = {"weights": (count, features), "intercepts": (count,), "importance": (features,)}
        return cls(*(stored_array(arrays, f"{prefix}_{name}", np.float32, shapes[name]) for name in shapes))


def fit_regressors(
    kind: str, features: np.ndarray, targets: np.ndarray, rng: np.random.Generator, **tree_options: Any
) -> Trees | Lines:
    """One "tree" or "linear" regressor for each row of the targets."""
    if kind == "linear":
        return Lines.fit(features, targets)
    share = min(_FEATURES_PER_SPLIT / len(features), 1.0)
    return Trees.fit(features, targets, rng, feature_share=share, **TREE_SHAPE, **tree_options)


@dataclass(frozen=True)
class Experts:
    """Regressors from all of the image's components to each `contributing` component of the labels."""

    features: str
    alpha: int
    regressors: Trees | Lines

    @classmethod
    def fit(cls, data: TrainingData, progress: Progress = silent) -> Self:
        """The experts fitted on the complete regions. Raises InputError if there are none."""
        settings, rng = data.settings, data.rng
        bank = filter_bank(settings.features)
        features, targets = component_samples(data.examples, bank, SAMPLES, rng, part_of(progress, 0, 0.2))
        targets = targets[bank.contributing(settings.alpha)]
        regressors = fit_regressors(
            settings.expert, features, targets, rng, progress=part_of(progress, 0.2, 1)
        )
        return cls(settings.features, settings.alpha, regressors)

    @property
    def bank(self) -> Bank:
        """The filter bank that decomposes image and labels."""
        return filter_bank(self.features)

    @property
    def margin(self) -> int:
        """How far away a pixel can be and still change the maps."""
        return REACH * (2 if self.alpha else 1) + _DEEPEST

    def synthesis(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The paper's output L̃, (H, W) and without a mean, and the local mean that it leaves out."""
        border = REACH if self.alpha else 0

        def answer(block: Block) -> tuple[np.ndarray, np.ndarray]:
            inputs = components(self.bank, pixels, block, border)
            height, width = inputs.shape[1:]
            outputs = self.regressors.predict(inputs.reshape(len(inputs), -1)).reshape(-1, height, width)
            rest = outputs[-1, border : height - border, border : width - border].copy()
            return self.bank.synthesise(outputs[:-1], self.alpha), rest

        result = np.empty((2, *pixels.shape[:2]), np.float32)
        cover = blocks(pixels.shape)
        for (rows, cols), answers in zip(cover, parallel_map(answer, cover), strict=True):
            result[:, rows, cols] = answers
        return result[0], result[1]

    def maps(self, pixels: np.ndarray) -> Maps:
        """The maps of (H, W, C) normalised float32 pixels.

        `inside` is above a half where L̃ is above zero, unless the mean says that all is background.
        """
        detail, rest = self.synthesis(pixels)
        margin = np.minimum(detail, detail + rest - _LEAST_LEVEL)
        inside = (0.5 + 0.5 * np.tanh(6 * margin)).astype(np.float32)
        down, right = (ndimage.gaussian_filter(inside, 0.8, order) for order in ((1, 0), (0, 1)))
        depth = np.minimum(ndimage.distance_transform_edt(inside > 0.5) / _DEEPEST, 1).astype(np.float32)
        return Maps(np.minimum(2.2 * np.hypot(down, right), 1), np.arctan2(-down, -right), inside, depth)

    def importance(self) -> dict[str, float]:
        """The share of each channel and scale, over all orientations and experts."""
        bands = self.bank.component_bands
        weights = self.regressors.importance.astype(float) + 1e-9
        shares: dict[str, float] = {}
        for index, share in enumerate(weights / weights.sum()):
            name = f"Channel {index // len(bands)}: {bands[index % len(bands)]}"
            shares[name] = shares.get(name, 0) + float(share)
        return shares

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that the model file stores."""
        return self.regressors.to_arrays("experts")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings, channels: int) -> Self:
        """The experts that `to_arrays` stored."""
        bank = filter_bank(settings.features)
        count, features = len(bank.contributing(settings.alpha)), channels * len(bank.component_bands)
        kind = Lines if settings.expert == "linear" else Trees
        return cls(settings.features, settings.alpha, kind.from_arrays(arrays, "experts", count, features))
