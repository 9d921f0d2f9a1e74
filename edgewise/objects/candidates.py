"""The merge tree of a watershed: every region that could be an object."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from edgewise.features.blur import blur
from edgewise.learning.detector import Maps
from edgewise.objects.watershed import watershed
from edgewise.runtime.progress import heartbeat

_STRONGEST = 0.8  # a border stronger than this is never merged across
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
        return nodes[1:], numbers.astype(np.int32)[self.basins]


def basins_of(maps: Maps, fills_image: bool) -> np.ndarray:
    """The watershed's basins, as labels: pieces of the inside, so small that none straddles two objects."""
    elevation = maps.elevation
    mask = np.ones(elevation.shape, bool)
    if not fills_image:
        gaps = ndimage.label(maps.inside <= 0.5)[0]
        mask = (gaps == 0) | (np.bincount(gaps.ravel()) < _PINHOLE)[gaps]
    smooth = np.pad(np.where(mask, blur(elevation, 1.3), np.inf), 1, constant_values=np.inf)
    across = np.minimum(np.minimum(smooth[:, :-2], smooth[:, 2:]), smooth[:, 1:-1])
    lowest = np.minimum(np.minimum(across[:-2], across[2:]), across[1:-1])
    return watershed(elevation, ndimage.label(mask & (smooth[1:-1, 1:-1] <= lowest + _ROUNDING))[0], mask)


def candidates_of(maps: Maps, basins: np.ndarray, *, merge: bool = True) -> Candidates:
    """The merge tree of int32 `basins`, numbered 1..n: in rounds, neighbours join at their weakest border."""
    count = basins.max() + 1
    capacity = 2 * count
    flat = basins.ravel().astype(np.intp)
    planes = None, maps.boundary.ravel(), maps.inside.ravel(), maps.depth.ravel()
    body = np.column_stack([np.bincount(flat, plane, capacity) for plane in planes])
    first, second, border = _pooled(*_borders(basins, maps), capacity)
    rim = np.column_stack([np.bincount(np.r_[first, second], np.r_[v, v], capacity) for v in border.T])
    within, around = np.zeros(capacity), np.ones(capacity)

    merges = []
    between = first > 0
    first, second, border = first[between], second[between], border[between]
    renamed = np.arange(capacity)
    for _ in range(_MOST_ROUNDS if merge else 0):
        heartbeat()
        # A border through deep pixels is weaker. A short one says little, so each
        # counts one more pixel of middling strength.
        strength = (border[:, 1] - 0.3 * border[:, 4] + 0.5) / (border[:, 0] + 1)
        strength += 1e-12 * np.arange(len(strength))
        weakest = np.full(capacity, np.inf)
        np.minimum.at(weakest, first, strength)
        np.minimum.at(weakest, second, strength)
        mutual = (weakest[first] == strength) & (weakest[second] == strength) & (strength < _STRONGEST)
        if not mutual.any():
            break
        a, b, joint = first[mutual], second[mutual], strength[mutual]
        union = count + np.arange(len(a))
        count += len(a)
        body[union], rim[union] = body[a] + body[b], rim[a] + rim[b] - 2 * border[mutual]
        around[a] = around[b] = joint
        # A border matters less the smaller the piece that it cuts off.
        share_a, share_b = body[a, 0] / body[union, 0], body[b, 0] / body[union, 0]
        inherited = np.maximum(within[a] * share_a, within[b] * share_b)
        within[union] = np.maximum(inherited, joint * np.minimum(4 * np.minimum(share_a, share_b), 1))
        merges.append(np.array([a, b, union]))
        renamed[a] = renamed[b] = union
        first, second, border = _pooled(
            renamed[first[~mutual]], renamed[second[~mutual]], border[~mutual], capacity
        )

    rim[rim[:, 0] == 0] = 1, 0, np.log(0.02), 1, 1  # what covers the whole image shows no boundary
    area, length = np.maximum(body[:, :1], 1), rim[:, :1]
    ragged = np.log(length / (4.5 * np.sqrt(area))).clip(0)
    features = np.column_stack([rim[:, 1:] / length, body[:, 1:] / area, within, around, ragged])
    return Candidates(basins, merges, area[:count, 0], features[:count])


def neighbours_apart(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of every two neighbouring pixels that differ in label."""
    width, flat = labels.shape[1], labels.ravel()
    above, left = np.flatnonzero(labels[:-1] != labels[1:]), np.flatnonzero(flat[:-1] != flat[1:])
    left = left[left % width != width - 1]
    return np.r_[above, left], np.r_[above + width, left + 1]


def _borders(basins: np.ndarray, maps: Maps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every two neighbouring pixels in different basins: the basins, and what the maps say there."""
    here, there = neighbours_apart(basins)
    strength = np.maximum(maps.boundary.take(here), maps.boundary.take(there))
    depth = (maps.depth.take(here) + maps.depth.take(there)) / 2
    values = np.ones_like(depth), strength, np.log(strength + 0.02), strength < 0.3, depth
    return basins.take(here), basins.take(there), np.array(values).T


def _pooled(a: np.ndarray, b: np.ndarray, values: np.ndarray, capacity: int) -> tuple[np.ndarray, ...]:
    """Sum the values of borders that lie between the same two nodes. The lower node comes first."""
    codes = np.minimum(a, b).astype(np.int64) * capacity + np.maximum(a, b)
    pairs, index = np.unique(codes, return_inverse=True)
    sums = [np.bincount(index, column, len(pairs)) for column in values.T]
    return *np.divmod(pairs, capacity), np.array(sums, float).T
