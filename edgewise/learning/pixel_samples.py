"""The default learner's training samples: where they are taken, how they are varied, what they teach."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from edgewise.features import ring_descriptor
from edgewise.learning.depth_target import depth_of
from edgewise.learning.detector import Example
from edgewise.runtime.threads import parallel_map

INSIDE = 1
"""Its place among the three targets: boundary, inside and depth."""

_OUTSIDE = 3  # pixels beyond an outline that are known not to be that object
_SHARES = np.array([1, 0.25, 0.15])  # outlined, background, unknown
_BOUNDARY_SIGMA = 1.1
_ENOUGH = 5000  # samples to estimate the covariance of the inputs
# How far samples are varied: scale and contrast as logarithms, brightness and tint in standard deviations.
_SCALE = -0.45, 0.45
_CONTRAST = -0.8, 0.4
_BRIGHTNESS = 0.2
_TINT = 0.1


@dataclass(frozen=True)
class Samples:
    """Descriptions (N, D), and their targets with the weight of each (N, 3).

    `guessed` (N,) marks untraced pixels, offered as background only because most pixels are.
    """

    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    guessed: np.ndarray


def some_inputs(parts: Sequence[Samples]) -> np.ndarray:
    """The descriptions of an even choice of the samples, enough to show how the inputs go together."""
    every = math.ceil(sum(len(part.y) for part in parts) / _ENOUGH)
    return np.concatenate([part.x[::every] for part in parts])


def draw_samples(
    examples: Sequence[Example], count: int, outlines: int, fills_image: bool, rng: np.random.Generator
) -> list[Samples]:
    """About `count` samples, in a part for each example that got any."""
    return [part for part, at in located_samples(examples, count, outlines, fills_image, rng) if len(at)]


def located_samples(
    examples: Sequence[Example], count: int, outlines: int, fills_image: bool, rng: np.random.Generator
) -> list[tuple[Samples, np.ndarray]]:
    """Each example's part of about `count` samples, and their flat indices in it.

    Untraced pixels are offered as background the more, the more `outlines` show what an object is, and
    never where objects fill the image.
    """
    taught = parallel_map(_teach, examples)
    totals = np.sum([[chance.sum() for chance in chances] for _, chances in taught], axis=0)
    shares = _SHARES * (1, 1, (not fills_image) * min(0.1 + outlines / 15, 1))
    rates = count * shares / shares.sum() / np.maximum(totals, 1e-9)

    def draw(
        job: tuple[Example, tuple[np.ndarray, np.ndarray], np.random.Generator],
    ) -> tuple[Samples, np.ndarray]:
        example, (targets, chances), own = job
        expected = np.cumsum(rates @ chances.reshape(3, -1))
        at = np.searchsorted(expected, np.arange(own.random(), expected[-1]))
        guessed = chances[2].ravel()[at] > 0
        weight = np.where(guessed[:, None], np.arange(3) == INSIDE, True).astype(np.float32)
        x = describe_varied(example.pixels, np.column_stack(np.unravel_index(at, example.labels.shape)), own)
        if fills_image:  # beyond an outline lies another object, of unknown depth
            weight[(example.labels.take(at) == 0) & ~example.background.take(at), INSIDE:] = 0
        return Samples(x, targets.reshape(-1, 3)[at], weight, guessed), at

    return parallel_map(draw, zip(examples, taught, rng.spawn(len(examples)), strict=True))


def _teach(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 3) targets, and (3, H, W) chances of being drawn as outlined, background and unknown."""
    labels = example.labels
    on_edge = np.zeros(labels.shape, np.uint8)
    on_edge[tuple(np.rint(example.edge_points).astype(int).T)] = 1
    near = ndimage.maximum_filter(on_edge, 2 * _OUTSIDE + 1) > 0
    away = np.full(labels.shape, np.inf, np.float32)
    away[near] = KDTree(example.edge_points).query(np.argwhere(near))[0]
    targets = np.dstack([np.exp(-0.5 * (away / _BOUNDARY_SIGMA) ** 2), labels > 0, depth_of(labels)])

    outlined = ((labels > 0) | (away < _OUTSIDE)) & example.valid
    background = example.background & ~outlined
    # Large objects must not drown out small ones.
    areas = np.bincount(labels.ravel()).astype(np.float32)
    owner = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 2 * _OUTSIDE + 1))
    areas[0] = 500  # for open pieces of boundary
    chances = [
        outlined * (np.maximum(areas, 50) ** -0.3)[owner],
        background,
        example.valid & ~outlined & ~background,
    ]
    return targets, np.array(chances, np.float32)


def describe_varied(pixels: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The descriptions of (N, 2) points, each under a turn, mirror, scale, contrast and tint of its own."""
    count, channels = len(centres), pixels.shape[2]
    turn, scale = rng.uniform(0, 2 * np.pi, count), np.exp(rng.uniform(*_SCALE, count))
    cos, sin, mirror = scale * np.cos(turn), scale * np.sin(turn), rng.choice([-1, 1], count)
    axes = np.stack([cos, -sin * mirror, sin, cos * mirror], axis=1).reshape(-1, 2, 2)

    gain = np.exp(rng.uniform(*_CONTRAST, count))
    usual = pixels[::4, ::4].reshape(-1, channels)
    middle = np.median(usual, axis=0)
    tint = rng.normal(0, _BRIGHTNESS, (count, 1)) + rng.normal(0, _TINT, (count, channels)) * (channels > 1)
    offset = middle * (1 - gain[:, None]) + tint * usual.std()
    described = ring_descriptor.describe_points(
        ring_descriptor.planes_of(pixels), centres.astype(float), axes, gain, offset
    )
    return described.reshape(np.prod(described.shape[:2]), count).T
