"""The default learner: a small network from the ring descriptor to boundary, inside and depth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numba
import numpy as np

from edgewise.errors import InputError
from edgewise.features import ring_descriptor
from edgewise.features.blur import blur
from edgewise.features.ring_descriptor import GROUP, describe_groups, lattice_of, offsets_in
from edgewise.learning.dense_layer import Layers, aligned_zeros, apply_layer, in_fours
from edgewise.learning.detector import Maps, TrainingData
from edgewise.learning.perceptron import HIDDEN, fit_network, inputs_of, sigmoid
from edgewise.learning.pixel_samples import Samples, draw_samples
from edgewise.learning.pruning import pruned
from edgewise.learning.saved_arrays import stored_array
from edgewise.runtime.progress import Progress, heartbeat, part_of
from edgewise.runtime.threads import parallel_map
from edgewise.settings import Settings

SURE = 3.0
"""The size of a logit that leaves no doubt. Doubt fades in below it, so that the maps have no steps."""

_QUICK = 24_000, 600, (128, *HIDDEN)  # samples, steps, and the inputs to each layer that pruning leaves
_FULL = 200_000, 2000, (112, 48, 16)  # On held-out images these do as well as all, after `_PRUNED_STEPS`.
_PRUNED_STEPS = 10_000
_FINE_TUNING_STEPS = 80
_STRIP = 2**18  # pixels that one thread takes at a time
_RUN = 512  # pixels that go through the network together, within the processor's cache
_TURNS = {(0, 0): 0, (1, 0): 1, (0, 1): 2, (1, 1): 3}  # of the ring, by a pixel's place in its 2 × 2 block
_DIAGONAL_TURNS = {(0, 0): 0, (1, 1): 2}


@dataclass(frozen=True)
class RingNetwork:
    """The default detector: a multilayer perceptron on each pixel's ring descriptor.

    The four pixels of each 2 × 2 block see the ring descriptor in its four quarter turns. Blurring the
    answers thus averages over the turns, for the price of one.

    Attributes
    ----------
    checkerboard
        It looks only at every other pixel, which is nearly as good in half the time.
    sparing
        Where it is sure of a block's first pixel, that answer stands for the other three. Networks from
        version 1 model files look at all four.
    """

    layers: Layers
    checkerboard: bool = False
    sparing: bool = True
    margin = ring_descriptor.MARGIN

    @classmethod
    def fit(cls, data: TrainingData, progress: Progress) -> Self:
        """A network trained on augmented samples, and pruned. A full one then learns on with what is left."""
        count, steps, widths = _QUICK if data.quick else _FULL
        samples = draw_samples(data.examples, count, data.outlines, data.fills_image, data.rng)
        fit = partial(fit_network, samples, jitter=jitter_for(data.outlines), rng=data.rng)
        share = 1 if data.quick else 0.3
        layers = pruned(fit(steps, progress=part_of(progress, 0, share)), samples, widths)
        if not data.quick:
            layers = fit(_PRUNED_STEPS, progress=part_of(progress, share, 1), start=layers)
        return cls(layers)

    def fine_tuned(self, samples: Sequence[Samples], outlines: int, rng: np.random.Generator) -> Self:
        """This network after a few more steps, for a user who is waiting to see what it finds."""
        jitter = jitter_for(outlines)
        layers = fit_network(samples, _FINE_TUNING_STEPS, jitter, rng, start=self.layers, gently=True)
        return replace(self, layers=layers, checkerboard=True)

    def maps(self, pixels: np.ndarray) -> Maps:
        """The maps of (H, W, C) normalised float32 pixels."""
        height, width, _ = pixels.shape
        count = 1 if height < 4 * self.margin else 2 * math.ceil(height * width / (2 * _STRIP))
        edges = [*(height // count // 2 * 2 * np.arange(count)), height]
        logits = np.hstack(parallel_map(lambda rows: self._logits(pixels, *rows), pairwise(edges)))
        boundary, inside, depth = sigmoid(blur(logits, 0.9))  # averages the ring descriptor's four turns
        return Maps(boundary, None, inside, depth)

    def _logits(self, pixels: np.ndarray, start: int, stop: int) -> np.ndarray:
        """Of some rows: first for one pixel in each block, and then for the others in doubtful groups."""
        top = max(start - self.margin, 0)
        lattice = lattice_of(pixels[top : stop + self.margin])

        def answers(place: tuple[int, int], turn: int, groups: np.ndarray) -> np.ndarray:
            heartbeat()
            out, offsets = np.empty((3, GROUP * groups.size), np.float32), offsets_in(lattice, place, turn)
            _answer(lattice.ravel(), offsets, groups.ravel(), *self._packed, out)
            return out.reshape(3, *groups.shape, GROUP)

        rows = np.arange(start - top, stop - top, 2) // 2
        groups = np.add.outer(rows * lattice.shape[-1], np.arange(0, math.ceil(pixels.shape[1] / 2), GROUP))
        first = answers((0, 0), 0, groups)
        doubt = np.maximum(SURE + first[0], SURE - np.abs(first[1])).clip(0 if self.sparing else 1, 1)
        closer = doubt @ np.ones(GROUP, np.float32) > 0
        doubt, glanced = doubt[closer], first[:, closer]
        logits = np.zeros((3, len(groups), 2, groups.shape[1], GROUP, 2), np.float32)
        for (down, right), turn in (_DIAGONAL_TURNS if self.checkerboard else _TURNS).items():
            place = logits[:, :, down, :, :, right]
            place[:] = first
            if turn:
                place[:, closer] = glanced + doubt * (answers((down, right), turn, groups[closer]) - glanced)
        logits = logits.reshape(3, 2 * len(groups), -1)[:, : stop - start, : pixels.shape[1]]
        return 2 * logits if self.checkerboard else logits  # The blur spreads each answer over the gaps.

    @cached_property
    def _packed(self) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """The inputs in use, and the layers without the others."""
        inputs = inputs_of(self.layers)
        return inputs, tuple(map(in_fours, [self.layers[0][[*inputs, -1]], *self.layers[1:]]))

    def importance(self) -> dict[str, float]:
        """Each channel's and cue's share of the first layer's squared weights."""
        points, cues = ring_descriptor.POINTS, ring_descriptor.CUES
        share = np.square(self.layers[0][:-1]).sum(axis=1).reshape(len(points), -1)[1:].sum(axis=0)
        names = [*(f"channel {index}" for index in range(len(share) - len(cues))), *cues]
        return dict(zip(names, (share / share.sum()).tolist(), strict=True))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays that the model file stores."""
        layers = {f"layer{index}": layer for index, layer in enumerate(self.layers)}
        return layers | {"checkered": np.array([self.checkerboard]), "sparing": np.array([self.sparing])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings, channels: int) -> Self:
        """The network that `to_arrays` stored."""
        layers, inputs = [], len(ring_descriptor.POINTS) * (channels + len(ring_descriptor.CUES))
        for index, outputs in enumerate((None, None, 3)):
            layers.append(stored_array(arrays, f"layer{index}", np.float32, (inputs + 1, outputs)))
            if not 0 < (inputs := layers[-1].shape[1]) <= max(HIDDEN):
                raise InputError(f"the model file is damaged: its array layer{index} does not fit")
        stored = {"sparing": np.array([False]), **arrays}
        flags = (stored_array(stored, name, np.bool_, (1,)).item() for name in ("checkered", "sparing"))
        return cls(layers, *flags)


@numba.njit(cache=True, nogil=True)
def _answer(
    values: np.ndarray,
    offsets: np.ndarray,
    groups: np.ndarray,
    inputs: np.ndarray,
    layers: tuple[np.ndarray, ...],
    logits: np.ndarray,
) -> None:
    """Fill the (3, N) `logits` of the groups' pixels, a run at a time. See `describe_groups`."""
    rows = max(len(layers[0]), *HIDDEN)  # No layer is wider.
    here, there = aligned_zeros(rows, _RUN), aligned_zeros(rows, _RUN)
    for start in range(0, logits.shape[1], _RUN):
        describe_groups(values, offsets, inputs, groups[start // GROUP : (start + _RUN) // GROUP], here)
        for depth, layer in enumerate(layers):
            apply_layer(layer, here, there, depth < len(HIDDEN))
            here, there = there, here
        for index in range(len(logits)):
            target = logits[index, start : start + _RUN]
            for n in range(len(target)):
                target[n] = here[index, n]


def jitter_for(outlines: int) -> float:
    """The noise on the inputs that keeps a network from learning so many outlines by heart."""
    return max(0.7 / outlines ** (1 / 3), 0.2)
