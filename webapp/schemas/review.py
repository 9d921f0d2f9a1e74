"""Corrections, the live wire, and guidance."""

from typing import Annotated, Any, Literal

from pydantic import Field

from edgewise import limits
from edgewise.guidance.checked_score import CheckedScore
from edgewise.guidance.score_wording import Verdict

from .annotations import Zoom
from .base import ClientId, Id, In, Out, PlaneQuery
from .geometry import Coordinate, Geometry, MultiPolygon, Polygon, Position

_INNER = "Whether the object lies inside another, as a nucleus does in its cell."


class SeenProposal(In):
    id: str = Field(max_length=64)
    geometry: Polygon | MultiPolygon = Field(discriminator="type")
    class_id: Id | None = None
    highlighted: bool = Field(False, description="It takes the place of the proposals that lie under it.")


class CorrectionIn(In):
    id: ClientId | None = Field(
        None, description="For the change set, which is empty if it is saved already."
    )
    tool: Literal["split", "merge", "redraw", "hole"]
    stroke: list[Position] = Field(
        min_length=1, max_length=limits.MAX_STROKE_VERTICES, description="One point fills a hole."
    )
    proposals: list[SeenProposal] = Field(
        [], max_length=2000, description="The proposals near the stroke, as the user saw them."
    )
    selected: str | None = Field(None, description="The outline or proposal to prefer when redrawing.")
    class_id: Id | None = Field(None, description="Of nested objects, those like this class are corrected.")
    snap: bool = Field(True, description="Move the stroke onto the boundary first.")
    zoom: Zoom | None = None


class CorrectionOut(Out):
    change: dict[str, Any] | None = Field(description="A change set, to be sent to `changes` as it is.")
    consumed: list[str] = Field(description="The proposals that it uses up.")
    reason: str | None = Field(description="Why the stroke changes nothing.")


class SpotQuery(PlaneQuery):
    x: Coordinate
    y: Coordinate
    zoom: Zoom = 1
    inner: bool = Field(False, description=_INNER)


class Click(In):
    x: Coordinate
    y: Coordinate
    inside: bool = Field(default=True, description="False for a spot that is not part of the object.")


class PickIn(In):
    clicks: list[Click] = Field([], max_length=20, description="In their order.")
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = Field(
        default=None, description="Left, top, right and bottom of the object."
    )
    outline: Polygon | MultiPolygon | None = Field(
        default=None, discriminator="type", description="What the last click adds to or takes from."
    )
    replaces: ClientId | None = Field(default=None, description="The stored outline that this is.")
    zoom: Zoom = 1
    inner: bool = Field(False, description=_INNER)


class PickOut(Out):
    geometry: Geometry | None
    alternatives: list[Geometry] = Field(description="Other outlines, the likeliest first.")
    reason: str | None = Field(description="Why there is no outline.")
    pending: bool = Field(description="SAM is still being made ready here, so a later answer may be better.")


class WireOut(Out):
    """Cheapest paths to the anchor from a grid of samples round it. Both maps are bytes, row by row."""

    corner: Position = Field(description="Where the first sample lies.")
    step: float = Field(description="Pixels from one sample to the next.")
    width: int
    height: int
    steps: str = Field(
        description="Base64. Byte s leads by (s % 3 - 1, s // 3 - 1) in x, y; 4 is the anchor."
    )
    strength: str = Field(description="Base64. How surely a boundary passes, 0 to 255.")
    learned: bool = Field(description="False while there is no model, and plain gradients stand in.")


class PlacesQuery(PlaneQuery):
    x: Coordinate = Field(0, description="Of a large image, only the part round this point is searched.")
    y: Coordinate = 0
    limit: int = Field(300, ge=1, le=10_000)


class PlaceOut(Out):
    proposal_id: str | None = Field(description="Null for an empty area.")
    geometry: Geometry
    point: tuple[float, float] = Field(description="Inside it: this outlasts the model and its ids.")
    worth: float = Field(description="Roughly the chance that there is a mistake to put right.")
    reason: str
    signs: tuple[float, float] = Field(description="What the chance rests on, to be sent back with a visit.")


class PlacesOut(Out):
    places: list[PlaceOut] = Field(description="The most useful first.")
    advice: str | None = Field(
        default=None, description="Why a spot check would serve better than finishing."
    )


_Sign = Annotated[float, Field(ge=-20, le=20)]


class VisitIn(In):
    point: Position
    signs: tuple[_Sign, _Sign]
    is_proposal: bool
    paid: bool = Field(description="Whether the user corrected something there.")


class ScorePoint(Out):
    version_id: int
    outlines: Id = Field(description="How many outlines the project had.")
    tested: Id = Field(description="Hand-made outlines that were held out and looked for.")
    found: Id
    share: float
    low: float = Field(description="The 95% interval of `share`.")
    high: float
    overlap: float | None = Field(description="The mean IoU of those found.")
    checked: Id | None = Field(description="The model's objects inside complete regions.")
    false_objects: Id | None


class ScoreOut(Out):
    latest: ScorePoint | None
    curve: list[ScorePoint]
    headline: str
    verdict: Verdict
    advice: str
    checked: CheckedScore | None = Field(description="From the spot checks, of the model before them.")


class ImageAdvice(Out):
    image_id: int
    reason: str


class GuidanceOut(Out):
    teach_most: ImageAdvice | None
    unusual: list[ImageAdvice]


class AmountIn(In):
    amount: float = Field(ge=-1, le=1, description="From -1 for the fewest objects to 1 for the most.")
