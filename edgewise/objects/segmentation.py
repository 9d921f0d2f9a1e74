"""The one result type: a label image, and a table with a row for each label."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.geometry.regions import relabelled
from edgewise.objects.prediction import Prediction

Table = dict[str, np.ndarray]
"""Columns by name. `score`, from 0 (surely wrong) to 1 (surely right), is always there."""


@dataclass(frozen=True)
class Segmentation:
    """The objects in a window of an image.

    Attributes
    ----------
    labels : (H, W) ndarray of int
        0 for background, and 1..n for the objects.
    table
        Row i describes label i + 1. Tiles and the server's cache carry whatever columns it has.
    origin
        The image's row and column at `labels[0, 0]`.
    prediction
        The maps in which the objects were found, if they were kept.
    annotations
        The `proposals`, if they have been given classes or are followed by the objects inside them.
    """

    labels: np.ndarray
    table: Table
    origin: tuple[int, int] = (0, 0)
    prediction: Prediction | None = field(default=None, repr=False)
    annotations: list[Annotation] | None = field(default=None, repr=False)

    @property
    def count(self) -> int:
        """The number of objects."""
        return len(self.table["score"])

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the image that `labels` covers."""
        (top, left), (height, width) = self.origin, self.labels.shape
        return slice(top, top + height), slice(left, left + width)

    def select(self, kept: np.ndarray, dtype: DTypeLike | None = None) -> Self:
        """Return the objects for which the (n,) booleans are true, numbered from 1 again."""
        if dtype is None:
            dtype = np.uint8 if self.labels.dtype == np.uint8 else np.int32
        numbers = np.r_[0, np.cumsum(kept) * kept].astype(dtype)
        labels = self.labels if kept.all() else relabelled(self.labels, numbers)
        table = {name: column[kept] for name, column in self.table.items()}
        return replace(self, labels=labels.astype(dtype, copy=False), table=table, annotations=None)

    def outlines(self) -> list[BaseGeometry]:
        """Return each object's smooth outline in the image's coordinates, in the order of the table."""
        shapes = geometry.vectorize(self.labels, origin=self.origin, smooth=True)
        return [shapes[label] for label in range(1, self.count + 1)]

    def proposals(self) -> list[Annotation]:
        """Return the objects as annotations that await review."""
        return self.annotations or proposals_of(self.outlines(), self.table)


def proposals_of(outlines: Iterable[BaseGeometry], table: Table) -> list[Annotation]:
    """Return a proposal for each outline and its row of the table."""
    doubts = (1 - table["score"]).tolist()
    return [
        Annotation(outline, origin="proposed", doubt=doubt)
        for outline, doubt in zip(outlines, doubts, strict=True)
    ]
