"""What a user has drawn on an image, or approved."""

from dataclasses import dataclass
from typing import Literal

from shapely import LineString
from shapely.geometry.base import BaseGeometry

Kind = Literal["object", "boundary", "background", "complete", "excluded", "check", "link"]
Origin = Literal["traced", "snapped", "as_drawn", "accepted", "edited", "imported", "rejected", "proposed"]


@dataclass(frozen=True)
class Annotation:
    """One shape on one image, in (x, y) pixels with the top-left pixel's corner at (0, 0).

    Attributes
    ----------
    geometry
        A valid Polygon or MultiPolygon for an object, a complete or an excluded region; a LineString for
        an open piece of boundary; either for background. A check is the box of a finished spot check.
    origin
        "traced" is rough and still to be snapped. "rejected" is a wrong shape, which says nothing about
        the pixels under it. "proposed" is the model's and unreviewed, so nothing is learned from it.
        All others are finished outlines, which snapping leaves alone.
    plane
        The plane of a stack that it lies on; None means whichever plane the image is opened on.
    tracing
        The stroke as it was drawn, where `geometry` came from one.
    zoom
        Screen pixels per image pixel while it was drawn: a stroke made from far out is rougher.
    band
        How far to either side snapping searches, in pixels; None chooses from the data.
    doubt
        For a proposal, from 0 (surely right) to 1 (surely wrong).
    baseline
        For a "proposed" check, the result that the image's spot checks judge: a `Baseline` as JSON.
    to_plane
        For a link, which is a line from within an object on `plane` to within one on this plane. The two
        are one object or track, or a mother and her daughter, unless the link is "rejected".
    class_doubt
        For a class that the model gave, from 0 (surely right) to 1 (surely wrong).
    given_class
        For an outline whose class a threshold has replaced, the one that a person gave it, or "" for none.
    colour, inside
        Those of its `ObjectClass`. Objects that lie `inside` others take no pixels from them.

    Examples
    --------
    >>> from shapely import Polygon
    >>> tracing = edgewise.Annotation(Polygon([(10, 10), (40, 12), (25, 38)]))
    >>> tracing.kind, tracing.is_rough
    ('object', True)
    """

    geometry: BaseGeometry
    kind: Kind = "object"
    origin: Origin = "traced"
    class_name: str | None = None
    name: str | None = None
    plane: int | None = None
    tracing: LineString | None = None
    zoom: float | None = None
    band: float | None = None
    doubt: float | None = None
    baseline: str | None = None
    to_plane: int | None = None
    class_doubt: float | None = None
    colour: str | None = None
    inside: str | None = None
    given_class: str | None = None

    @property
    def is_trusted(self) -> bool:
        """Whether a person stands behind this."""
        return self.origin not in ("rejected", "proposed")

    @property
    def is_outline(self) -> bool:
        """Whether this is an object that a person stands behind."""
        return self.kind == "object" and self.is_trusted

    @property
    def is_result(self) -> bool:
        """Whether this is an outline or a proposal: what is measured and exported."""
        return self.kind == "object" and self.origin != "rejected"

    @property
    def is_reviewed_area(self) -> bool:
        """Whether every object whose centroid lies in this has an outline."""
        return self.kind in ("complete", "check") and self.is_trusted

    @property
    def is_rough(self) -> bool:
        """Whether snapping should move this."""
        return self.origin == "traced" and self.kind in ("object", "boundary")

    def lies_on(self, plane: int) -> bool:
        """Whether this belongs to a plane, as one that names none always does."""
        return self.plane in (None, plane)
