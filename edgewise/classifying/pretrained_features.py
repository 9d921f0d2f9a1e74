"""What an object looks like to SAM: the mean of the tokens under it."""

from collections import defaultdict

import numpy as np
import shapely

from edgewise.geometry import row_runs
from edgewise.pretrained.mosaic import Mosaic
from edgewise.pretrained.tensors import FEATURES, TOKEN

_SAMPLES = 4  # along a token's side, to weigh it by the share that an object covers


def mean_tokens(mosaic: Mosaic, shapes: np.ndarray) -> np.ndarray:
    """The (n, 256) float32 features of n areas on the image."""
    sums, weights = np.zeros((len(shapes), FEATURES), np.float32), np.zeros((len(shapes), 1), np.float32)
    step = TOKEN * mosaic.downscale / _SAMPLES
    scaled = shapely.transform(shapes, lambda xy: xy / step)
    on_tile = defaultdict(list)
    for index, bounds in enumerate(shapely.bounds(shapes).tolist()):
        for tile in mosaic.tiles(bounds):
            on_tile[tile].append(index)
    for tile, indices in on_tile.items():
        own, tokens = mosaic.window(tile), mosaic.encoded(tile).tokens
        top, left, height, width = (_SAMPLES * side // TOKEN for side in (own.top, own.left, *own.shape))
        owner, row, start, stop = row_runs(scaled[indices], (height, width), origin=(top, left))
        covered = np.zeros((len(indices), *tokens.shape[:2]), np.float32)
        edges = _SAMPLES * np.arange(tokens.shape[1])
        shared = np.minimum(stop[:, None], edges + _SAMPLES) - np.maximum(start[:, None], edges)
        np.add.at(covered, (owner, row // _SAMPLES), shared.clip(0))
        covered = covered.reshape(len(indices), -1)
        sums[indices] += covered @ tokens.reshape(-1, FEATURES).astype(np.float32)
        weights[indices] += covered.sum(axis=1, keepdims=True)
    return sums / np.maximum(weights, 1)
