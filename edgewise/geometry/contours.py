"""The borders of all objects in a label image at once, in time and memory that grow with their length.

A border is a ring of cracks: the sides of an object's pixels that face something else. A ring is walked
with its object on the right.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from edgewise import limits

# By a pixel's side (top, right, bottom, left), in (row, col).
_ALONG = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
_OUTWARD = np.roll(_ALONG, 1, axis=0)

# A smoothed vertex stays 0.15 px from the two pixel centres that it separates, so an edge stays 0.106 px
# from every centre, and simplifying by less than that cannot change which pixels are inside.
_MAX_SLIDE = 0.35
_TOLERANCE = 0.1
_SHORTEST_SMOOTHED = 16
_STRIP = 2**19  # pixels, which stay in the processor's cache


@dataclass(frozen=True)
class Rings:
    """Cracks in walking order, ring after ring. Each part's outer ring comes before its holes."""

    pixel: np.ndarray
    """(N, 2) row, col of the pixel that each crack belongs to."""
    side: np.ndarray
    """(N,) which of its sides the crack is."""
    ring: np.ndarray
    """(N,) the ring of each crack."""
    part: np.ndarray
    """The 4-connected part that each ring borders."""
    label: np.ndarray
    """The label of each part, rising."""

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The index of the crack before each, and of the one after."""
        last = np.cumsum(np.bincount(self.ring)) - 1
        first = np.r_[0, last[:-1] + 1]
        before, after = np.arange(len(self.ring)) - 1, np.arange(len(self.ring)) + 1
        before[first], after[last] = last, first
        return before, after


def trace(labels: np.ndarray) -> Rings:
    """The rings of (H, W) labels that are not all zero, by crack following. No ring touches itself."""
    pixel, side = _cracks(labels)
    successor, part = _link(pixel, side, labels.shape)
    ring = _groups(np.arange(len(side)), successor)

    # Top sides come first, in reading order, so a part's lowest crack is on its outer ring.
    heads = np.unique(ring, return_index=True)[1]
    label = labels[tuple(pixel[heads].T)]
    ranked = np.lexsort((heads, part[heads], label))
    heads, label = heads[ranked], label[ranked]
    starts_part = np.diff(part[heads], prepend=-1) != 0

    # With each ring's end joined to the next one's head, a single walk puts every crack in order.
    predecessor = np.empty_like(successor)
    predecessor[successor] = np.arange(len(side))
    successor[predecessor[heads]] = np.roll(heads, -1)
    chain = _graph(np.arange(len(side)), successor)
    walk = csgraph.breadth_first_order(chain, heads[0], return_predecessors=False)
    rank = np.argsort(ranked)
    return Rings(
        pixel.take(walk, axis=0), side[walk], rank[ring[walk]], np.cumsum(starts_part) - 1, label[starts_part]
    )


def corners(rings: Rings) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) points where rings turn, and the ring of each."""
    turns = rings.side != rings.side[rings.neighbours()[0]]
    side = rings.side[turns]
    return rings.pixel[turns] + (_OUTWARD[side] - _ALONG[side]) / 2, rings.ring[turns]


def smoothed(rings: Rings, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) points of smooth rings round the same pixel centres, and the ring of each.

    Each crack's midpoint slides towards the blurred ring, on the line between the centres that it separates.
    """
    before, after = rings.neighbours()

    def blur(values: np.ndarray) -> np.ndarray:
        for _ in range(3):
            values = (values[before] + values + values[after]) / 3
        return values

    outward = _OUTWARD.take(rings.side, axis=0)
    middle = rings.pixel + outward / 2
    # Points are complex numbers here. Blurring what the first blur removed undoes its shrinking.
    position = middle.view(complex)[:, 0]
    target = blur(position)
    target += blur(position - target)
    normal = (target[after] - target[before]) * 1j
    facing = (normal.conj() * (_OUTWARD @ (1, 1j))[rings.side]).real
    slide = (normal.conj() * (target - position)).real / np.maximum(facing, 0.3)

    row, col = (rings.pixel + outward).T
    on_image_edge = (row < 0) | (col < 0) | (row >= shape[0]) | (col >= shape[1])
    slide[on_image_edge | (np.bincount(rings.ring) < _SHORTEST_SMOOTHED)[rings.ring]] = 0
    points = middle + outward * np.clip(slide, -_MAX_SLIDE, _MAX_SLIDE).round(2)[:, None]
    lines = shapely.simplify(
        shapely.linestrings(points, indices=rings.ring), _TOLERANCE, preserve_topology=False
    )
    return shapely.get_coordinates(lines, return_index=True)


def _cracks(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) pixel and (N,) side of every crack, sorted by side, row and column."""
    (height, width), flat = labels.shape, labels.ravel()
    found: list[list[np.ndarray]] = [[], [], [], []]
    total = 0

    def add(side: int, pixels: np.ndarray) -> None:
        nonlocal total
        found[side].append(pixels[flat[pixels] != 0])
        total += len(found[side][-1])
        limits.check(total, limits.MAX_OUTLINE_LENGTH, "pixels of outline")

    add(0, np.arange(width))
    step = max(_STRIP // width, 1)
    for top in range(0, height, step):
        strip, start = labels[top : top + step + 1], top * width
        above = np.flatnonzero(strip[1:] != strip[:-1]) + start
        add(0, above + width)
        add(2, above)
        run = flat[start : start + step * width]
        ends = np.empty(len(run), bool)
        np.not_equal(run[1:], run[:-1], out=ends[:-1])
        ends[width - 1 :: width] = True
        last = np.flatnonzero(ends) + start
        add(1, last)
        add(3, np.r_[start, last[:-1] + 1])
    add(2, np.arange(flat.size - width, flat.size))
    sides = [np.concatenate(parts) for parts in found]
    pixel = np.column_stack(np.divmod(np.concatenate(sides), width))
    return pixel, np.repeat(np.arange(4), [len(pixels) for pixels in sides])


def _link(pixel: np.ndarray, side: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The crack that follows each, and the 4-connected part that each borders."""
    strides = np.array([shape[1] + 2, 1])
    per_side = (shape[0] + 2) * strides[0]
    place = pixel[:, 0] * strides[0] + pixel[:, 1]
    keys = side * per_side + place

    def find(sides: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wanted = sides % 4 * per_side + places
        index = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return index, keys[index] == wanted

    ahead = place + (_ALONG @ strides)[side]
    right, turns_right = find(side + 1, place)
    straight, goes_straight = find(side, ahead)
    left, can_turn_left = find(side - 1, ahead + (_OUTWARD @ strides)[side])
    successor = np.where(turns_right, right, np.where(goes_straight, straight, left))

    # The two ends of a run of pixels border the same part, which ties holes to their outer ring.
    run_starts, run_ends = np.flatnonzero(side == 3), np.flatnonzero(side == 1)
    part = _groups(np.r_[np.arange(len(side)), run_starts], np.r_[successor, run_ends])
    # Where a part meets itself at a corner, crossing over keeps its ring from touching itself.
    return np.where(turns_right & can_turn_left & (part[left] == part), left, successor), part


def _graph(sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)))


def _groups(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return csgraph.connected_components(_graph(sources, targets), directed=False)[1]
