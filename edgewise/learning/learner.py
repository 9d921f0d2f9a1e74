"""The default learner: a small network that reads the stencil and answers boundary, inside and depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from edgewise.errors import InputError
from edgewise.features import stencil
from edgewise.learning.detector import Example, Maps
from edgewise.learning.network import Layers, fit_network, forward, sigmoid
from edgewise.progress import Progress
from edgewise.settings import Settings
from edgewise.threads import parallel_map


@dataclass(frozen=True)
class StencilNetwork:
    layers: Layers
    margin = 36

    @classmethod
    def fit(
        cls, examples: Sequence[Example], quick: bool, rng: np.random.Generator, progress: Progress
    ) -> Self:
        prepared = parallel_map(_targets, examples)
        total = sum(chance.sum() for _, _, chance in prepared)
        xs, ys, ws = [], [], []
        for example, (target, weight, chance) in zip(examples, prepared):
            count = int(40_000 * chance.sum() / total)
            if not count:
                continue
            at = rng.choice(chance.size, count, p=chance.ravel() / chance.sum())
            centres = np.column_stack(np.unravel_index(at, chance.shape)).astype(float)
            turn, size = rng.uniform(0, 7, count), np.exp(rng.uniform(-0.25, 0.25, count))
            cos, sin, flip = size * np.cos(turn), size * np.sin(turn), rng.choice([-1, 1], count)
            axes = np.stack([cos, -sin * flip, sin, cos * flip], 1).reshape(-1, 2, 2)
            planes = stencil.planes_of(example.pixels)
            x = np.empty((count, len(stencil.POINTS), planes.shape[3]), np.float32)
            stencil.gather_turned(planes, stencil.POINTS, centres, axes, x)
            x[..., :-2] *= np.exp(rng.uniform(-0.25, 0.25, (count, 1, 1)))
            xs.append(x.reshape(count, -1))
            ys.append(target.reshape(-1, 3)[at])
            ws.append(weight.reshape(-1, 3)[at])
        order = rng.permutation(sum(map(len, xs)))
        x, y, w = (np.concatenate(part)[order] for part in (xs, ys, ws))
        return cls(fit_network(x, y, w, hidden=(64, 32), steps=500, rng=rng, progress=progress))

    def maps(self, pixels: np.ndarray) -> Maps:
        planes = stencil.planes_of(pixels)
        x = np.empty((pixels.shape[1], len(stencil.POINTS), planes.shape[3]), np.float32)
        logits = np.empty((*pixels.shape[:2], 3), np.float32)
        for row in range(len(pixels)):
            stencil.gather_row(planes, stencil.POINTS, row, x)
            logits[row] = forward(self.layers, x.reshape(len(x), -1))
        boundary, inside, depth = np.ascontiguousarray(np.moveaxis(sigmoid(logits), 2, 0))
        rr, rc, cc = (
            ndimage.gaussian_filter(boundary, 1.2, order=order) for order in ((2, 0), (1, 1), (0, 2))
        )
        return Maps(boundary, 0.5 * np.arctan2(-2 * rc, rr - cc), inside, depth)

    def importance(self) -> dict[str, float]:
        share = (self.layers[0][0] ** 2).sum(axis=1).reshape(len(stencil.POINTS), -1).sum(axis=0)
        names = [f"channel {index}" for index in range(len(share) - 2)] + ["edge strength", "local contrast"]
        return dict(zip(names, (share / share.sum()).tolist(), strict=True))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"layer{i}": np.vstack(layer) for i, layer in enumerate(self.layers)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings, channels: int) -> Self:
        layers = [arrays[f"layer{i}"] for i in range(3)]
        if len(layers[0]) != len(stencil.POINTS) * (channels + 2) + 1:
            raise InputError("the network does not fit its features")
        return cls([(layer[:-1], layer[-1]) for layer in layers])


def _targets(example: Example) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels = example.labels
    depth = np.zeros(labels.shape, np.float32)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            distance = ndimage.distance_transform_edt(np.pad(labels[box] == label, 1))[1:-1, 1:-1]
            depth[box] += distance / distance.max()
    pixels = np.indices(labels.shape).reshape(2, -1).T
    away = KDTree(example.edge_points).query(pixels, distance_upper_bound=4)[0].reshape(labels.shape)
    known = ((labels > 0) | (away < 3) | example.background) & example.valid
    target = np.dstack([np.exp(-0.5 * away**2), labels > 0, depth]).astype(np.float32)
    unknown = ~known & example.valid
    chance = known * np.where(example.background, 0.5, 1) + 0.02 * unknown
    return target, np.ones_like(target), chance
