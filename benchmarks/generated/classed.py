"""Generated images whose objects are of several classes, or lie inside each other."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import ndimage

from edgewise import synthetic
from edgewise.annotations import Annotation
from edgewise.synthetic import Shape, texture

Difference = Literal["brightness", "texture", "surroundings"]


def two_kinds(
    difference: Difference, shape: Shape = (256, 256), seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fluorescent nuclei of the classes "a" and "b", which differ in one respect only.

    That is their brightness in the second channel, the grain of their chromatin, or a ring of the second
    stain round them.

    Returns
    -------
    pixels : (H, W, 2) ndarray of uint8
    labels : (H, W) ndarray
    names : (n + 1,) ndarray of str
        The class of each label.
    """
    rng = np.random.default_rng([seed, 1])
    plain, labels = synthetic.cells(shape, seed)
    is_b = rng.random(labels.max() + 1) < 0.4
    inside = labels > 0
    first, second = plain / 255, 0.1 + 0.03 * texture(shape, 6, rng)
    strength = (rng.uniform(0, 0.1, len(is_b)) + 0.12 * is_b)[labels] * inside
    if difference == "texture":
        first *= 1 + 0.12 * inside * np.where(
            is_b[labels], texture(shape, 2.2, rng), texture(shape, 0.8, rng)
        )
        strength = rng.uniform(0, 0.2, len(is_b))[labels] * inside
    if difference == "surroundings":
        strength = 2 * ndimage.gaussian_filter(1.0 * is_b[labels] * inside, 4) * ~inside * 0.3
    light = np.dstack([first, second + strength + rng.normal(0, 0.02, shape)])
    return (255 * light.clip(0, 1)).astype(np.uint8), labels, np.where(is_b, "b", "a")


def cells_with_nuclei(
    shape: Shape = (256, 256), seed: int = 0, *, diameter: float = 56
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cells, some touching, with a brighter nucleus in most and two in some.

    Returns (H, W) uint8 pixels, the cells' labels and the nuclei's labels.
    """
    rng = np.random.default_rng([seed, 2])
    plain, cells = synthetic.cells(shape, seed, diameter=diameter, cover=0.35)
    nuclei = np.zeros_like(cells)
    rows, cols = np.indices(shape)
    for label, box in enumerate(ndimage.find_objects(cells), 1):
        for _ in range(rng.choice(3, p=[0.1, 0.75, 0.15])):
            radius, stretch = diameter * rng.uniform(0.13, 0.18), rng.uniform(0.85, 1.15)
            free = np.pad((cells[box] == label) & (nuclei[box] == 0), 1)
            room = np.argwhere(ndimage.distance_transform_edt(free)[1:-1, 1:-1] > 1.15 * radius + 2)
            if len(room):
                row, col = rng.choice(room) + np.array([box[0].start, box[1].start])
                disc = np.hypot((rows[box] - row) * stretch, (cols[box] - col) / stretch) < radius
                nuclei[box][disc] = nuclei.max() + 1
    stain = ndimage.gaussian_filter((nuclei > 0) * (85 + 10 * texture(shape, 1, rng)), 0.9)
    return (0.65 * plain + stain).clip(0, 255).astype(np.uint8), cells, nuclei


def classed_tracings(
    labels: np.ndarray, names: np.ndarray | str, count: int = 10, seed: int = 0, **roughness: float
) -> list[Annotation]:
    """The `synthetic.rough_tracings` with one class, or each with that of its label among `names`."""
    every = np.resize(names, labels.max() + 1)
    tracings = synthetic.rough_tracings(labels, count, seed, **roughness)
    return [replace(each, class_name=str(every[int(each.name or 0)])) for each in tracings]
