"""The region adjacency graph of a label image, and the merging of its nodes.

A node has a row of `body`: its area, and the sums of boundary, inside and depth over it. An edge has a row
of `pairs`, with the lower node first, and one of `border`: its length, and the sums along it of the
boundary, its log, the places without one, and the depth.
"""

import numba
import numpy as np

_STRONGEST = 0.8  # a border stronger than this is never merged across
_FAINT = 0.3  # a boundary weaker than this is as good as none
LOG_FLOOR = 0.02
"""Added to the boundary before its log is taken."""


@numba.njit(cache=True, nogil=True)
def graph_of(
    labels: np.ndarray, boundary: np.ndarray, inside: np.ndarray, depth: np.ndarray, capacity: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`body`, with room for `capacity` nodes, and `pairs` and `border`."""
    height, width = labels.shape
    body, length = np.zeros((capacity, 4)), 0
    for row in range(height):
        below = labels[min(row + 1, height - 1)]
        for col in range(width):
            label = labels[row, col]
            length += (label != below[col]) + (label != labels[row, min(col + 1, width - 1)])
            if label:
                body[label, 0] += 1
                body[label, 1] += boundary[row, col]
                body[label, 2] += inside[row, col]
                body[label, 3] += depth[row, col]
    pairs, border, count = np.empty((length, 2), np.int32), np.empty((length, 5)), 0
    latest = np.full(capacity, -1, np.int32)  # Each node's last edge: most steps along a border join that.
    for row in range(height):
        for col in range(width):
            for i, j in (min(row + 1, height - 1), col), (row, min(col + 1, width - 1)):
                low, high = min(labels[row, col], labels[i, j]), max(labels[row, col], labels[i, j])
                if low == high:
                    continue
                if latest[high] < 0 or pairs[latest[high], 0] != low:
                    latest[high], pairs[count, 0], pairs[count, 1], border[count] = count, low, high, 0
                    count += 1
                edge, strength = latest[high], max(boundary[row, col], boundary[i, j])
                border[edge, 0] += 1
                border[edge, 1] += strength
                border[edge, 2] += np.log(strength + np.float32(LOG_FLOOR))
                border[edge, 3] += strength < np.float32(_FAINT)
                border[edge, 4] += (depth[row, col] + depth[i, j]) / 2
    pairs, border = _pooled(pairs[:count], border[:count], capacity)
    return body, pairs, border


@numba.njit(cache=True, nogil=True)
def merge_round(
    pairs: np.ndarray, border: np.ndarray, body: np.ndarray, rim: np.ndarray, seams: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join each two nodes whose weakest border is the one between them, as new nodes from `count` on.

    Fills in the unions' rows of `body`, of `rim`, which is the sum of a node's borders, and of `seams`: the
    strongest border within a node and the weakest round it. Returns the (3, M) parts and unions, and the
    `pairs` and `border` that are left.
    """
    strengths, weakest = np.empty(len(pairs)), np.full(count, _STRONGEST)
    for edge in range(len(pairs)):
        # A border through deep pixels is weaker. A short one says little, so each counts one more pixel of
        # middling strength. The last term breaks ties.
        strengths[edge] = (border[edge, 1] - 0.3 * border[edge, 4] + 0.5) / (
            border[edge, 0] + 1
        ) + 1e-12 * edge
        for node in pairs[edge, 0], pairs[edge, 1]:
            weakest[node] = min(weakest[node], strengths[edge])
    merges, renamed, union = np.empty((3, count // 2), np.int64), np.arange(count), count
    for edge in range(len(pairs)):
        a, b, joint = pairs[edge, 0], pairs[edge, 1], strengths[edge]
        if not weakest[a] == weakest[b] == joint < _STRONGEST:
            continue
        for k in range(4):
            body[union, k] = body[a, k] + body[b, k]
        for k in range(5):
            rim[union, k] = rim[a, k] + rim[b, k] - 2 * border[edge, k]
        # A border matters less the smaller the piece that it cuts off.
        share_a, share_b = body[a, 0] / body[union, 0], body[b, 0] / body[union, 0]
        inherited = max(seams[a, 0] * share_a, seams[b, 0] * share_b)
        seams[union, 0] = max(inherited, joint * min(4 * min(share_a, share_b), 1))
        seams[a, 1] = seams[b, 1] = joint
        merges[0, union - count], merges[1, union - count], merges[2, union - count] = a, b, union
        renamed[a] = renamed[b] = union
        union += 1
    for edge in range(len(pairs)):
        a, b = renamed[pairs[edge, 0]], renamed[pairs[edge, 1]]
        pairs[edge, 0], pairs[edge, 1] = min(a, b), max(a, b)
    pairs, border = _pooled(pairs, border, union)
    return merges[:, : union - count].copy(), pairs, border


@numba.njit(cache=True, nogil=True)
def _pooled(pairs: np.ndarray, border: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The edges in order, with those between the same two nodes summed, and none from a node to itself."""
    distinct, sums, count = np.empty_like(pairs), np.zeros_like(border), 0
    for edge in _sorted(_sorted(np.arange(len(pairs)), pairs[:, 1], nodes), pairs[:, 0], nodes):
        a, b = pairs[edge, 0], pairs[edge, 1]
        if a == b:
            continue
        if not count or a != distinct[count - 1, 0] or b != distinct[count - 1, 1]:
            distinct[count, 0], distinct[count, 1] = a, b
            count += 1
        for k in range(5):
            sums[count - 1, k] += border[edge, k]
    return distinct[:count], sums[:count]


@numba.njit(cache=True, nogil=True)
def _sorted(indices: np.ndarray, keys: np.ndarray, bound: int) -> np.ndarray:
    """A counting sort of the indices by their keys, which are under `bound`."""
    places, ordered = np.zeros(bound + 1, np.int64), np.empty_like(indices)
    for key in keys:
        places[key + 1] += 1
    for key in range(bound):
        places[key + 1] += places[key]
    for index in indices:
        ordered[places[keys[index]]] = index
        places[keys[index]] += 1
    return ordered
