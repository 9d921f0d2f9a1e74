"""Files on their way into a project."""

from typing import Annotated, Literal

from apiflask.fields import UploadFile
from pydantic import Field

from edgewise.formats.annotations.file_kinds import Kind

from .base import Id, In, Out
from .jobs import JobOut


class FormatOut(Out):
    name: str
    label: str
    endings: list[str] = Field(description="What may follow an image's stem in the name of such a file.")
    suffix: str | None = Field(description="What does in the name of an export. Null if it is only read.")


class KindsIn(In):
    paths: list[Annotated[str, Field(max_length=4096)]] = Field(description="File names, with their folders.")
    project_id: Id | None = Field(None, description="The project whose images they may belong to.")


class KindsOut(Out):
    kinds: list[Kind] = Field(
        description="For each path. A view is an overlay or a boundary map of an image."
    )


class ImportIn(In):
    file: list[UploadFile]
    mode: Literal["auto", "rough", "finished"] = Field(
        "auto",
        description="Tracings to snap, or outlines to keep. "
        "Auto: masks are finished, Edgewise's exports say for each shape, and other vectors are rough.",
    )
    existing: Literal["add", "replace"] = Field(
        "add", description="Whether an image's outlines of other objects stay. No object is doubled."
    )
    mask: str = Field("auto", max_length=400, description="What a mask's objects are, as --mask says it.")
    complete: bool | None = Field(
        None,
        description="Whether the files outline every object. "
        "By default a mask does, unless it holds proposals or leaves out most objects.",
    )
    image_id: Id | None = Field(None, description="Put everything on this image instead of pairing by name.")
    open_image_id: Id | None = Field(None, description="The image that `plane` is of, if not `image_id`.")
    plane: int | None = Field(None, ge=-1, description="For shapes that name none. By default the image's.")


class ImportOut(Out):
    images: int
    annotations: int = Field(description="Those in the files, with the `repeated` ones.")
    repeated: int = Field(description="Those that were there already, and were not added again.")
    replaced: int = Field(description="Earlier annotations that gave way.")
    other_planes: dict[int, int] = Field(
        description="By image id, the first plane with imported shapes, where the one asked for got none."
    )
    unpaired: list[str] = Field(description="Files that match no image, and were left out.")
    notes: list[str]
    job: JobOut | None = Field(description="Snaps the rough ones.")
