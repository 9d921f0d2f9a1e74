"""Convex hulls of many objects at once, and the measures that come from them."""

import numpy as np
import shapely

from edgewise.geometry.runs import Runs


class Hulls:
    """The convex hull of each set of points, as rings laid end to end.

    Parameters
    ----------
    points : (N, 2) ndarray
        (row, col) positions.
    owner : (N,) ndarray of int
        Ascending, and holding each of 0 to n - 1. No object's points lie on one line.
    """

    def __init__(self, points: np.ndarray, owner: np.ndarray) -> None:
        rings = shapely.convex_hull(shapely.linestrings(points, indices=owner))
        vertices, ring = shapely.get_coordinates(rings, return_index=True)
        has_next = np.flatnonzero(ring[:-1] == ring[1:])
        self.points = vertices[has_next]
        self.edges = vertices[has_next + 1] - self.points
        self.owner = ring[has_next]
        self._sizes = np.bincount(self.owner)
        self._first = np.cumsum(self._sizes) - self._sizes

    @classmethod
    def of_runs(cls, runs: Runs, owner: np.ndarray) -> "Hulls":
        """Hulls through the midpoints of pixel sides, as in scikit-image; corners would widen a disc."""
        rows = runs.row[:, None] + np.array([0, -0.5, 0.5, 0, -0.5, 0.5])
        ends = np.stack([runs.start, runs.stop - 1], axis=1)
        cols = np.repeat(ends, 3, axis=1) + np.array([-0.5, 0, 0, 0.5, 0, 0])
        return cls(np.stack([rows.ravel(), cols.ravel()], axis=1), np.repeat(owner, 6))

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest (row, col) of each hull, (n, 2) each."""
        return np.minimum.reduceat(self.points, self._first), np.maximum.reduceat(self.points, self._first)

    def pixel_counts(self) -> np.ndarray:
        """How many pixel centres lie in or on each hull."""
        ends = self.points[:, 0], self.points[:, 0] + self.edges[:, 0]
        first_row = np.ceil(np.minimum(*ends))
        spans = (np.ceil(np.maximum(*ends)) - first_row).astype(np.intp)
        edge = np.repeat(np.arange(len(spans)), spans)
        row = first_row[edge] + np.arange(len(edge)) - (np.cumsum(spans) - spans)[edge]
        (row0, col0), (down, across) = self.points[edge].T, self.edges[edge].T
        col = col0 + (row - row0) * across / down
        # Each row meets a hull twice, and GEOS winds its rings so that the right side runs downwards.
        return np.bincount(self.owner[edge], np.where(down > 0, np.floor(col) + 1, -np.ceil(col)))

    def feret_diameters(self, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest caliper width of each hull, for pixels of (height, width) `spacing`."""
        row, col = (self.points * spacing).T
        edges = self.edges * spacing
        down, across = edges.T / np.hypot(*edges.T)
        first, size = self._first[self.owner], self._sizes[self.owner]
        # The narrowest caliper lies flat on one edge, and the widest joins two vertices.
        depth, reach = np.zeros((2, len(row)))
        vertex = np.arange(len(row))
        for shift in range(1, size.max(initial=0)):
            vertex = vertex[size[vertex] > shift]
            other = first[vertex] + (vertex - first[vertex] + shift) % size[vertex]
            d_row, d_col = row[other] - row[vertex], col[other] - col[vertex]
            depth[vertex] = np.maximum(depth[vertex], np.abs(d_row * across[vertex] - d_col * down[vertex]))
            reach[vertex] = np.maximum(reach[vertex], d_row**2 + d_col**2)
        return np.minimum.reduceat(depth, self._first), np.sqrt(np.maximum.reduceat(reach, self._first))
