"""What is drawn over an image: proposals, boundaries and the grids of snapping."""

from pydantic import Field

from edgewise.limits import MAX_COORDINATE

from .annotations import Band
from .base import Id, Out, PlaneQuery
from .geometry import Coordinate, Geometry, Position


class ViewQuery(PlaneQuery):
    """The visible area. On a large image it comes first."""

    left: Coordinate = 0
    top: Coordinate = 0
    right: Coordinate = MAX_COORDINATE
    bottom: Coordinate = MAX_COORDINATE


class ProposalsQuery(ViewQuery):
    wait: float = Field(3, ge=0, le=20, description="Seconds to wait for the model, at most.")
    ahead: bool = Field(False, description="The plane is not in view yet, so all other work goes first.")


class ProposalOut(Out):
    id: str = Field(description="Stays the same for as long as the model does.")
    geometry: Geometry
    doubt: float | None = Field(description="Null for one that was imported in a mask.")
    class_name: str | None
    class_id: int | None = Field(description="As predicted, before any threshold.")
    class_doubt: float | None


class ProposalsOut(Out):
    model_id: int | None
    revision: int = Field(description="The image's revision whose outlines these avoid.")
    pending: int = Field(description="Parts of the view that are not yet segmented: ask again.")
    omitted: int = Field(description="Parts at the rim of a crowded view that were left out: zoom in.")
    proposals: list[ProposalOut]


class ClassesQuery(ViewQuery):
    model_id: Id | None = Field(None, description="The model whose proposals are on show.")


class FoundClass(Out):
    class_id: int | None = Field(description="As predicted. Null for an outline that has a class of its own.")
    doubt: float | None = Field(description="Of the prediction, from 0 to 1.")
    ruled: int | None = Field(description="The class that a threshold gives it instead.")


class FoundClassesOut(Out):
    classes: dict[str, FoundClass] = Field(description="By the id of a proposal, or of an outline.")
    obstacle: str | None = Field(description="Why the thresholds could not be applied.")


class BoundariesQuery(PlaneQuery):
    model_id: Id | None = Field(None, description="By default, the current model.")
    direction: bool = Field(False, description="Colour by direction.")
    color: str = Field("ffe14d", pattern="^[0-9a-fA-F]{6}$")


class GridOut(Out):
    """Each row crosses the tracing, and is given by its two ends: the samples are evenly spaced."""

    id: str
    revision: int
    closed: bool
    grid: list[tuple[Position, Position]]
    corrected_grid: list[tuple[Position, Position]]
    samples: int = Field(description="Samples in a row.")


class GridsOut(Out):
    grids: list[GridOut]
    omitted: int = Field(description="Tracings in view that were left out: zoom in.")


class InspectionQuery(PlaneQuery):
    band: Band | None = Field(None, description="Try this band instead of the stored one.")


class InspectionOut(GridOut):
    outline: Geometry = Field(description="Where the tracing would snap now.")
    curve: list[Position] = Field(description="The chosen point of each row.")
    confidence: list[float] = Field(description="0 to 1 for each row.")
    path: list[float] = Field(description="The chosen sample of each row, as a column of `before`.")
    before: list[list[list[int]]] = Field(description="The unrolled band: rows, samples, RGB from 0 to 255.")
    after: list[list[list[int]]]
    homogeneity: list[float] = Field(description="One value for each iteration.")
    band: float
