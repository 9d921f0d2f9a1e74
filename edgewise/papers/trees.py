"""Regression trees as plain arrays: scikit-learn grows them, and a kernel of ours applies them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numba
import numpy as np

from edgewise.learning.saved_arrays import stored_array
from edgewise.runtime.progress import Progress, silent
from edgewise.runtime.threads import parallel_map

MAX_DEPTH = 32
_BLOCK = 64


@dataclass(frozen=True)
class Trees:
    """T trees of M nodes in all, over F features.

    Attributes
    ----------
    roots : (T,) ndarray of uint32
    feature, threshold : (M,) ndarray of uint32 and float32
        A sample goes to a node's second child if this feature is above the threshold.
    children : (M, 2) ndarray of uint32
        A leaf is its own child.
    value : (M,) ndarray of float32
    importance : (F,) ndarray of float32
        Each feature's share of the variance that a tree explains, summed over the trees.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    importance: np.ndarray

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        targets: np.ndarray,
        rng: np.random.Generator,
        *,
        sample_share: float = 1.0,
        feature_share: float = 1.0,
        min_leaf: int = 5,
        depth: int = MAX_DEPTH,
        progress: Progress = silent,
    ) -> Self:
        """One regression tree on (F, N) features for each row of (T, N) targets.

        Each tree sees a random share of the samples, and each split a random share of the features.
        """
        from sklearn.tree import DecisionTreeRegressor  # slow to import, and only training needs it

        seeds = rng.integers(2**31, size=len(targets))

        def grow(index: int) -> DecisionTreeRegressor:
            progress(index / len(targets))
            target, seed = targets[index], seeds[index]
            seen = np.random.default_rng(seed).permutation(len(target)) < sample_share * len(target)
            tree = DecisionTreeRegressor(
                max_depth=depth, min_samples_leaf=min_leaf, max_features=feature_share, random_state=seed
            )
            return tree.fit(features.T, target, sample_weight=seen.astype(float))

        grown = parallel_map(grow, range(len(targets)))
        nodes = [tree.tree_ for tree in grown]
        counts = [tree.node_count for tree in nodes]
        roots = np.cumsum(counts) - counts
        children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in nodes])
        own = np.arange(len(children))[:, None]
        return cls(
            roots.astype(np.uint32),
            np.concatenate([tree.feature for tree in nodes]).clip(0).astype(np.uint32),
            np.concatenate([tree.threshold for tree in nodes]).astype(np.float32),
            np.where(children < 0, own, children + np.repeat(roots, counts)[:, None]).astype(np.uint32),
            np.concatenate([tree.value.ravel() for tree in nodes]).astype(np.float32),
            np.array([tree.feature_importances_ for tree in grown]).sum(axis=0).astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.roots)

    def __getitem__(self, which: slice) -> Self:
        return replace(self, roots=np.ascontiguousarray(self.roots[which]))

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Each tree's (T, N) float32 answer to (F, N) features."""
        if features.ndim != 2 or len(features) != len(self.importance):
            raise ValueError(f"features must have shape ({len(self.importance)}, N), got {features.shape}")
        features = np.ascontiguousarray(features, np.float32)
        return _descend(features, self.roots, self.feature, self.threshold, self.children, self.value)

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays that the model file stores, with `prefix` before their names."""
        return {f"{prefix}_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str, count: int, features: int) -> Self:
        """The trees that `to_arrays` stored, for so many trees and features. Every index is checked."""
        value = stored_array(arrays, f"{prefix}_value", np.float32, (None,))
        nodes = len(value)
        return cls(
            stored_array(arrays, f"{prefix}_roots", np.uint32, (count,), below=nodes),
            stored_array(arrays, f"{prefix}_feature", np.uint32, (nodes,), below=features),
            stored_array(arrays, f"{prefix}_threshold", np.float32, (nodes,)),
            stored_array(arrays, f"{prefix}_children", np.uint32, (nodes, 2), below=nodes),
            value,
            stored_array(arrays, f"{prefix}_importance", np.float32, (features,)),
        )


@numba.njit(cache=True, nogil=True)
def _descend(
    features: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """Takes a block of samples down one level at a time: no branch to mispredict, and a bounded loop."""
    count = features.shape[1]
    answers = np.empty((len(roots), count), np.float32)
    at = np.empty(_BLOCK, np.uint32)
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        block = features[:, start : start + size]
        for tree in range(len(roots)):
            for n in range(size):
                at[n] = roots[tree]
            for _ in range(MAX_DEPTH):
                moved = False
                for n in range(size):
                    node = at[n]
                    at[n] = children[node, np.uint32(block[feature[node], n] > threshold[node])]
                    moved |= at[n] != node
                if not moved:
                    break
            for n in range(size):
                answers[tree, start + n] = value[at[n]]
    return answers
