"""A stack's pages, and the links between the objects of its planes."""

from typing import Literal

from pydantic import Field

from edgewise.linking.stack import Arrangement

from .base import Out, PlaneQuery
from .geometry import Geometry, Position


class SectionOut(Out):
    """One object on one plane."""

    point: Position = Field(description="Deep within it.")
    number: int = Field(description="Its object or track, or 0 if the planes round it do not bear it out.")
    parent: int = Field(description="Its track's mother, or 0.")
    hue: float = Field(description="From 0 to 1. It stays with an object when the numbers change.")


class OutlinedOut(SectionOut):
    plane: int
    geometry: Geometry


class SectionsOut(Out):
    sections: list[SectionOut] = Field(description="The largest first.")


class EarlierQuery(PlaneQuery):
    time: bool = Field(True, description="In a file with both axes: look back in time, and not along z.")


class OutlinesOut(Out):
    sections: list[OutlinedOut]


class LinkOut(Out):
    kind: Literal["z", "time", "division"]
    doubt: float
    earlier: OutlinedOut
    later: OutlinedOut


class StackOut(Out):
    pages: Arrangement
    unstated: bool = Field(description="Whether the file does not say what its pages are.")
    guessed: bool = Field(description="Whether `pages` is what the linked objects suggest.")
    depth: int = Field(description="The planes of each time point.")
    key: str | None = Field(description="Names the linking that all answers are of. Null if there is none.")
    is_current: bool = Field(description="False if the model or the outlines have changed since.")
    is_quick: bool = Field(description="Whether the stack is so small that the page links it unasked.")
    job_id: int | None = Field(description="The job that is linking it.")
    count: int = Field(description="Objects or tracks, before the measuring rules.")
    doubtful: list[LinkOut] = Field(description="The most doubtful links.")
    doubtful_count: int
