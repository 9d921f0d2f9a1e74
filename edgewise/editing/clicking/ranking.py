"""Which shape a click means: a small network on what the model, SAM and the click's place say of each."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import get_args

import numba
import numpy as np

from edgewise.editing.clicking.shapes import Shape, Source
from edgewise.editing.clicking.surroundings import Surroundings
from edgewise.learning.dense_layer import Layers
from edgewise.learning.perceptron import forward

WEIGHTS = Path(__file__).with_name("ranking.npz")
"""Written by benchmarks/fit_clicks.py."""

_WEAK = 0.3  # a boundary
# Among the planes of `_measures`: those that are read on a shape's rim, those off it, and the colours.
_ON_RIM, _OFF_RIM, _COLOURS = slice(6), [0, 3, 4, 5, 6, 7, 8], slice(9, -1)


def merits(inputs: np.ndarray) -> np.ndarray:
    """About the chance that each shape is the object, from its row of `ranking_inputs`."""
    return forward(_layers(), inputs)[:, 0]


@cache
def _layers() -> Layers:
    with np.load(WEIGHTS) as arrays:
        return list(arrays.values())


def overlaps(masks: np.ndarray) -> np.ndarray:
    """(n, n): the IoU of every two of (n, h, w) masks."""
    bits = np.packbits(masks.reshape(len(masks), -1), axis=1)
    words = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)
    shared = np.bitwise_count(words[:, None] & words).sum(axis=2, dtype=np.float32)
    return shared / (shared.diagonal()[:, None] + shared.diagonal() - shared)


def ranking_inputs(
    around: Surroundings, shapes: Sequence[Shape], overlap: np.ndarray, box: Sequence[float] | None = None
) -> np.ndarray:
    """A float32 row for each shape. `overlap` is their `overlaps`, and `box` the one that was dragged."""
    sources = np.array([[shape.source == name for name in get_args(Source)] for shape in shapes])
    by_sam = np.array([_sams_opinion(shape, around) for shape in shapes])
    others, trust = overlap - np.eye(len(shapes)), by_sam[:, 0] * by_sam[:, 1]
    support = [(others * chosen).max(axis=1) for chosen in (*sources.T, trust)]
    # The masks of one level agree anyway, so SAM's word counts level by level.
    levels = np.array([shape.sam.downscale if shape.sam else 0 for shape in shapes])
    by_level = np.array(
        [
            (overlap * trust * (levels == level)).max(axis=1)
            for level in set(levels[levels > 0].tolist()) or [0]
        ]
    )
    support += [by_level.mean(axis=0), by_level.min(axis=0), (others**4).mean(axis=1)]
    own = np.column_stack([*_measures(around, shapes, trust), *support])
    # How a shape stands among its rivals tells more than values that differ from image to image.
    standing = (own - own.mean(axis=0)) / (own.std(axis=0) + 0.02)
    setting = [
        *around.model,
        by_sam.any(),
        trust.max(),
        around.scores[around.proposed[around.seed]],
        bool(box),
    ]
    fit = [_box_fit(shape.mask, box, around) if box else (0, 0, 0) for shape in shapes]
    rows = [own, standing, sources, by_sam, np.array(fit), np.tile(np.array(setting), (len(shapes), 1))]
    return np.column_stack(rows).astype(np.float32)


def _sams_opinion(shape: Shape, around: Surroundings) -> list[float]:
    """The IoU that SAM expects, how little the threshold matters, the mask's size to SAM, and its rank."""
    if (sam := shape.sam) is None:
        return [0] * 7
    sure, possible = (np.count_nonzero(each) for each in (shape.mask & (sam.logits > 1.5), sam.logits > -0.5))
    size = np.log(np.sqrt(possible) * around.window.downscale / sam.downscale / 40)
    return [sam.iou, sure / possible, size, *np.eye(4)[sam.rank]]


def _box_fit(mask: np.ndarray, box: Sequence[float], around: Surroundings) -> tuple[float, float, float]:
    """How far a mask spans the box, the worse way and the better, and how much of it the mask fills."""
    sides = np.subtract(box[2:], box[:2]) / around.window.downscale
    spans = np.minimum([mask.any(axis=axis).sum() for axis in (0, 1)] / sides, 1)
    return spans.min(), spans.max(), min(np.count_nonzero(mask) / sides.prod(), 1)


