"""`project.json` in a project's archive. It is someone else's file, so it is checked like a request."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, StringConstraints

from edgewise.classes import MAX_CLASSES, ObjectClass
from edgewise.linking.page_axis import Pages
from edgewise.settings import Settings

from .base import Id, In, Name, Text
from .images import Axes, Channel, PixelSize, Spacing
from .measure import Measuring
from .review import ScorePoint

VERSION = 2
MAX_IMAGES = 100_000
MAX_MODELS = 1000

Digest = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class ArchivedImage(In):
    sha256: Digest
    name: Name
    folder: Text
    group: Text
    plane: int = Field(ge=-1)
    axes: Axes | None
    scene: int | None = Field(None, ge=0)
    pages: Pages | None = None
    z_spacing: Spacing | None = None
    time_step: Spacing | None = None
    pixel_size: PixelSize | None
    display: list[Channel] = Field(fail_fast=True)
    annotated: bool = Field(False, description="Whether its annotations must be in the archive.")


class ArchivedScore(ScorePoint, In):
    found_with_half: Id


class ArchivedModel(In):
    sha256: Digest
    number: Id | None = Field(None, description="Version 1 of the archive has none: they count from 1.")
    created_at: AwareDatetime | None = None
    name: Name | None
    uploaded: bool
    exported: bool
    outlines: Id
    scores: ArchivedScore | None
    class_names: dict[str, str] = Field({}, description="What the classes in its file are called now.")
    current: bool
    base: bool = Field(False, description="Whether training refines it.")
    up_to_date: bool = Field(description="Whether it learned from the annotations in this archive.")


class Header(BaseModel):
    """What every version starts with."""

    format: Literal["edgewise-project"]
    version: int


class Manifest(Header, In):
    name: Name
    settings: Settings
    classes: list[ObjectClass] = Field([], max_length=MAX_CLASSES, fail_fast=True)
    measuring: Measuring
    auto_train: bool
    scores: list[ArchivedScore] = Field(fail_fast=True)
    images: list[ArchivedImage] = Field(max_length=MAX_IMAGES, fail_fast=True)
    models: list[ArchivedModel] = Field(max_length=MAX_MODELS, fail_fast=True)
