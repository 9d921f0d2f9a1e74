"""Fit the network that ranks a click's shapes, on the training images: python -m benchmarks.fit_clicks DATA.

It prints how each set fares with a network that has not seen that set, and then writes the one fitted on all.
"""

import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag
from shapely.geometry.base import BaseGeometry
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.clicks import (
    GOOD,
    aim,
    boxed,
    objects_of,
    ready_sam,
    scene_of,
    some,
    trained,
    unmatched,
    without_model,
)
from benchmarks.running import row, table
from benchmarks.sets import read_part, sets
from edgewise.editing.click_to_outline import shapes_of, surroundings_of
from edgewise.editing.clicking import ranking
from edgewise.editing.clicking.prompt import Prompt
from edgewise.editing.clicking.surroundings import Scene
from edgewise.learning.dense_layer import Layers
from edgewise.learning.perceptron import forward

_MISSED, _ANY = 24, 10  # the most clicks on an image: on the objects that one model missed, and on any
_NETWORKS = 4


@dataclass(frozen=True)
class Click:
    """The shapes of one click: their inputs, and their IoUs with the object."""

    inputs: np.ndarray
    ious: np.ndarray
    is_missed: bool


def clicks_in(folder: Path) -> Iterator[Click]:
    """Clicks and boxes on a set's training images. Weaker and mis-scaled models give more kinds of miss."""
    rng = np.random.default_rng(0)
    best, *weaker = (trained(folder, budget) for budget in ("more", "few", "first"))
    models = [best, *(replace(model, partner=None) for model in weaker)]
    for image, truth in read_part(folder, "train"):
        objects, scenes = objects_of(truth), [scene_of(model, image) for model in models]
        scenes.append(
            scene_of(replace(best, partner=None).suited_to(image).scaled(1.3).with_amount(-0.3), image)
        )
        for scene in scenes:
            missed = unmatched(objects, [each.geometry for each in scene.proposals])
            yield from _clicks_on(scene, some(missed, _MISSED, rng), objects, rng, are_missed=True)
        for scene in scenes[0], without_model(scenes[0]):
            yield from _clicks_on(scene, some(objects, _ANY, rng), objects, rng, are_missed=False)


def _clicks_on(
    scene: Scene,
    chosen: list[BaseGeometry],
    objects: list[BaseGeometry],
    rng: np.random.Generator,
    *,
    are_missed: bool,
) -> Iterator[Click]:
    """As they come in a session: with and without SAM, and with and without outlined neighbours."""
    sam = ready_sam(scene) if chosen else None
    for real in chosen:
        prompts = [Prompt(inside=(aim(real, rng, rng.uniform(0.03, 0.12)),)), boxed(real, rng)]
        for prompt in prompts[: 1 + (rng.random() < 0.2)]:
            share, uses_sam = rng.choice([0, 0, 0, 0.5]), rng.random() < 0.85
            taken = [each for each in objects if each is not real and rng.random() < share]
            around = surroundings_of(replace(scene, taken=taken), prompt)
            if shapes := shapes_of(around, prompt, sam if uses_sam else None):
                overlap = ranking.overlaps(
                    np.array([around.window.rasterize([real]) > 0, *(s.mask for s in shapes)])
                )
                inputs = ranking.ranking_inputs(around, shapes, overlap[1:, 1:], prompt.box)
                yield Click(inputs, overlap[0, 1:], are_missed and uses_sam and not prompt.box)


def fit(clicks: Sequence[Click]) -> Layers:
    """The mean of a few small networks as one. Its answer is how surely a shape is right, from 0 to 1."""
    x, ious = (np.concatenate([vars(click)[name] for click in clicks]) for name in ("inputs", "ious"))
    mean, spread = x.mean(axis=0), x.std(axis=0) + 0.02
    x, y = (x - mean) / spread, np.interp(ious, (0, 0.4, 0.75, 1), (0, 0.15, 0.9, 1)).astype("f4")
    options = {"hidden_layer_sizes": (32, 16), "alpha": 0.2, "learning_rate_init": 0.002, "max_iter": 8}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        networks = [MLPRegressor(**options, random_state=seed).fit(x, y) for seed in range(_NETWORKS)]
    first, second, last = zip(*(network.coefs_ for network in networks), strict=True)
    offsets = [
        np.concatenate(each) for each in zip(*(network.intercepts_ for network in networks), strict=True)
    ]
    weights = np.hstack(first) / spread[:, None]
    return [
        np.vstack([weights, offsets[0] - mean @ weights]),
        np.vstack([block_diag(*second), offsets[1]]),
        np.vstack([*last, offsets[2].sum()]) / _NETWORKS,
    ]


def refit(data: Path) -> None:
    clicks = {folder.name: list(clicks_in(folder)) for folder in sets(data)}
    table("Missed objects outlined", "Clicks", "By the best shape", "By a network fitted on the other sets")
    for name, own in clicks.items():
        layers = fit([click for other in clicks if other != name for click in clicks[other]])
        ious = [(c.ious.max(), c.ious[forward(layers, c.inputs).argmax()]) for c in own if c.is_missed]
        row(name, len(ious), *np.mean(np.reshape(ious, (-1, 2)) > GOOD, axis=0))
    np.savez_compressed(ranking.WEIGHTS, *fit([click for own in clicks.values() for click in own]))


if __name__ == "__main__":
    refit(Path(sys.argv[1]))