def _measures(around: Surroundings, shapes: Sequence[Shape], trust: np.ndarray) -> list[np.ndarray]:
    maps, under = around.maps, around.proposed[around.seed]
    is_under = (around.proposed == under) & (under > 0)
    elsewhere = np.where(is_under, 0, around.scores[around.proposed])
    colours, vote = around.colours[:4], np.zeros(is_under.shape, np.float32)
    for index in np.flatnonzero(trust).tolist():
        vote += shapes[index].mask * np.float32(trust[index] ** 2 / (trust @ trust))
    named = [maps.boundary, np.log(maps.boundary + 0.02), maps.boundary < _WEAK, around.edges, maps.inside]
    named += [maps.depth, elsewhere, is_under, vote, *colours, np.square(colours).sum(axis=0)]
    planes = np.stack(named, axis=2, dtype=np.float32)
    zones, forms = (
        np.array(each)
        for each in zip(
            *(_sums(s.mask, around.free, planes, around.is_cut, *around.point) for s in shapes), strict=True
        )
    )
    counts = zones[..., :1]
    core, rim, beyond = np.moveaxis(
        (zones[..., 1:] + 0.01 * zones[:, :1, 1:] / np.maximum(counts[:, :1], 1)) / (counts + 0.01), 1, 0
    )
    area, walls, cut, nearest, farthest, down, across, rr, cc, rc = forms.T
    radius, length = np.sqrt(area / np.pi), counts[:, 1, 0] / 2 + walls + cut
    spread = np.sqrt(np.maximum(rr * cc - rc**2, 1e-3))
    size = np.log(2 * radius / around.size)
    noise = [
        np.sqrt(np.maximum(zone[:, -1] - np.square(zone[:, _COLOURS]).sum(axis=1), 1e-4))
        for zone in (core, beyond)
    ]
    contrast = np.linalg.norm(core[:, _COLOURS] - beyond[:, _COLOURS], axis=1)
    return [
        size,
        np.abs(size),
        np.log(radius),
        np.hypot(down, across) / radius,
        nearest / radius,
        np.minimum((nearest + 0.5) / np.sqrt(4 * spread**2 / (rr + cc)), 2),  # over half the width
        np.log(farthest / radius + 0.1),
        np.log(4 * np.pi * spread / area),
        np.log((rr + cc) / (2 * spread)),
        np.log(length / (2 * np.pi * radius) + 0.1),
        walls / length,
        np.minimum(5 * cut / length, 1),
        *core[:, _OFF_RIM].T,
        *rim[:, _ON_RIM].T,
        *beyond[:, _OFF_RIM].T,
        *(np.log(contrast / each + 0.1) for each in noise),
        np.log(noise[0] / noise[1]),
    ]


@numba.njit(cache=True, nogil=True)
def _sums(
    mask: np.ndarray, free: np.ndarray, planes: np.ndarray, is_cut: np.ndarray, row: float, col: float
) -> tuple[np.ndarray, np.ndarray]:
    """The count and the planes' sums in a mask's core, on its rim and beyond it; and the mask's form.

    The form is its area; its rim along walls and along the window's cut; the least and the greatest distance
    from the click to its rim; its centroid from the click; and its second moments.
    """
    height, width = mask.shape
    zones = np.zeros((3, planes.shape[2] + 1))
    area = walls = cut = farthest = r1 = c1 = rr = cc = rc = 0.0
    nearest = float(height + width)
    for r in range(height):
        for c in range(width):
            if not mask[r, c]:
                continue
            down, across = r - row, c - col
            area, r1, c1 = area + 1, r1 + down, c1 + across
            rr, cc, rc = rr + down * down, cc + across * across, rc + down * across
            is_core = True
            for side, (i, j) in enumerate(((0, -1), (-1, 0), (0, 1), (1, 0))):
                is_beyond = not (0 <= r + i < height and 0 <= c + j < width)
                if not is_beyond and mask[r + i, c + j]:
                    if 0 <= r + 2 * i < height and 0 <= c + 2 * j < width:
                        is_core &= mask[r + 2 * i, c + 2 * j]
                    continue
                is_core, distance = False, np.hypot(down, across)
                nearest, farthest = min(nearest, distance), max(farthest, distance)
                if is_beyond and is_cut[side]:
                    cut += 1
                elif is_beyond or not free[r + i, c + j]:
                    walls += 1
                else:
                    _add(zones[1], planes[r, c])
                    _add(zones[1], planes[r + i, c + j])
                    _add(
                        zones[2],
                        planes[min(max(r + 3 * i, 0), height - 1), min(max(c + 3 * j, 0), width - 1)],
                    )
            if is_core or down * down + across * across < 1:
                _add(zones[0], planes[r, c])
    r1, c1 = r1 / area, c1 / area
    rr, cc, rc = rr / area - r1 * r1 + 1 / 12, cc / area - c1 * c1 + 1 / 12, rc / area - r1 * c1
    return zones, np.array([area, walls, cut, nearest, farthest, r1, c1, rr, cc, rc])


@numba.njit(inline="always")
def _add(sums: np.ndarray, values: np.ndarray) -> None:
    sums[0] += 1
    for k in range(len(values)):
        sums[k + 1] += values[k]
