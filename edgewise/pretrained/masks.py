"""Everything that SAM can outline in a tile, wanted or not. No model has a say, so the masks can be kept."""

import math
from dataclasses import dataclass, replace

import numba
import numpy as np
from scipy import ndimage, sparse

from edgewise.features.blur import blur
from edgewise.image.scaled_window import ScaledWindow
from edgewise.pretrained.loading import load_sam
from edgewise.pretrained.mosaic import Mosaic, Tile
from edgewise.pretrained.tensors import LOGIT, TOKEN, Embedding, Label
from edgewise.runtime.progress import heartbeat

REACH = 12
"""The tokens along each side of what the decoder sees of a prompt's surroundings."""

# The rounds of prompts. Sizes are in logits, and each ends with the tokens that the decoder sees.
_PATCHES = (3.2, REACH), (1.0, 8)  # the smoothing
_SPOTS = (2, 2.5, 6), (1.2, 1.6, 4)  # the radius, and the least contrast over the usual
_NOTHING, _BACKGROUND, _OBJECT = range(3)  # what covers a place: a mask that its window cuts is background
_PROMPTS_AT_ONCE = 64
_LEAST_IOU, _LEAST_STABILITY = 0.4, 0.4  # of a mask that is kept
_SURE_IOU, _SURE_STABILITY = 0.8, 0.8  # of a mask that needs no further prompts
_SAME = 0.85  # IoU between two masks


@dataclass(frozen=True)
class Mask:
    """One connected shape.

    Attributes
    ----------
    logits : (h, w) ndarray of float32
        Above 0 inside, on the pixels of `window`.
    iou
        How well SAM thinks that it fits an object, from 0 to 1.
    stability
        Its area where the logits are above 1, over that where they are above -1.
    features : (256,) ndarray of float32
        The mean of the tokens under it.
    """

    logits: np.ndarray
    window: ScaledWindow
    iou: float
    stability: float
    features: np.ndarray | None = None


def masks_of(mosaic: Mosaic, tile: Tile) -> list[Mask]:
    """The distinct masks that are prompted from within a tile, the surest first."""
    return mosaic.source.image.cache.get(masks_key(mosaic, tile), lambda: _find(mosaic, tile))


def masks_key(mosaic: Mosaic, tile: Tile) -> tuple[object, ...]:
    """The key of a tile's masks in its image's cache."""
    return "masks", *mosaic.key, tile


