"""Teaching a network new outlines without the images that it first learned from.

Its own answers round the outlines stand in for those images (learning without forgetting), and it then moves
only a part of the way to what it has learned (weight-space ensembling).
"""

from collections.abc import Sequence

import numpy as np

from edgewise.learning.detector import Example, TrainingData
from edgewise.learning.perceptron import fit_network, forward, sigmoid
from edgewise.learning.pixel_samples import INSIDE, Samples, describe_varied, draw_samples
from edgewise.learning.ring_network import RingNetwork, jitter_for
from edgewise.runtime.progress import Progress

_QUICK = 15_000, 300  # samples, steps
_FULL = 50_000, 1000  # for a few outlines, and up to four times as much for many
_FEW = 10
_OWN_SHARE = 0.5  # of the samples
_ANYWHERE = 0.15  # the chance of a pixel that it takes for background, against 1 more in an object
_PROBES = 4000


def skill_on(network: RingNetwork, data: TrainingData) -> float:
    """The correlation of the network's answers with what the outlines teach of inside and depth."""
    parts = draw_samples(data.examples, _PROBES, data.outlines, True, data.rng)
    answers = np.concatenate([sigmoid(forward(network.layers, part.x)) for part in parts])
    targets = np.concatenate([part.y for part in parts])
    first = INSIDE + data.fills_image  # Where objects fill the image, all is inside.
    a, b = (each[:, first:] - each[:, first:].mean(axis=0) for each in (answers, targets))
    return float(np.mean((a * b).mean(axis=0) / (a.std(axis=0) * b.std(axis=0) + 1e-9)))


def taught(
    network: RingNetwork,
    data: TrainingData,
    surroundings: Sequence[Example],
    weight: float,
    progress: Progress,
) -> RingNetwork:
    """The network after learning the examples, which have a `weight` from 0 to 1 against what it knows.

    In the `surroundings`, it is held to its own answers.
    """
    count, steps = _QUICK if data.quick else np.multiply(_FULL, np.clip(data.outlines // _FEW, 1, 4)).tolist()
    samples = draw_samples(data.examples, count, data.outlines, data.fills_image, data.rng)
    rate = _OWN_SHARE * count / max(sum(example.labels.size for example in surroundings), 1)
    for example in surroundings:
        samples += _own_answers(network, example, int(rate * example.labels.size), data.rng)
    jitter = jitter_for(data.outlines)
    tuned = fit_network(samples, steps, jitter, data.rng, progress, start=network.layers, gently=True)
    share = np.float32(weight / (2 - weight))  # Half the odds: a pruned network has little to spare.
    layers = [old + share * (new - old) for old, new in zip(network.layers, tuned, strict=True)]
    return RingNetwork(layers, checkerboard=data.quick)


def _own_answers(
    network: RingNetwork, example: Example, count: int, rng: np.random.Generator
) -> list[Samples]:
    """The network's answers at `count` pixels that no annotation speaks of. Empty if there are none."""
    unknown = np.argwhere(example.valid & ~example.background & (example.labels == 0))
    if not (len(unknown) and count):
        return []
    x = describe_varied(example.pixels, rng.choice(unknown, 2 * count), rng)
    y = sigmoid(forward(network.layers, x))
    chance = _ANYWHERE + y.max(axis=1).astype(float)
    kept = rng.choice(len(y), count, p=chance / chance.sum())
    return [Samples(x[kept], y[kept], np.ones((count, 3), np.float32), np.zeros(count, bool))]
