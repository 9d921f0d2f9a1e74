"""The Gauss transform in linear time, on the permutohedral lattice of Adams, Baek and Davis (2010)."""

import numba
import numpy as np
from scipy import sparse


class Lattice:
    """Approximates Σ_j exp(-|p_i - p_j|² / 2) v_j for fixed (N, d) points p and any values v.

    Values are spread to the corners of the simplex round their point, blurred along the lattice's d + 1
    axes, and read back. Only corners that touch a point are kept, so sums come out low where points are
    sparse; the ratio of two sums, a weighted average, is hardly affected.
    """

    def __init__(self, points: np.ndarray) -> None:
        count, d = points.shape
        spread = np.sqrt(2 / 3) * (d + 1)  # what splat, blur and slice add up to, in lattice units
        axes = np.triu(np.ones((d + 1, d))) - np.eye(d + 1, d, -1) * np.arange(1, d + 1)
        elevated = np.asarray(points, np.float64) @ (spread * axes / np.linalg.norm(axes, axis=0)).T

        # A corner is known by a linear hash of its coordinates, so a step along an axis adds a constant.
        multipliers = np.random.default_rng(0).integers(-(2**63), 2**63, d + 1) | 1
        steps = (np.eye(d + 1, dtype=np.int64) * (d + 1) - 1) @ multipliers
        codes, weights = _simplices(elevated, multipliers)
        corners, self._ahead = _link(codes.ravel(), steps)
        self._slice = sparse.csr_array(
            (weights.ravel(), corners, np.arange(count + 1) * (d + 1)), shape=(count, self._ahead.shape[1])
        )
        self._gain = (2 * np.pi * spread**2) ** (d / 2) / (d + 1) ** (d - 0.5)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Transform (N, V) values."""
        # The blur is half a step forward along every axis and then the transpose of that. So the whole is
        # positive semi-definite like the exact kernel, which Algorithm 1's convergence rests on.
        field = self._slice.T @ np.asarray(values, np.float64)
        padding = np.zeros((1, field.shape[1]))
        for ahead in self._ahead:
            field = (field + np.vstack([field, padding])[ahead]) / 2
        for ahead in self._ahead[::-1]:
            moved = np.vstack([np.zeros_like(field), padding])
            moved[ahead] = field
            field = (field + moved[:-1]) / 2
        return self._gain * (self._slice @ field)


@numba.njit(cache=True, nogil=True)
def _simplices(elevated: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's d + 1 corners, as hash codes, and its barycentric weights."""
    count, n = elevated.shape
    codes = np.zeros((count, n), np.int64)
    weights = np.zeros((count, n))
    nearest = np.empty(n, np.int64)
    rank = np.empty(n, np.int64)
    for p in range(count):
        excess = 0
        for i in range(n):
            multiple = int(np.floor(elevated[p, i] / n + 0.5))
            nearest[i] = multiple * n
            excess += multiple
        for i in range(n):
            rank[i] = excess
        for i in range(n):
            for j in range(i + 1, n):
                rank[i if elevated[p, i] - nearest[i] < elevated[p, j] - nearest[j] else j] += 1
        weights[p, 0] = 1
        for i in range(n):
            wraps = rank[i] // n  # brings the nearest corner back to the plane where coordinates sum to 0
            rank[i] -= wraps * n
            nearest[i] -= wraps * n
            share = (elevated[p, i] - nearest[i]) / n
            weights[p, n - 1 - rank[i]] += share
            weights[p, (n - rank[i]) % n] -= share
            for k in range(n):
                codes[p, k] += multipliers[i] * (nearest[i] + (k if rank[i] < n - k else k - n))
    return codes, weights


@numba.njit(cache=True, nogil=True)
def _link(codes: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the M distinct codes, and find each one's (d + 1, M) next corners, -1 where there is none."""
    bits = int(np.log2(len(codes))) + 2
    table = np.full(1 << bits, -1, np.int32)
    distinct = np.empty(len(codes), np.int64)
    corners = np.empty(len(codes), np.int32)

    def slot_of(code: int) -> int:
        slot = (code >> (64 - bits)) & (len(table) - 1)
        while table[slot] >= 0 and distinct[table[slot]] != code:
            slot = (slot + 1) & (len(table) - 1)
        return slot

    count = 0
    for i in range(len(codes)):
        slot = slot_of(codes[i])
        if table[slot] < 0:
            table[slot], distinct[count] = count, codes[i]
            count += 1
        corners[i] = table[slot]
    ahead = np.empty((len(steps), count), np.int32)
    for axis in range(len(steps)):
        for corner in range(count):
            ahead[axis, corner] = table[slot_of(distinct[corner] + steps[axis])]
    return corners, ahead
