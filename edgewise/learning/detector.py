"""What every learner is given, and what it gives back. All of it is at the model's working scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from edgewise.features.blur import blur
from edgewise.runtime.progress import Progress
from edgewise.settings import Settings


@dataclass(frozen=True)
class Example:
    """A patch of a training image, and what is known about it.

    Attributes
    ----------
    pixels : (H, W, C) ndarray of float32
        Normalised to about 0..1.
    labels : (H, W) ndarray of int32
        The outlined objects. 0 is unknown, unless `background` says more.
    background : (H, W) ndarray of bool
        Background strokes, and whatever is not outlined in a complete region.
    complete : (H, W) ndarray of bool
        Where every object is outlined.
    valid : (H, W) ndarray of bool
        False in excluded regions and beyond the image.
    edge_points, edge_normals : (N, 2) ndarray of float
        True boundary as (row, col), under a pixel apart, and its unit normals, which point out of the
        object. Open pieces are included; stretches along the edge of `valid` are not.
    rejected : (H, W) ndarray of int32, or None
        Shapes that the user said are wrong.
    """

    pixels: np.ndarray
    labels: np.ndarray
    background: np.ndarray
    complete: np.ndarray
    valid: np.ndarray
    edge_points: np.ndarray
    edge_normals: np.ndarray
    rejected: np.ndarray | None = None


@dataclass(frozen=True)
class TrainingData:
    """What a detector or a candidate source is fitted on.

    Attributes
    ----------
    outlines
        How many were traced, including those that no example shows.
    size
        Their median diameter, in working pixels.
    packed
        Whether objects press against each other on a background.
    quick
        Whether the user is waiting for a first answer.
    """

    examples: Sequence[Example]
    settings: Settings
    rng: np.random.Generator
    outlines: int
    size: float
    fills_image: bool = False
    quick: bool = False
    packed: bool = False


@dataclass(frozen=True)
class Maps:
    """A detector's (H, W) float32 answers.

    Attributes
    ----------
    boundary
        0 to 1: how surely a boundary passes here.
    normals
        Its `angle`, or None if that is to be read off the boundary when it is needed.
    inside
        0 to 1: how surely this belongs to an object.
    depth
        0 on an object's rim and outside, 1 in its middle.
    """

    boundary: np.ndarray
    normals: np.ndarray | None
    inside: np.ndarray
    depth: np.ndarray

    def __getitem__(self, rows: slice) -> "Maps":
        normals = None if self.normals is None else self.normals[rows]
        return Maps(self.boundary[rows], normals, self.inside[rows], self.depth[rows])

    @cached_property
    def angle(self) -> np.ndarray:
        """The boundary's normal in radians, as atan2(row, col): where it falls off fastest on both sides."""
        if self.normals is not None:
            return self.normals
        smooth = np.pad(blur(self.boundary, 1), 1, "edge")
        down_less_across = smooth[2:, 1:-1] + smooth[:-2, 1:-1] - smooth[1:-1, 2:] - smooth[1:-1, :-2]
        diagonal = smooth[2:, 2:] + smooth[:-2, :-2] - smooth[2:, :-2] - smooth[:-2, 2:]
        return np.arctan2(-diagonal / 2, down_less_across) / 2

    @property
    def elevation(self) -> np.ndarray:
        """The watershed's elevation, with objects as basins. Depth's slope closes the gaps in a boundary."""
        return self.boundary - self.depth / 2


class Detector(Protocol):
    """A pixel classifier with its features. `edgewise.methods.METHODS` lists them."""

    @classmethod
    def fit(cls, data: TrainingData, progress: Progress) -> Self:
        """Return a detector that has learned from the examples."""

    @property
    def margin(self) -> int:
        """How far away a pixel can be and still change the maps."""

    def maps(self, pixels: np.ndarray) -> Maps:
        """The maps of (H, W, C) normalised float32 pixels."""

    def importance(self) -> dict[str, float]:
        """Each named feature's share in the answer, summing to 1."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything learned, for the model file."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings, channels: int) -> Self:
        """The detector that `to_arrays` stored.

        Raises InputError for arrays that could send a kernel out of bounds.
        """
