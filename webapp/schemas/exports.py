"""Results as files."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from edgewise.formats.stack_files import STACK_SUFFIXES

from .base import ImageIds, In, PlaneQuery, Query

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*STACK_SUFFIXES]


class ExportQuery(PlaneQuery):
    format: Format = Field("labels", description="labels is a TIFF; png holds the same in 16 bits.")
    proposals: bool = Field(True, description="Whether the remaining proposals join the reviewed outlines.")
    all_planes: bool = Field(
        False, description="All of a stack, as without `plane`. From the projection, all planes with work."
    )


class ExportIn(In):
    formats: list[Format] = Field(["labels"], min_length=1, max_length=len(STACK_SUFFIXES))
    proposals: bool = True
    image_ids: ImageIds = None


ModelFormat = Literal["edgewise", "onnx", "bioimageio"]


class ModelQuery(Query):
    format: ModelFormat = Field("edgewise", description="The last two hold only the learner's maps.")


class TrainingSetIn(In):
    format: Literal["cellpose", "yolo", "coco"]
    validation: float = Field(0.2, gt=0, lt=1, description="The share of the images that is held out.")
    seed: int = 0
