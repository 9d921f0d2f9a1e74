"""GeoJSON geometry, in image pixels: x right, y down, the top-left pixel's corner at (0, 0)."""

from typing import Annotated, Literal

from pydantic import Field

from edgewise.limits import MAX_COORDINATE

from .base import In

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Position = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Line = Annotated[list[Position], Field(min_length=2, fail_fast=True)]
Rings = Annotated[list[Line], Field(min_length=1, fail_fast=True)]


class LineString(In):
    type: Literal["LineString"]
    coordinates: Line


class Polygon(In):
    type: Literal["Polygon"]
    coordinates: Rings


class MultiPolygon(In):
    type: Literal["MultiPolygon"]
    coordinates: Annotated[list[Rings], Field(min_length=1, fail_fast=True)]


Geometry = LineString | Polygon | MultiPolygon
