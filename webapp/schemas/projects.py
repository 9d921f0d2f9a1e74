"""Projects, and what is going on in them."""

from datetime import datetime

from pydantic import Field

from edgewise.settings import Settings

from .annotations import HistoryOut
from .base import Id, In, Name, Out, PlaneQuery
from .classes import ProjectClass
from .geometry import Position
from .jobs import JobOut
from .models import ModelOut


class ProjectIn(In):
    name: Name
    settings: Settings = Settings()


class ProjectPatch(In):
    name: Name | None = None
    settings: Settings | None = Field(None, description="Only the settings that are given change.")
    auto_train: bool | None = None


class Hint(Out):
    """A first stroke to follow, in a sample project."""

    image_id: int
    points: list[Position]


class ProjectOut(Out):
    id: int
    name: str
    hint: Hint | None
    settings: Settings
    classes: list[ProjectClass]
    auto_train: bool = Field(description="Restoring or uploading a model turns this off, so that it stays.")
    model_id: int | None
    image_count: int
    cover_image_id: int | None
    created_at: datetime
    deleted_at: datetime | None


class StatusQuery(PlaneQuery):
    since: str | None = Field(None, description="The last stamp seen: answer only once it has changed.")
    wait: float = Field(10, ge=0, le=20, description="But after this many seconds at the latest.")
    image_id: Id | None = Field(None, description="The image in view.")


class StatusOut(Out):
    stamp: str
    revision: int = Field(description="Rises with every change to what the model learns from.")
    images_revision: int = Field(description="Rises when the project, or its list of images, is changed.")
    auto_train: bool
    model: ModelOut | None
    base: ModelOut | None = Field(description="The uploaded version that training refines.")
    lacks_weights: bool = Field(description="Whether the model needs SAM's weights, which are not here.")
    training: JobOut | None = Field(description="The latest training run, whatever its state.")
    jobs: list[JobOut] = Field(description="Other jobs that are queued or running.")
    resnap: int = Field(description="How many outlines re-snapping would improve; 0 if it is not worth it.")
    image: HistoryOut | None
