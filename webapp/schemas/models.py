"""Model versions."""

from datetime import datetime
from typing import Any

from pydantic import Field

from .base import In, Name, Out


class ModelOut(Out):
    id: int
    number: int = Field(description="Counts from 1 in each project.")
    name: str | None
    quick: bool = Field(description="A preview, which the full model replaces when the user pauses.")
    uploaded: bool
    exported: bool
    fingerprint: str
    revision: int | None = Field(description="The project's revision that it learned from.")
    outlines: int = Field(description="How many outlines it learned from.")
    description: dict[str, Any]
    class_ids: dict[str, int] = Field(description="The project's ids of the classes that it names.")
    scores: dict[str, Any] | None = Field(description="How it does on outlines that it did not train on.")
    created_at: datetime


class ModelPatch(In):
    name: Name | None = Field(description="A version with a name is never pruned.")
