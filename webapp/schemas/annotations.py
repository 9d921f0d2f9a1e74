"""Annotations, and the change sets that are the one way to write them."""

from typing import Annotated, Literal

from pydantic import Field

from edgewise.annotations import Kind

from .base import ClientId, Id, In, Name, Out, SeenRevision
from .geometry import Geometry, LineString

StoredOrigin = Literal["traced", "snapped", "as_drawn", "accepted", "edited", "imported", "rejected"]
Band = Annotated[
    float, Field(ge=1, le=500, description="How far to either side snapping searches, in pixels.")
]
Zoom = Annotated[float, Field(ge=1e-4, le=1e4, description="Screen pixels per image pixel while drawing.")]


class AnnotationIn(In):
    id: ClientId
    kind: Kind = "object"
    origin: StoredOrigin = Field("traced", description='"traced" is snapped before the answer is sent.')
    geometry: Geometry = Field(
        discriminator="type",
        description="As drawn: it may cross itself or leave the image. A line is closed if need be.",
    )
    tracing: LineString | None = Field(None, description='Taken from a "traced" or "as_drawn" geometry.')
    class_id: Id | None = None
    class_name: Name | None = Field(None, description="In place of `class_id`. A new name adds a class.")
    name: Name | None = None
    plane: int | None = Field(None, ge=-1, description="By default, the plane of the request.")
    to_plane: Id | None = Field(
        None, description='Where a link ends. Its origin is "rejected" for a cut, and "accepted" for a join.'
    )
    zoom: Zoom | None = None
    band: Band | None = None


class Reference(In):
    id: ClientId
    revision: Id = Field(description="The annotation's revision that this edit was based on.")


class AnnotationUpdate(Reference):
    """Only the fields that are given change."""

    geometry: Geometry | None = Field(None, discriminator="type")
    origin: StoredOrigin | None = Field(
        None,
        description='Alone, "traced" snaps the tracing again and "as_drawn" goes back to it. '
        'With a new geometry, the default is "edited".',
    )
    class_id: Id | None = None
    class_name: Name | None = None
    name: Name | None = None
    band: Band | None = None


class ChangeSetIn(In):
    id: ClientId = Field(description="Sending the same id again changes nothing, so a retry is safe.")
    label: Name = Field("Edit", description='What the step is called in "Undo ...".')
    revision: SeenRevision = None
    created: list[AnnotationIn] = Field([], fail_fast=True)
    updated: list[AnnotationUpdate] = Field([], fail_fast=True)
    deleted: list[Reference] = Field([], fail_fast=True)


class StepIn(In):
    id: ClientId = Field(description="Sending the same id again changes nothing.")
    step: ClientId | None = Field(None, description="The step to undo or redo. By default, the next one.")
    revision: Id | None = Field(
        None, description="Refuse if the image is no longer at this revision. With `step`, only for `missed`."
    )


class CompleteIn(In):
    id: ClientId
    revision: SeenRevision = None
    complete: bool = True
    accept_model_id: Id | None = Field(None, description="Also accept this model's remaining proposals.")


class AnnotationOut(Out):
    id: str
    revision: int
    order: int = Field(description="Where outlines overlap, the higher one owns the pixel.")
    kind: Kind
    origin: StoredOrigin
    geometry: Geometry
    tracing: LineString | None
    class_id: int | None = Field(description="As it is stored: that class may have been merged or deleted.")
    class_name: str | None
    name: str | None
    plane: int | None
    to_plane: int | None
    zoom: float | None
    band: float | None


class HistoryOut(Out):
    revision: int = Field(description="The image's revision. Every change to its annotations raises it.")
    undo: str | None = Field(description="The label of the step that undo would take back.")
    redo: str | None
    done: list[str] = Field(description="The ids of up to 100 steps that can be undone, the next first.")
    undone: list[str] = Field(description="The same for redo.")
    outlines: int
    complete: bool


class AnnotationsOut(HistoryOut):
    annotations: list[AnnotationOut]


class ChangeOut(AnnotationsOut):
    """The present state of the annotations that a step touched."""

    deleted: list[str]
    missed: bool = Field(description="Something else changed the image meanwhile: fetch all annotations.")
    warnings: list[str] = Field(description="For instance, why a saved stroke could not be snapped.")


class StepOut(Out):
    """What undoing a step would do on one plane, or redoing it if it is undone."""

    annotations: list[AnnotationOut]
    deleted: list[str]
