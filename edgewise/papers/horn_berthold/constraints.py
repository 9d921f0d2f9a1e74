"""Continuity within each contour, and centrality over all of them together (Horn and Berthold, eq. 3)."""

from collections.abc import Sequence

import numpy as np

from edgewise.papers.horn_berthold.best_path import best_path
from edgewise.snapping.grid import Grid

_BISECTIONS = 8


class Contours:
    """The R rows of several grids, one after another, with K columns: those of the widest.

    Attributes
    ----------
    free : (R,) ndarray of bool
    allowed : (R, K) ndarray of bool
        The columns within a row's own grid; only the middle one in a row that is not free.
    """

    def __init__(self, grids: Sequence[Grid]) -> None:
        lengths = [len(grid.centres) for grid in grids]
        self.middle = max(grid.half_width for grid in grids)
        self.offsets = np.arange(-self.middle, self.middle + 1)
        self.free = np.concatenate([grid.free for grid in grids])
        self._reach = np.repeat([grid.half_width for grid in grids], lengths) * self.free
        self.allowed = np.abs(self.offsets) <= self._reach[:, None]
        self._closed = [grid.closed for grid in grids]
        self._starts = np.cumsum(lengths)[:-1]

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Per-row values, cut into those of each contour."""
        return np.split(values, self._starts)

    def continuous(self, score: np.ndarray) -> np.ndarray:
        """The (R,) columns of the best total (R, K) score that change by at most one from row to row."""
        parts = zip(self.split(np.where(self.allowed, score, -np.inf)), self._closed, strict=True)
        return np.concatenate([best_path(part, closed=closed) for part, closed in parts])

    def central(self, score: np.ndarray) -> np.ndarray:
        """The columns of `continuous`, with offsets that sum to exactly zero. Scores are of order 1."""
        # The Lagrange term λ · offset tilts all rows alike, and the sum of offsets falls as λ grows.
        low, high = -0.25, 0.25
        tried = []
        for _ in range(_BISECTIONS):
            tilt = (low + high) / 2
            tried.append(self.continuous(score - tilt * self.offsets))
            low, high = (tilt, high) if self._excess(tried[-1]) > 0 else (low, tilt)
        return self._repair(min(tried, key=lambda columns: abs(self._excess(columns))), score)

    def _excess(self, columns: np.ndarray) -> int:
        return int(self.offsets[columns].sum())

    def _repair(self, columns: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Take up the sum that λ left, moving the rows that lose least. The farthest row can always move."""
        columns = columns.copy()
        while excess := self._excess(columns):
            side = np.sign(excess)
            height = side * self.offsets[columns]
            rows = np.flatnonzero((height >= self._highest_neighbour(height)) & (height > -self._reach))
            loss = score[rows, columns[rows]] - score[rows, columns[rows] - side]
            columns[rows[np.argsort(loss, kind="stable")[: min(abs(excess), len(rows) // 4 + 1)]]] -= side
        return columns

    def _highest_neighbour(self, height: np.ndarray) -> np.ndarray:
        parts = zip(self.split(height), self._closed, strict=True)
        padded = [np.pad(part, 1, "wrap" if closed else "edge") for part, closed in parts]
        return np.concatenate([np.maximum(part[:-2], part[2:]) for part in padded])
