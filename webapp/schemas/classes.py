"""A project's classes, and the classes that objects are found to have."""

from typing import Annotated

from pydantic import Field, StringConstraints

from edgewise.classes import Threshold

from .base import Id, In, Name, Out, PlaneQuery, Query

Colour = Annotated[str, StringConstraints(pattern="^#[0-9a-f]{6}$")]
Key = Annotated[str, StringConstraints(pattern="^[1-9]$")]


class ClassThreshold(Threshold):
    """Gives the class to the objects whose value in a column of objects.csv lies above, or below, a limit."""

    among: Id | None = Field(None, description="The only class that it applies to.")  # type: ignore[assignment]


class ClassPatch(In):
    """Only the fields that are given change."""

    name: Name | None = None
    colour: Colour | None = None
    key: Key | None = Field(None, description="The digit that picks it. A class that has it gets this one's.")
    inside: Id | None = Field(None, description="The class that its objects lie in.")
    threshold: ClassThreshold | None = None


class ClassIn(ClassPatch):
    name: Name


class ProjectClass(Out):
    """Annotations hold its id, so that no rename, merge or deletion has to touch them."""

    id: int
    name: str
    colour: str
    key: str | None = None
    inside: int | None = None
    threshold: ClassThreshold | None = None
    removed: bool = Field(default=False, description="It was merged or deleted, and can be restored.")
    merged_into: int | None = Field(default=None, description="The class that its objects have meanwhile.")

    @property
    def among(self) -> int | None:
        """Return the only class that its threshold applies to, if there is one."""
        return self.threshold.among if self.threshold else None


class RemovalQuery(Query):
    into: Id | None = Field(None, description="The class that its objects join. By default, they have none.")


class ValuesQuery(PlaneQuery):
    class_id: Id
    column: str = Threshold.model_fields["column"]  # type: ignore[assignment]
    unit: str = Threshold.model_fields["unit"]  # type: ignore[assignment]


class ValuesOut(Out):
    values: dict[str, float] = Field(description="By the id of a proposal, or of an outline.")
