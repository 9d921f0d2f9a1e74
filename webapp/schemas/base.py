"""What all schemas share."""

from typing import Annotated, Any, Self

from apiflask.fields import UploadFile
from flask import request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

MAX_ID = 2**53
_MAX_FIELDS = 1000

Id = Annotated[int, Field(ge=0, le=MAX_ID)]
ClientId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
Text = Annotated[str, StringConstraints(max_length=1024)]
SeenRevision = Annotated[
    Id | None, Field(description="The image's revision as the client has it, for `missed`.")
]
ImageIds = Annotated[
    Annotated[list[Id], Field(fail_fast=True)] | None,
    Field(description="All of the project's images if not given."),
]


class In(BaseModel):
    """A request body. An unknown field is a mistake, and is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, data: Any) -> Any:
        """Each unknown field would get an error of its own, which takes a hundred times its size."""
        if isinstance(data, dict) and len(data) > _MAX_FIELDS:
            raise ValueError(f"it has {len(data):,} fields")
        return data


class FileIn(In):
    file: UploadFile

    @field_validator("file")
    @classmethod
    def _is_alone(cls, file: UploadFile) -> UploadFile:
        """APIFlask would hand over the first of several, and drop the rest."""
        if len(request.files.getlist("file")) > 1:
            raise ValueError("send one file in each request")
        return file


class Query(BaseModel):
    """A query string. It may carry anything else, to get past the browser's cache."""

    model_config = ConfigDict(allow_inf_nan=False)


class PlaneQuery(Query):
    plane: int | None = Field(
        default=None,
        ge=-1,
        le=MAX_ID,
        description="-1 is the maximum projection. By default, the stored one.",
    )


class Out(BaseModel):
    """A response, which can be read off a table's row."""

    model_config = ConfigDict(from_attributes=True)

    @classmethod
    def of(cls, source: object, **given: Any) -> Self:
        """Return the response with the `given` fields, and the others from `source`'s attributes."""
        return cls(**{name: getattr(source, name) for name in cls.model_fields if name not in given}, **given)


class ErrorOut(Out):
    message: str = Field(description="One plain line for the user.")
    detail: dict[str, Any] = Field(description="More for programs: the fields at fault, the ids in conflict.")


class Listing(Query):
    deleted: bool = Field(False, description="List what was deleted, and can be restored.")
