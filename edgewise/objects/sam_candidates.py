"""SAM's masks of every size in a window, laid on our learner's maps and described by both."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Any

import numba
import numpy as np

from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Maps
from edgewise.pretrained.masks import REACH, Mask, masks_key, masks_of
from edgewise.pretrained.mosaic import Mosaic, Tile, lattice_downscale
from edgewise.pretrained.tensors import FEATURES, TOKEN
from edgewise.runtime.threads import parallel_map

MEASURES = "area", "inside", "rim", "looseness", "on_edge"
"""What our maps say of a mask: its pixels, their mean `inside`, the mean log `boundary` along its rim, the
log of its fitted ellipse's area over its own, and the share of its rim that lies on the window's edge."""

_LEVELS = 1, 2**1.5, 8  # of the pyramid, in steps of its finest
_SMALLEST_COARSE = 40  # logits; a smaller mask is drawn better one level down
_SMALLEST = 9  # working pixels
_TIGHTNESS = 0.75  # in logits; SAM draws inside the rim that people draw
_SURE = 8  # a logit


@dataclass(frozen=True)
class SamCandidates:
    """Masks that may overlap, with their logits on the maps' pixels and their (n,) `MEASURES` by name."""

    shape: tuple[int, int]
    masks: list[Mask]
    boxes: list[tuple[slice, slice]]
    logits: list[np.ndarray]
    measures: dict[str, np.ndarray]

    @classmethod
    def of(cls, source: Stretched, zoom: float, window: ScaledWindow, maps: Maps) -> "SamCandidates":
        """The candidates in a window. SAM's finest level has `zoom` pixels to one of the window's."""
        tiles = _tiles_under(source, zoom, window)
        # Prompting a tile reads its neighbours too, so all are encoded first.
        encoding = [partial(mosaic.encoded, tile) for mosaic, tile in tiles if not _is_known(mosaic, tile)]
        jobs: list[Callable[[], Any]] = [*encoding, *(partial(masks_of, *each) for each in tiles)]
        masks, boxes, logits, measures = [], [], [], []
        for (mosaic, _), found in zip(tiles, parallel_map(call, jobs)[len(encoding) :], strict=True):
            for mask in found:
                if mosaic is tiles[0][0] or np.count_nonzero(mask.logits > 0) >= _SMALLEST_COARSE:
                    box, values = _laid_on(mask, window)
                    measured = _measure(values, maps.inside, maps.boundary, box[0].start, box[1].start)
                    if measured[0] >= _SMALLEST:
                        masks.append(mask)
                        boxes.append(box)
                        logits.append(values)
                        measures.append(measured)
        columns = np.reshape(measures, (-1, len(MEASURES))).T
        return cls(window.shape, masks, boxes, logits, dict(zip(MEASURES, columns, strict=True)))

    @cached_property
    def confidence(self) -> np.ndarray:
        """How sure SAM itself is of each mask, from 0 to 1."""
        return np.array([mask.iou * mask.stability for mask in self.masks])

    @cached_property
    def features(self) -> np.ndarray:
        """(n, 256): what each mask looks like to SAM."""
        return np.array([mask.features for mask in self.masks], np.float32).reshape(-1, FEATURES)

    def shares_on(self, marked: np.ndarray) -> np.ndarray:
        """The share of each mask that lies on the marked pixels."""
        return np.array(
            [marked[box][own > 0].mean() for box, own in zip(self.boxes, self.logits, strict=True)]
        )

    def overlaps(self, labels: np.ndarray) -> np.ndarray:
        """(n, labels.max()): each mask's IoU with each label."""
        areas = np.bincount(labels.ravel())
        shared = [
            np.bincount(labels[box][logits > 0], minlength=len(areas))
            for box, logits in zip(self.boxes, self.logits, strict=True)
        ]
        both = np.reshape(shared, (-1, len(areas)))
        return (both / (self.measures["area"][:, None] + areas - both))[:, 1:]

    def pack(self, order: np.ndarray, free: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The masks laid down in turn, each only if the share `free` of it is not taken.

        Returns their labels, the index of each label's mask, and how far each pixel is from a rim, in logits.
        """
        labels, clearance = np.zeros(self.shape, np.int32), np.full(self.shape, _SURE, np.float32)
        taken: list[int] = []
        for index in order.tolist():
            box, logits = self.boxes[index], self.logits[index]
            gained = (logits > 0) & (labels[box] == 0)
            if np.count_nonzero(gained) >= free * self.measures["area"][index]:
                taken.append(index)
                labels[box][gained] = len(taken)
                np.minimum(clearance[box], np.abs(logits), out=clearance[box])
        return labels, np.array(taken, int), clearance


def _tiles_under(source: Stretched, zoom: float, window: ScaledWindow) -> list[tuple[Mosaic, Tile]]:
    """The tiles under a window, on each level up to one where the decoder sees the whole image."""
    tiles, finest = [], lattice_downscale(window.downscale / zoom)
    for level in _LEVELS:
        mosaic = Mosaic(source, lattice_downscale(finest * level))
        tiles += [(mosaic, tile) for tile in mosaic.tiles(window.box.bounds)]
        if max(mosaic.whole.shape) <= REACH * TOKEN:
            break
    return tiles


def are_known(source: Stretched, zoom: float, window: ScaledWindow) -> bool:
    """Whether a window's candidates can be had without running SAM."""
    return all(_is_known(*job) for job in _tiles_under(source, zoom, window))


def _is_known(mosaic: Mosaic, tile: Tile) -> bool:
    return masks_key(mosaic, tile) in mosaic.source.image.cache


def _laid_on(mask: Mask, window: ScaledWindow) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns of a window that a mask covers, and its logits there."""
    ratio = window.downscale / mask.window.downscale
    box, places = [], []
    for start, length, own_start, own_length in zip(
        (window.top, window.left),
        window.shape,
        (mask.window.top, mask.window.left),
        mask.window.shape,
        strict=True,
    ):
        first, last = (
            min(max(round(at / ratio) - start, 0), length) for at in (own_start, own_start + own_length)
        )
        box.append(slice(first, last))
        places.append((np.arange(first, last) + start + 0.5) * ratio - 0.5 - own_start)
    return (box[0], box[1]), _bilinear(mask.logits, *places) + _TIGHTNESS


@numba.njit(cache=True, nogil=True)
def _bilinear(values: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    out = np.empty((len(rows), len(cols)), np.float32)
    height, width = values.shape
    for r in range(len(rows)):
        row = min(max(rows[r], 0.0), height - 1.0)
        i, down = int(row), row % 1
        upper, lower = values[i], values[min(i + 1, height - 1)]
        for c in range(len(cols)):
            col = min(max(cols[c], 0.0), width - 1.0)
            j, right = int(col), col % 1
            k = min(j + 1, width - 1)
            above, below = upper[j] + (upper[k] - upper[j]) * right, lower[j] + (lower[k] - lower[j]) * right
            out[r, c] = above + (below - above) * down
    return out


@numba.njit(cache=True, nogil=True)
def _measure(logits: np.ndarray, inside: np.ndarray, boundary: np.ndarray, top: int, left: int) -> np.ndarray:
    """The `MEASURES` of the mask whose logits start at (top, left) of the maps."""
    height, width = logits.shape
    area = within = rim = strength = on_edge = r1 = c1 = rr = cc = rc = 0.0
    for r in range(height):
        for c in range(width):
            if logits[r, c] <= 0:
                continue
            i, j = top + r, left + c
            area, within = area + 1, within + inside[i, j]
            r1, c1, rr, cc, rc = r1 + r, c1 + c, rr + r * r, cc + c * c, rc + r * c
            if i == 0 or j == 0 or i == inside.shape[0] - 1 or j == inside.shape[1] - 1:
                on_edge += 1
            elif (
                r == 0 or c == 0 or r == height - 1 or c == width - 1
                or min(logits[r - 1, c], logits[r + 1, c], logits[r, c - 1], logits[r, c + 1]) <= 0
            ):  # fmt: skip
                rim, strength = (
                    rim + 1,
                    strength + np.log(boundary[i - 1 : i + 2, j - 1 : j + 2].max() + 0.02),
                )
    count = max(area, 1)
    r1, c1 = r1 / count, c1 / count
    spread = (rr / count - r1**2 + 1 / 12) * (cc / count - c1**2 + 1 / 12) - (rc / count - r1 * c1) ** 2
    looseness = np.log(4 * np.pi * np.sqrt(spread) / count)
    strength = strength / rim if rim else np.log(0.02)
    return np.array([area, within / count, strength, looseness, on_edge / max(rim + on_edge, 1)])
