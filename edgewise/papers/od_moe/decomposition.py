"""Images and their labels as components of one filter bank, a block at a time."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from edgewise.errors import InputError
from edgewise.learning.detector import Example
from edgewise.papers.od_moe.filter_banks import REACH, Bank
from edgewise.runtime.progress import Progress, silent
from edgewise.runtime.threads import parallel_map

_BLOCK_SIDE = 280
_MOST_BLOCKS = 16

Block = tuple[slice, slice]


def separated(labels: np.ndarray) -> np.ndarray:
    """The binary ground truth L: true on objects, with a gap of one pixel where two touch."""
    return (labels > 0) & (ndimage.maximum_filter(labels, 3) == labels)


def blocks(shape: tuple[int, ...]) -> list[Block]:
    """Blocks of one size that cover (H, W, C) pixels, small enough for their components to fit in memory."""
    longest = round(_BLOCK_SIDE * min(2 / shape[2] ** 0.5, 1))

    def spans(length: int) -> list[slice]:
        count = math.ceil(length / longest)
        side = math.ceil(length / count)
        return [slice(start, start + side) for start in np.minimum(np.arange(count) * side, length - side)]

    return list(product(spans(shape[0]), spans(shape[1])))


def components(bank: Bank, pixels: np.ndarray, block: Block, border: int = 0) -> np.ndarray:
    """All channels' components in a block of (H, W, C) pixels and a border round it, (C K, h, w).

    Beyond its edge the image is mirrored.
    """

    def mirrored(span: slice, length: int) -> np.ndarray:
        return np.pad(np.arange(length), REACH + border, "symmetric")[
            span.start : span.stop + 2 * (REACH + border)
        ]

    window = pixels[np.ix_(*map(mirrored, block, pixels.shape))]
    return np.vstack([bank.decompose(plane) for plane in np.moveaxis(window, 2, 0)])


def component_samples(
    examples: Sequence[Example], bank: Bank, count: int, rng: np.random.Generator, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """The image's (C K, N) and the labels' (K, N) components at up to `count` completely labelled pixels."""
    pieces = []
    for example in examples:
        known = example.complete & example.valid
        if known.any():
            (box,) = ndimage.find_objects(example.valid.astype(np.uint8))
            truth = separated(example.labels)
            # Unknown labels get the mean, which no filter responds to.
            truth = np.where(known, truth, truth[known].mean())
            stack, known = np.dstack([example.pixels[box], truth[box]]), known[box]
            pieces += [(stack, block, known[block]) for block in blocks(stack.shape) if known[block].any()]
    if not any((example.complete & (example.labels > 0)).any() for example in examples) or not pieces:
        raise InputError(
            "od-moe learns from complete regions, and none holds an object: outline every object in an area "
            "and mark it complete, or import a label mask"
        )
    pieces = [pieces[index] for index in rng.permutation(len(pieces))[:_MOST_BLOCKS]]
    share = count / sum(known.sum() for _, _, known in pieces)
    chosen = [known & (rng.random(known.shape) < share) for _, _, known in pieces]

    def sample(index: int) -> np.ndarray:
        progress(index / len(pieces))
        stack, block, _ = pieces[index]
        return components(bank, stack, block)[:, chosen[index]]

    samples = np.hstack(parallel_map(sample, range(len(pieces))))
    split = len(samples) - len(bank.component_bands)
    return samples[:split], samples[split:]
