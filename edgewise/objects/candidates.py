"""The merge tree of a watershed: every region that could be an object."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage, sparse

from edgewise.features.blur import blur
from edgewise.geometry.regions import areas_of
from edgewise.learning.detector import Maps
from edgewise.objects.region_graph import LOG_FLOOR, graph_of, merge_round
from edgewise.objects.watershed import watershed
from edgewise.runtime.progress import heartbeat

_PINHOLE = 30  # pixels
_ROUNDING = 1e-6  # on a blank area, its ripples would each become a basin
_MOST_ROUNDS = 1000  # the basins of a nearly blank area may join one at a time, which takes quadratic time


@dataclass(frozen=True)
class Candidates:
    """A merge tree of regions. Node 0 is the background, the next are the basins, and the rest are unions.

    Attributes
    ----------
    basins : (H, W) ndarray of int32
    merges : list of (3, M) ndarray
        Round by round, two nodes and their union.
    area : (n,) ndarray
    features : (n, 10) ndarray
        Along the rim: the boundary, its log, the share without one, and the depth. Over the body: boundary,
        inside and depth. Then the strongest border within, the weakest round it, and how ragged it is.
    """

    basins: np.ndarray
    merges: list[np.ndarray]
    area: np.ndarray
    features: np.ndarray

    def overlaps(self, labels: np.ndarray) -> sparse.csr_array:
        """The pixels that each node shares with each label; column 0 is empty."""
        marked = labels > 0
        shape = len(self.area), labels.max() + 1
        codes = self.basins[marked] * np.int64(shape[1]) + labels[marked]
        pairs, counts = np.unique(codes, return_counts=True)
        nodes, columns = np.divmod(pairs, shape[1])
        parent = np.zeros(len(self.area), int)
        for first, second, union in self.merges:
            parent[first] = parent[second] = union
        found = [(nodes, columns, counts)]
        while len(nodes):
            going = parent[nodes] > 0
            nodes, columns, counts = parent[nodes[going]], columns[going], counts[going]
            found.append((nodes, columns, counts))
        nodes, columns, counts = map(np.concatenate, zip(*found, strict=True))
        return sparse.csr_array((counts, (nodes, columns)), shape=shape)

    def choose(self, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The disjoint nodes of greatest total gain, and labels that number them from 1."""
        best, taken = np.maximum(gain, 0), gain > 0
        for first, second, union in self.merges:
            apart = best[first] + best[second]
            taken[union] = gain[union] > apart
            best[union] = np.maximum(gain[union], apart)
        owner = np.where(taken, np.arange(len(gain)), 0)
        for first, second, union in reversed(self.merges):
            for part in (first, second):
                owner[part] = np.where(owner[union] > 0, owner[union], owner[part])
        nodes, numbers = np.unique(owner, return_inverse=True)
        return nodes[1:], numbers.astype(np.int32).take(self.basins)


def basins_of(maps: Maps, fills_image: bool) -> np.ndarray:
    """The watershed's basins, as labels: pieces of the inside, so small that none straddles two objects."""
    elevation = maps.elevation
    mask = np.ones(elevation.shape, bool)
    if not fills_image:
        gaps = ndimage.label(maps.inside <= 0.5)[0]
        mask = np.r_[True, areas_of(gaps)[1:] < _PINHOLE].take(gaps)
    smooth = blur(elevation, 1.3)
    np.copyto(smooth, np.inf, where=~mask)
    return watershed(elevation, ndimage.label(_minima(smooth))[0], mask)


def candidates_of(maps: Maps, basins: np.ndarray, *, merge: bool = True) -> Candidates:
    """The merge tree of int32 `basins`, numbered 1..n: in rounds, neighbours join at their weakest border."""
    count = int(basins.max()) + 1
    capacity = 2 * count
    boundary, inside, depth = (
        np.ascontiguousarray(plane, np.float32) for plane in (maps.boundary, maps.inside, maps.depth)
    )
    body, pairs, border = graph_of(np.ascontiguousarray(basins, np.int32), boundary, inside, depth, capacity)
    rim = np.column_stack([np.bincount(pairs.ravel(), sums.repeat(2), capacity) for sums in border.T])
    seams = np.tile([0.0, 1.0], (capacity, 1))

    merges, between = [], pairs[:, 0] > 0
    pairs, border = pairs[between], border[between]
    for _ in range(_MOST_ROUNDS if merge else 0):
        heartbeat()
        joined, pairs, border = merge_round(pairs, border, body, rim, seams, count)
        if not joined.size:
            break
        merges.append(joined)
        count += joined.shape[1]

    rim[rim[:, 0] == 0] = 1, 0, np.log(LOG_FLOOR), 1, 1  # what covers the whole image shows no boundary
    area, length = np.maximum(body[:count, :1], 1), rim[:count, :1]
    ragged = np.log(length / (4.5 * np.sqrt(area))).clip(0)
    features = np.column_stack([rim[:count, 1:] / length, body[:count, 1:] / area, seams[:count], ragged])
    return Candidates(basins, merges, area[:, 0], features)


@numba.njit(cache=True, nogil=True)
def _minima(surface: np.ndarray) -> np.ndarray:
    """Where a pixel is finite, and no higher than the eight round it."""
    height, width = surface.shape
    is_lowest, down = np.empty(surface.shape, np.bool_), np.full(width + 2, np.inf, np.float32)
    for row in range(height):
        above, line, below = surface[max(row - 1, 0)], surface[row], surface[min(row + 1, height - 1)]
        for col in range(width):
            down[col + 1] = min(above[col], line[col], below[col])
        for col in range(width):
            lowest = min(down[col], down[col + 1], down[col + 2]) + np.float32(_ROUNDING)
            is_lowest[row, col] = (line[col] <= lowest) & (line[col] < np.inf)
    return is_lowest
