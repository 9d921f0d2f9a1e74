"""What the papers' methods show of themselves."""

from typing import Any, Literal

from pydantic import Field

from .base import Out, PlaneQuery


class SettingOut(Out):
    """One of a project's settings, described well enough to offer it in a form."""

    name: str
    description: str
    type: Literal["string", "boolean", "integer", "number", "array"]
    default: Any = Field(description="Null where the setting is automatic unless it is given.")
    choices: list[str] | None
    minimum: float | None
    maximum: float | None
    needs: dict[str, dict[str, list[str]]] = Field(
        description="For the setting or one of its choices: other settings' values, of which it needs one."
    )


class ImportanceOut(Out):
    feature: str
    share: float = Field(description="Shares sum to 1. A feature that was dropped has none.")


class ComponentsQuery(PlaneQuery):
    x: float = Field(description="The middle of the area to show, in pixels of the image.")
    y: float
    bank: Literal["log-gabor", "dog"] = "log-gabor"
    orientation: int = Field(0, ge=0, le=5, description="Of the log-Gabor filters, in steps of 30°.")
    odd: bool = Field(False, description="The odd log-Gabor responses in place of the even ones.")


class ComponentOut(Out):
    name: str
    image: str = Field(description="A PNG as a data URL. In a filter's response, mid-grey is zero.")
    labels: str = Field(description="The same component of the outlines.")
