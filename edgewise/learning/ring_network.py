"""The default learner: a small network from the ring descriptor to boundary, inside and depth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from edgewise.features import ring_descriptor
from edgewise.features.blur import blur
from edgewise.learning.detector import Maps, TrainingData
from edgewise.learning.perceptron import HIDDEN, Layers, fit_network, forward, sigmoid
from edgewise.learning.pixel_samples import Samples, draw_samples
from edgewise.learning.saved_arrays import stored_array
from edgewise.runtime.progress import Progress, heartbeat
from edgewise.runtime.threads import parallel_map
from edgewise.settings import Settings

_QUICK = 24_000, 600  # samples, steps
_FULL = 200_000, 4000
_FINE_TUNING_STEPS = 80
_STRIP = 2**18  # pixels that one thread takes at a time


@dataclass(frozen=True)
class RingNetwork:
    """The default detector: a multilayer perceptron on each pixel's ring descriptor.

    A `checkerboard` one looks only at every other pixel, which is nearly as good in half the time.
    """

    layers: Layers
    checkerboard: bool = False
    margin = ring_descriptor.MARGIN

    @classmethod
    def fit(cls, data: TrainingData, progress: Progress) -> Self:
        """A network trained on augmented samples of the examples."""
        count, steps = _QUICK if data.quick else _FULL
        samples = draw_samples(data.examples, count, data.outlines, data.fills_image, data.rng)
        return cls(fit_network(samples, steps, jitter_for(data.outlines), data.rng, progress))

    def fine_tuned(self, samples: Sequence[Samples], outlines: int, rng: np.random.Generator) -> Self:
        """This network after a few more steps, for a user who is waiting to see what it finds."""
        layers = fit_network(samples, _FINE_TUNING_STEPS, jitter_for(outlines), rng, start=self.layers)
        return replace(self, layers=layers, checkerboard=True)

    def maps(self, pixels: np.ndarray) -> Maps:
        """The maps of (H, W, C) normalised float32 pixels."""
        height, width, _ = pixels.shape
        count = 1 if height < 4 * self.margin else 2 * math.ceil(height * width / (2 * _STRIP))
        edges = [*(height // count // 2 * 2 * np.arange(count)), height]
        logits = np.hstack(parallel_map(lambda rows: self._logits(pixels, *rows), pairwise(edges)))
        boundary, inside, depth = sigmoid(blur(logits, 0.9))  # averages the ring descriptor's four turns
        return Maps(boundary, ridge_angle(boundary), inside, depth)

    def _logits(self, pixels: np.ndarray, start: int, stop: int) -> np.ndarray:
        top = max(start - self.margin, 0)
        lattice = ring_descriptor.lattice_of(ring_descriptor.planes_of(pixels[top : stop + self.margin]))
        logits = np.zeros((stop - start, 2, math.ceil(pixels.shape[1] / 2), 3), np.float32)
        for row, out in enumerate(logits, start - top):
            heartbeat()
            described = ring_descriptor.describe_row(lattice, row, checkerboard=self.checkerboard)
            answers = forward(self.layers, described.reshape(-1, described.shape[2]).T)
            if self.checkerboard:  # the blur that follows spreads each answer over the gaps
                out[row % 2] = 2 * answers
            else:
                out[:] = answers.reshape(out.shape)
        return logits.transpose(3, 0, 2, 1).reshape(3, len(logits), -1)[..., : pixels.shape[1]]

    def importance(self) -> dict[str, float]:
        """Each channel's and cue's share of the first layer's squared weights."""
        points, cues = ring_descriptor.POINTS, ring_descriptor.CUES
        share = np.square(self.layers[0][:-1]).sum(axis=1).reshape(len(points), -1)[1:].sum(axis=0)
        names = [*(f"channel {index}" for index in range(len(share) - len(cues))), *cues]
        return dict(zip(names, (share / share.sum()).tolist(), strict=True))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that the model file stores."""
        layers = {f"layer{index}": layer for index, layer in enumerate(self.layers)}
        return layers | {"checkered": np.array([self.checkerboard])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings, channels: int) -> Self:
        """The network that `to_arrays` stored."""
        sizes = len(ring_descriptor.POINTS) * (channels + len(ring_descriptor.CUES)), *HIDDEN, 3
        shapes = ((inputs + 1, outputs) for inputs, outputs in pairwise(sizes))
        layers = [stored_array(arrays, f"layer{i}", np.float32, shape) for i, shape in enumerate(shapes)]
        return cls(layers, stored_array(arrays, "checkered", np.bool_, (1,)).item())


def jitter_for(outlines: int) -> float:
    """The noise on the inputs that keeps a network from learning so many outlines by heart."""
    return max(0.7 / outlines ** (1 / 3), 0.2)


def ridge_angle(boundary: np.ndarray) -> np.ndarray:
    """The direction in which the map falls off fastest on both sides."""
    smooth = np.pad(blur(boundary, 1), 1, "edge")
    vertical_less_horizontal = smooth[2:, 1:-1] + smooth[:-2, 1:-1] - smooth[1:-1, 2:] - smooth[1:-1, :-2]
    diagonal = smooth[2:, 2:] + smooth[:-2, :-2] - smooth[2:, :-2] - smooth[:-2, 2:]
    return np.arctan2(-diagonal / 2, vertical_less_horizontal) / 2
