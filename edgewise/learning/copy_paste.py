"""Copy-paste augmentation: made-up examples of objects that touch.

People trace the objects that stand free, so a model would never see where two meet. Each example pastes
traced objects against a traced object.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from edgewise.features.blur import blur
from edgewise.image.scaled_window import bilinear
from edgewise.learning.detector import Example

_PASTED = 3
_LARGEST = 90  # pixels across; a larger object costs time and shows no new kind of contact
_HALO = 7


@dataclass(frozen=True)
class _Cutout:
    pixels: np.ndarray
    mask: np.ndarray
    centre: np.ndarray
    radius: float


def copy_paste_examples(examples: Sequence[Example], count: int, rng: np.random.Generator) -> list[Example]:
    """`count` pasted examples, or none if no example holds a whole object. Their edges have no normals."""
    whole = [
        (example, label)
        for example in examples
        for label, box in enumerate(ndimage.find_objects(example.labels), 1)
        if box and _is_whole(box, example.labels.shape)
    ]
    if not whole:
        return []
    chosen = rng.integers(len(whole), size=(count, 1 + _PASTED))
    return [_pasted_example([_cut(*whole[index]) for index in row], rng) for row in chosen]


def _is_whole(box: tuple[slice, ...], shape: tuple[int, ...]) -> bool:
    return all(
        side.start > 0 and side.stop < min(length, side.start + _LARGEST)
        for side, length in zip(box, shape, strict=True)
    )


def _cut(example: Example, label: int) -> _Cutout:
    mask = example.labels == label
    points = np.argwhere(mask)
    radius = float(np.sqrt(len(points) / np.pi))
    return _Cutout(example.pixels, mask[..., None].astype(np.float32), points.mean(axis=0), radius)


def _pasted_example(cutouts: Sequence[_Cutout], rng: np.random.Generator) -> Example:
    base, *others = cutouts
    rows, cols = _window(base.centre, base.radius + 2 * max(other.radius for other in others))
    pixels, labels = base.pixels[rows, cols].copy(), base.mask[rows, cols, 0].astype(np.int32)
    heading = rng.uniform(0, 2 * np.pi)
    for number, other in enumerate(others, 2):
        heading += rng.uniform(1.5, 2.4)
        scale = np.exp(rng.uniform(-0.4, 0.15))
        apart = (base.radius + other.radius * scale) * rng.uniform(0.75, 1)
        place = base.centre - (rows.start, cols.start) + apart * np.array([np.sin(heading), np.cos(heading)])
        box = _window(place, 2 * other.radius * scale)
        if labels[box].size:
            here = np.moveaxis(np.indices(labels[box].shape), 0, 2) + [side.start for side in box] - place
            labels[box][_paste(pixels[box], other, here / scale, rng)] = number

    below, beside = np.argwhere(labels[1:] != labels[:-1]), np.argwhere(labels[:, 1:] != labels[:, :-1])
    edge = np.concatenate([np.add(below, (0.5, 0)), np.add(beside, (0, 0.5))])
    nowhere = np.zeros(labels.shape, bool)
    return Example(pixels, labels, nowhere, nowhere, ndimage.maximum_filter(labels, 7) > 0, edge, 0 * edge)


def _window(centre: np.ndarray, radius: float) -> tuple[slice, ...]:
    return tuple(slice(max(int(at - radius) - _HALO, 0), max(int(at + radius) + _HALO, 0)) for at in centre)


def _paste(pixels: np.ndarray, cutout: _Cutout, offsets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Paint the cutout, turned at random, where (h, w, 2) `offsets` are measured from. Returns its mask."""
    turn = rng.uniform(0, 2 * np.pi)
    at = offsets @ np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) + cutout.centre
    mask, colours = bilinear(cutout.mask, at)[..., 0], bilinear(cutout.pixels, at)
    # The object covers what is under it, while its glow or shadow only adds to its surroundings.
    halo = np.clip(10 * blur(mask, 2.2), 0, 1)
    ring = (halo < 1) & (blur(mask, 3) > 0.01)
    ambient = np.median(colours[ring] if ring.any() else colours[0], axis=0)
    pixels += (ambient - pixels) * blur(mask, 0.7)[..., None]
    pixels += (colours - ambient) * halo[..., None] * np.exp(rng.normal(0, 0.25))
    return mask > 0.5
