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
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.clicks import GOOD, aim, objects_of, ready_sam, scenes_of, some, unmatched, without_model
from benchmarks.running import row, table
from benchmarks.sets import sets
from edgewise.editing.clicking import ranking
from edgewise.editing.clicking.prompt import Prompt
from edgewise.editing.clicking.shapes import shapes_round
from edgewise.editing.clicking.surroundings import Scene
from edgewise.learning.perceptron import Layers, forward

_MISSED, _ANY, _BARE = 60, 16, 16  # clicks on an image: on missed objects, on any, and with no model
_NETWORKS = 4


@dataclass(frozen=True)
class Click:
    """The shapes of one click: their inputs, and their IoUs with the object and with each other."""

    inputs: np.ndarray
    ious: np.ndarray
    overlap: np.ndarray
    is_missed: bool


def clicks_on(scene: Scene, truth: np.ndarray, rng: np.random.Generator) -> Iterator[Click]:
    """Clicks as they come in a session: with and without SAM, a model, and outlined neighbours."""
    objects, bare = objects_of(truth), without_model(scene)
    missed = unmatched(objects, [each.geometry for each in scene.proposals])
    for seen, chosen in (
        (scene, some(2 * missed, _MISSED, rng)),
        (scene, some(objects, _ANY, rng)),
        (bare, some(objects, _BARE, rng)),
    ):
        sam = ready_sam(seen)
        for real in chosen:
            share = rng.choice([0, 0, 0.5])
            taken = [each for each in objects if each is not real and rng.random() < share]
            point = aim(real, rng, rng.uniform(0.04, 0.14))
            around = replace(seen, taken=taken).round_about(point)
            uses_sam = rng.random() < 0.75
            shapes = shapes_round(
                around, sam.masks(Prompt(inside=(point,)), around.window) if uses_sam else []
            )
            if shapes:
                overlap = ranking.overlaps(
                    np.array([around.window.rasterize([real]) > 0, *(s.mask for s in shapes)])
                )
                inputs = ranking.ranking_inputs(around, shapes, overlap[1:, 1:])
                yield Click(
                    inputs, overlap[0, 1:], overlap[1:, 1:], seen is scene and uses_sam and real in missed
                )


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


def main(data: Path) -> None:
    clicks = {}
    for folder in sets(data):
        rng = np.random.default_rng(0)
        scenes = (each for budget in ("more", "few") for each in scenes_of(folder, "train", 2, budget))
        clicks[folder.name] = [click for each in scenes for click in clicks_on(*each, rng)]
    table("Missed objects outlined", "Clicks", "By the best shape", "By a network fitted on the other sets")
    for name, own in clicks.items():
        layers = fit([click for other in clicks if other != name for click in clicks[other]])
        ious = [(c.ious.max(), c.ious[forward(layers, c.inputs).argmax()]) for c in own if c.is_missed]
        row(name, len(ious), *np.mean(np.reshape(ious, (-1, 2)) > GOOD, axis=0))
    np.savez_compressed(ranking.WEIGHTS, *fit([click for own in clicks.values() for click in own]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
