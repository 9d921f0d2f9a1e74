"""Spot checks: random frames in which a person outlines every object, and the result that they judge.

When checking starts, each image's result is recorded as its baseline, and the image is cut into frames. The
frames are only ever compared with that record, so the model is free to learn from them afterwards.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import shapely
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt, model_validator

from edgewise.annotations import Annotation
from edgewise.geometry import image_box
from edgewise.image import Image
from edgewise.measuring.properties import Columns

_Lengths = list[Annotated[FiniteFloat, Field(ge=0, le=1e15)]]


class RecordedObjects(BaseModel):
    """The columns of a `Measurement` that the rules and the corrected numbers need."""

    x: _Lengths
    y: _Lengths
    box_width: _Lengths
    box_height: _Lengths
    area: _Lengths
    perimeter: _Lengths
    equivalent_diameter: _Lengths
    minor_axis: _Lengths
    min_feret: _Lengths
    uncut_weight: _Lengths
    on_border: list[bool]
    origin: list[str]
    class_name: list[str] = Field(alias="class")
    inside: list[str]
    parent: list[NonNegativeInt]


class Baseline(BaseModel):
    """An image's result before any of its frames was checked.

    Attributes
    ----------
    stratum
        Shared by the images whose frames were drawn together, each frame with the same chance.
    columns, turns
        The frames are a grid with so many columns. Row by row, `turns` is each one's place in the draw.
    model
        The number of the model's version, if there was one.
    """

    stratum: str
    columns: PositiveInt
    turns: list[NonNegativeInt] = Field(min_length=1)
    model: int | None
    objects: RecordedObjects

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if len(self.turns) % self.columns or len({len(column) for _, column in self.objects}) > 1:
            raise ValueError("its rows differ in length")
        if max(self.objects.parent, default=0) > len(self.objects.parent):
            raise ValueError("an object's parent is missing")
        return self

    @property
    def table(self) -> Columns:
        """The objects, with the names and types of a `Measurement`'s columns."""
        types = {"on_border": bool, "origin": str, "class": str, "inside": str, "parent": int}
        columns = self.objects.model_dump(by_alias=True)
        numbers = {"object": np.arange(len(self.objects.x)) + 1}
        return numbers | {name: np.array(values, types.get(name, float)) for name, values in columns.items()}

    @property
    def text(self) -> str:
        """This as JSON."""
        return self.model_dump_json(by_alias=True)

    def annotation(self, shape: tuple[int, int]) -> Annotation:
        """This as it is stored and exported."""
        return Annotation(image_box(shape), "check", "proposed", baseline=self.text)

    def boxes(self, shape: tuple[int, int]) -> np.ndarray:
        """The frames as (n, 4) left, top, right and bottom."""
        ys, xs = self._edges(shape)
        row, column = np.divmod(np.arange(len(self.turns)), self.columns)
        return np.stack([xs[column], ys[row], xs[column + 1], ys[row + 1]], axis=1)

    def frames_at(self, x: np.ndarray, y: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The index of the frame that holds each point."""
        ys, xs = self._edges(shape)
        return np.digitize(y, ys[1:-1]) * self.columns + np.digitize(x, xs[1:-1])

    def _edges(self, shape: tuple[int, int]) -> list[np.ndarray]:
        counts = len(self.turns) // self.columns, self.columns
        return [np.linspace(0, side, count + 1).round() for side, count in zip(shape, counts, strict=True)]


class Checks(BaseModel):
    """An image's baseline, and the indices of the frames whose objects are known.

    `checked` frames are the random sample. `settled` ones lie in complete or excluded regions, and so stand
    for themselves alone.
    """

    baseline: Baseline
    checked: list[int]
    settled: list[int]

    @property
    def waiting(self) -> np.ndarray:
        """The frames that are neither."""
        return np.setdiff1d(np.arange(len(self.baseline.turns)), self.checked + self.settled)


def checks_of(annotations: Sequence[Annotation], image: Image) -> Checks | None:
    """The checks on an image's open plane; None without a baseline.

    Frames from before the latest baseline do not count, as its model has learned from them.
    """
    here = [each for each in annotations if each.kind != "object" and each.lies_on(image.plane)]
    starts = [(index, each.baseline) for index, each in enumerate(here) if each.baseline]
    if not starts:
        return None
    start, text = starts[-1]
    baseline = Baseline.model_validate_json(text)
    boxes = baseline.boxes(image.shape)
    regions = [each.geometry for each in here if each.kind in ("complete", "excluded")]
    known = shapely.union_all([shapely.Polygon(), *regions, *image.data_bar_regions])
    shapely.prepare(known)
    # The pixels' centres decide, so a region that was drawn just short of the image's edge covers it too.
    settled = shapely.covers(known, shapely.box(*(boxes + np.array([0.5, 0.5, -0.5, -0.5])).T))
    done = {each.geometry.bounds for each in here[start + 1 :] if each.kind == "check"}
    checked = np.array([tuple(box) in done for box in boxes.tolist()]) & ~settled
    return Checks(
        baseline=baseline, checked=np.flatnonzero(checked).tolist(), settled=np.flatnonzero(settled).tolist()
    )


@dataclass
class Stratum:
    """How many frames of one draw are checked, of how many that are not settled."""

    checked: int = 0
    frames: int = 0


def strata_of(checks: Iterable[Checks]) -> dict[str, Stratum]:
    """The draws that some images belong to, by name."""
    strata: dict[str, Stratum] = {}
    for each in checks:
        stratum = strata.setdefault(each.baseline.stratum, Stratum())
        stratum.checked += len(each.checked)
        stratum.frames += len(each.baseline.turns) - len(each.settled)
    return strata
