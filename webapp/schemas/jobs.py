"""Slow work."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from .base import Out

JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class JobOut(Out):
    id: int
    project_id: int
    kind: str = Field(description="train_quick, train_full, snap, segment, export, ...")
    state: JobState
    progress: float = Field(description="0 to 1.")
    error: str | None
    result: dict[str, Any] | None = Field(description='With "filename" if there is a file to download.')
    created_at: datetime
