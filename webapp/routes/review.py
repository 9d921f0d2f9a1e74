"""Correcting and guiding. These routes only compute: the page submits their change sets like any other."""

from apiflask import APIBlueprint

from ..schemas.base import PlaneQuery
from ..schemas.review import (
    CorrectionIn,
    CorrectionOut,
    GuidanceOut,
    PickOut,
    PlacesOut,
    PlacesQuery,
    ScoreOut,
    SpotQuery,
    WireOut,
)
from ..services import images, projects
from ..services.editing import corrections
from ..services.learning import guidance
from ..services.predicting import review
from ..state import goes_first

bp = APIBlueprint("review", __name__)


@bp.post("/images/<int:image_id>/corrections")
@bp.input(CorrectionIn, arg_name="correction")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(CorrectionOut)
@goes_first()
def compute_correction(image_id: int, correction: CorrectionIn, query: PlaneQuery) -> CorrectionOut:
    """Return the change set that splits, merges, redraws or makes a hole. Nothing is saved."""
    return corrections.correct(images.get_plane(image_id, query.plane), correction)


@bp.get("/images/<int:image_id>/pick")
@bp.input(SpotQuery, location="query", arg_name="spot")
@bp.output(PickOut)
@goes_first()
def pick_object(image_id: int, spot: SpotQuery) -> PickOut:
    """Return the outline of the object at a point. Nothing is saved."""
    return review.object_at(images.get_plane(image_id, spot.plane), spot)


@bp.get("/images/<int:image_id>/wire")
@bp.input(SpotQuery, location="query", arg_name="spot")
@bp.output(WireOut)
@goes_first()
def read_wire(image_id: int, spot: SpotQuery) -> WireOut:
    """Return the live wire's paths to an anchor."""
    return review.wire_from(images.get_plane(image_id, spot.plane), spot)


@bp.get("/images/<int:image_id>/places")
@bp.input(PlacesQuery, location="query", arg_name="near")
@bp.output(PlacesOut)
def list_places(image_id: int, near: PlacesQuery) -> PlacesOut:
    """Return the proposals and empty areas that are left to review, the most useful first."""
    return review.next_places(images.get_plane(image_id, near.plane), near)


@bp.get("/projects/<int:project_id>/score")
@bp.output(ScoreOut)
def read_score(project_id: int) -> ScoreOut:
    """Return the held-out score, its curve, and whether more tracing still helps."""
    return guidance.score_report(projects.get(project_id))


@bp.get("/projects/<int:project_id>/guidance")
@bp.output(GuidanceOut)
def read_guidance(project_id: int) -> GuidanceOut:
    """Return which image would teach most, and which look unusual."""
    return guidance.image_advice(projects.get(project_id))
