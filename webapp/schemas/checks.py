"""Spot checks of a project's result."""

from pydantic import Field

from .base import ClientId, Id, In, Out, SeenRevision

_BOX = "Left, top, right and bottom. An object is the frame's if its centroid lies in it."


class StartChecksIn(In):
    again: bool = Field(False, description="Judge the present result, with new frames in place of the old.")


class FrameOut(Out):
    image_id: int
    plane: int
    box: list[int] = Field(description=_BOX)


class NextFrameOut(Out):
    checked: int = Field(description="How many frames are done.")
    frame: FrameOut | None = Field(description="Null when no frame is left.")


class CheckIn(In):
    id: ClientId
    revision: SeenRevision = None
    box: tuple[int, int, int, int] = Field(description=_BOX)
    accept_model_id: Id | None = Field(None, description="The model whose proposals were on show.")