def _find(mosaic: Mosaic, tile: Tile) -> list[Mask]:
    """Prompt in rounds, and skip what a sure mask has covered.

    First come the middles of large smooth patches, and then those of small ones. Then come spots, even
    on a sure background, since SAM leaves no holes in that for small objects. The decoder sees less round
    the smaller ones, which is quicker and outlines them better.
    """
    own, around = mosaic.window(tile), mosaic.window(tile, REACH * TOKEN // 2)
    embedding, colours = mosaic.embedding(around), _colours(mosaic.rgb(around))
    edges = np.sqrt(np.square(np.gradient(colours, axis=(1, 2))).sum(axis=(0, 1)))
    cover = np.full(edges.shape, _OBJECT)
    top, left = (own.top - around.top) // LOGIT, (own.left - around.left) // LOGIT
    cover[top : top + own.height // LOGIT, left : left + own.width // LOGIT] = _NOTHING
    rounds = [(_minima(blur(edges, sigma)), _NOTHING, reach) for sigma, reach in _PATCHES]
    rounds += [(_spots(colours, radius, contrast), _BACKGROUND, reach) for radius, contrast, reach in _SPOTS]
    masks = []
    for seeds, allowed, reach in rounds:
        seeds = seeds[cover[*seeds.T] <= allowed]
        count = math.ceil(len(seeds) / _PROMPTS_AT_ONCE)
        for batch in (seeds[first::count] for first in range(count)):
            heartbeat()
            masks += _decode(embedding, batch[cover[*batch.T] <= allowed], reach, around, mosaic.whole, cover)
    return _distinct(masks, embedding, around)


def _colours(rgb: np.ndarray) -> np.ndarray:
    """(3, h, w): the colours on the lattice of the logits."""
    small = np.sum([rgb[down::LOGIT, right::LOGIT] for down in (1, 2) for right in (1, 2)], axis=0)
    return np.moveaxis(small, 2, 0)


def _spots(colours: np.ndarray, radius: float, contrast: float) -> np.ndarray:
    """(N, 2): the spots whose colour is `contrast` times as far from that round them as is usual."""
    distance = np.linalg.norm(blur(colours, radius) - blur(colours, 3 * radius), axis=0)
    return _minima(-distance, below=-contrast * np.median(distance))


def _minima(surface: np.ndarray, below: float = np.inf) -> np.ndarray:
    """(N, 2): one pixel of each local minimum."""
    lowest = (surface <= ndimage.minimum_filter(surface, 3)) & (surface < below)
    _, firsts = np.unique(ndimage.label(lowest, np.ones((3, 3)))[0][lowest], return_index=True)
    return np.argwhere(lowest)[firsts]


def _decode(
    embedding: Embedding,
    seeds: np.ndarray,
    reach: int,
    around: ScaledWindow,
    whole: ScaledWindow,
    cover: np.ndarray,
) -> list[Mask]:
    """The whole masks round (N, 2) logits of the window `around`. The sure ones are noted in `cover`."""
    if not len(seeds):
        return []
    points, labels = (seeds[:, None] + 0.5) * LOGIT - 0.5, np.full((len(seeds), 1), Label.INSIDE)
    decoded = load_sam().decode(embedding, points, labels, reach, min_iou=_LEAST_IOU)
    cover[*seeds.T] = _OBJECT
    height, width = decoded.logits.shape[2:]
    masks = []
    for n, k in np.argwhere(decoded.ious >= _LEAST_IOU).tolist():
        row, col = (decoded.origins[n] // LOGIT).tolist()
        logits, (top, left, bottom, right), stability = _component(
            decoded.logits[n, k], seeds[n, 0] - row, seeds[n, 1] - col
        )
        if stability < _LEAST_STABILITY:
            continue
        iou, down, across = float(decoded.ious[n, k]), around.top // LOGIT + row, around.left // LOGIT + col
        is_cut = (
            (top <= 1 and down > 0)
            or (left <= 1 and across > 0)
            or (bottom >= height - 1 and down + height < whole.height // LOGIT)
            or (right >= width - 1 and across + width < whole.width // LOGIT)
        )
        if iou > _SURE_IOU and stability > _SURE_STABILITY:
            seen = cover[row : row + height, col : col + width]
            np.maximum(seen, _BACKGROUND if is_cut else _OBJECT, out=seen, where=logits > 1)
        if not is_cut:
            top, left = max(top - 1, 0), max(left - 1, 0)
            patch = logits[top : bottom + 1, left : right + 1].copy()
            place = ScaledWindow(
                down + top, across + left, len(patch), patch.shape[1], LOGIT * whole.downscale
            )
            masks.append(Mask(patch, place, iou, stability))
    return masks


def _distinct(masks: list[Mask], embedding: Embedding, around: ScaledWindow) -> list[Mask]:
    """The surest of each group of like masks, with its features."""
    if not masks:
        return []
    masks = sorted(masks, key=lambda mask: -mask.iou * mask.stability)
    corner = around.top // LOGIT, around.left // LOGIT
    cells = [np.argwhere(m.logits > 0) + np.subtract((m.window.top, m.window.left), corner) for m in masks]
    owners, (rows, cols) = np.repeat(np.arange(len(masks)), list(map(len, cells))), np.concatenate(cells).T
    ones = np.ones(len(owners), np.float32)
    members = sparse.csr_array((ones, (owners, rows * (around.width // LOGIT) + cols)))
    shared = (members @ members.T).toarray()
    areas = shared.diagonal()
    overlap = shared / (areas[:, None] + areas - shared)
    is_kept = np.ones(len(masks), bool)
    for index in range(len(masks)):
        if is_kept[index]:
            is_kept[index + 1 :] &= overlap[index, index + 1 :] <= _SAME

    tokens, per_token = embedding.tokens, TOKEN // LOGIT
    places = rows // per_token * tokens.shape[1] + cols // per_token
    under = sparse.csr_array((ones / areas[owners], (owners, places)), (len(masks), tokens[..., 0].size))
    features = under[is_kept] @ tokens.reshape(-1, tokens.shape[2]).astype(np.float32)
    return [
        replace(masks[index], features=mean)
        for index, mean in zip(np.flatnonzero(is_kept), features, strict=True)
    ]


@numba.njit(cache=True, nogil=True)
def _component(logits: np.ndarray, row: int, col: int) -> tuple[np.ndarray, tuple[int, int, int, int], float]:
    """Keep only the part round a pixel. Also returns its top, left, bottom and right, and its stability."""
    height, width = logits.shape
    kept = -np.abs(logits)
    if not (0 <= row < height and 0 <= col < width and logits[row, col] > 0):
        return kept, (0, 0, 0, 0), 0.0
    top, left, bottom, right = row, col, row, col
    kept[row, col], pending = logits[row, col], [(row, col)]
    while pending:
        row, col = pending.pop()
        top, left, bottom, right = min(top, row), min(left, col), max(bottom, row), max(right, col)
        for i, j in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
            if 0 <= i < height and 0 <= j < width and kept[i, j] < 0 < logits[i, j]:
                kept[i, j] = logits[i, j]
                pending.append((i, j))
    return kept, (top, left, bottom + 1, right + 1), (kept > 1).sum() / (logits > -1).sum()
