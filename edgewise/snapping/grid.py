"""The band of samples along a tracing's normals (Horn and Berthold, eq. 1 and Fig. 2)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Grid:
    """N rows along a tracing, about a pixel apart, and 2w + 1 columns across it, one pixel apart.

    Attributes
    ----------
    centres : (N, 2) ndarray
        The tracing as (row, col), with pixel centres on integers.
    normals : (N, 2) ndarray
        Unit vectors; on a closed tracing they point out of the object.
    half_width : int
        The paper's w.
    free : (N,) ndarray of bool
        False where the tracing runs along the edge of the image or of an excluded region. Such rows
        are neither moved nor learned from.
    """

    centres: np.ndarray
    normals: np.ndarray
    half_width: int
    closed: bool
    free: np.ndarray

    @property
    def offsets(self) -> np.ndarray:
        """Each column's signed distance from the tracing."""
        return np.arange(-self.half_width, self.half_width + 1)

    @property
    def points(self) -> np.ndarray:
        """Every sample's position, (N, 2w + 1, 2)."""
        return self.centres[:, None] + self.offsets[:, None] * self.normals[:, None]

    def follow(self, path: np.ndarray) -> np.ndarray:
        """The (N, 2) curve that lies at the given offset in each row."""
        return self.centres + path[:, None] * self.normals


@dataclass(frozen=True)
class Strip:
    """A grid with the (h, w, C) float32 pixels round it, normalised to about 0..1, in its coordinates.

    The pixels reach at least 16 beyond the band.
    """

    pixels: np.ndarray
    grid: Grid


@dataclass(frozen=True)
class Selection:
    """The boundary samples chosen in several strips.

    Attributes
    ----------
    paths : list of (N,) ndarray
        For each strip, each row's offset from the tracing.
    confidences : list of (N,) ndarray
        For each strip, 0 to 1 in each row.
    homogeneity : list of float
        How alike the chosen samples are, at the start and after each iteration.
    """

    paths: list[np.ndarray]
    confidences: list[np.ndarray]
    homogeneity: list[float]
