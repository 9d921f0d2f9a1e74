"""Measuring options and results."""

from typing import Literal

from pydantic import Field

from edgewise.linking.stack import Arrangement
from edgewise.measuring.checked_numbers import CheckedNumber, Difference
from edgewise.measuring.correction import Coverage
from edgewise.measuring.distribution import DValue, RosinRammler
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.pool import Counts, GrainSize

from .base import MAX_ID, ImageIds, In, Out, PlaneQuery

File = Literal["objects.csv", "images.csv", "groups.csv", "classes.csv", "checks.csv", "report.html"]
StackFile = Literal["volumes.csv", "tracks.csv", "paths.csv", "times.csv"]
Table = dict[str, list[int | float | bool | str | None]]


class Measuring(In):
    """A project's choices, which hold for every measurement and download.

    While `options.grain_size` is null, the grain size is given where objects fill the images.
    """

    options: MeasuringOptions = MeasuringOptions()
    proposals: bool = Field(True, description="Whether the remaining proposals join the reviewed outlines.")


class MeasureIn(In):
    image_ids: ImageIds = None
    plane: int | None = Field(None, ge=-1, le=MAX_ID, description="By default, all of a stack.")
    all_planes: bool = Field(False, description="All of a stack, unless `plane` is its projection.")
    file: File | StackFile | None = Field(None, description="What to write for download, if anything.")


class ImageMeasurementsQuery(PlaneQuery):
    """Without a plane, a stack is measured whole."""

    all_planes: bool = Field(False, description="All of a stack, unless `plane` is its projection.")


class MeasurementsQuery(In):
    wait: bool = Field(False, description="Measure within the request, however long that takes.")


class PoolOut(Out):
    """All but `checked` is of the objects as they were found, and its intervals cover sampling alone."""

    name: str
    counts: Counts
    unresolved: float = Field(description="The share of the measured area that lies in no object.")
    d_values: list[DValue]
    rosin_rammler: RosinRammler | None
    grain_size: GrainSize | None
    shows_sampling: bool = Field(description="False where those intervals would mislead.")
    coverage: Coverage
    status: str = Field("", description="Whether the numbers are checked, as a sentence.")
    checked: list[CheckedNumber] = Field([], description="The numbers as the spot checks correct them.")


class ClassOut(PoolOut):
    group: str
    colour: str | None
    inside: str = Field(description="The class that its objects lie in, if any.")
    share: float | None = Field(description="Of the counted objects, inner and outer ones apart.")
    area_fraction: float
    per_parent: float | None


class SummaryOut(Out):
    unit: str
    size: str
    weight: str
    gives_grain_size: bool
    notes: list[str]
    overall: PoolOut
    groups: list[PoolOut]
    classes: list[ClassOut] = Field(description="Those of all images, and then those of each group.")
    differences: list[Difference]
    frames_for: dict[int, int] = Field(
        description="About how many more frames bring count, D50 and grains per area within ± so many %."
    )
    mean_area: float | None
    histogram: str | None = Field(description="An SVG element.")
    cumulative_curve: str | None = Field(description="An SVG element.")


class MarksOut(Out):
    """What to draw over the image, in x, y pixels."""

    left_out: list[list[float]] = Field(description="The centres of objects that do not count.")
    lines: list[list[list[float]]] = Field(description="The grain size test lines.")
    hits: list[list[float]]


class StackSummaryOut(Out):
    id: int
    name: str
    pages: Arrangement
    count: int = Field(description="Objects through z, or tracks.")
    divisions: int
    sentence: str
    size_name: str = Field(description="volume, or area")
    size_unit: str
    median_size: float | None


class StackTablesOut(StackSummaryOut):
    """The tables are by column, as in the CSV files of their names. Those that do not apply are empty."""

    unit: str
    time_unit: str
    cut: int = Field(description="Objects, at each time point, whose size is not known.")
    notes: list[str]
    averages: list[tuple[str, int, float, float]] = Field(description="Label, number, mean and median.")
    volumes: Table
    tracks: Table
    paths: Table
    times: Table
    volume_histogram: str | None = Field(description="An SVG element.")
    over_time: list[str] = Field(description="SVG elements.")


class ImageMeasurementsOut(Out):
    pending: int = Field(
        description="1 if the image is too large to measure now: start the job, and ask again."
    )
    summary: SummaryOut | None = None
    ids: list[str] = Field(
        default_factory=list, description="The annotation or proposal behind each counted object."
    )
    objects: dict[str, list[int | float | str | None]] = Field(
        default_factory=dict, description="Properties by name, as in objects.csv."
    )
    marks: MarksOut | None = None
    stack: StackTablesOut | None = Field(
        default=None, description="With it, `summary` is of the planes' sections."
    )


class ImageSummaryOut(Out):
    id: int
    name: str
    group: str
    unit: str
    counted: int
    d50: float | None
    planimetric: float | None


class ProjectMeasurementsOut(Out):
    pending: int = Field(description="Images still to be measured: start the job, and ask again.")
    summary: SummaryOut | None = None
    images: list[ImageSummaryOut] = Field(default_factory=list)
    stacks: list[StackSummaryOut] = Field(default_factory=list)
