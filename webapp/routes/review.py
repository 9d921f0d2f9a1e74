"""Correcting and guiding. These routes only compute: the page submits their change sets like any other."""

from apiflask import APIBlueprint, EmptySchema

from ..schemas import review as schemas
from ..services import images, projects
from ..services.editing import corrections
from ..services.learning import fitting, guidance
from ..services.predicting import clicks, review
from ..state import goes_first
from ..tables import ImagePlane
from .planes import on_plane

bp = APIBlueprint("review", __name__)


@bp.post("/images/<int:image_id>/corrections")
@bp.input(schemas.CorrectionIn, arg_name="edit")
@on_plane(bp)
@bp.output(schemas.CorrectionOut)
@goes_first()
def compute_correction(row: ImagePlane, edit: schemas.CorrectionIn) -> schemas.CorrectionOut:
    """Return the change set that splits, merges, redraws or makes a hole. Nothing is saved."""
    return corrections.correct(row, edit)


@bp.get("/images/<int:image_id>/pick")
@bp.input(schemas.SpotQuery, location="query", arg_name="spot")
@bp.output(schemas.PickOut)
@goes_first()
def pick_object(image_id: int, spot: schemas.SpotQuery) -> schemas.PickOut:
    """Return the outline of the object at a point. Nothing is saved."""
    prompt = schemas.PickIn(clicks=[schemas.Click(x=spot.x, y=spot.y)], zoom=spot.zoom, inner=spot.inner)
    return _pick(images.get_plane(image_id, spot.plane), prompt)


@bp.post("/images/<int:image_id>/pick")
@bp.input(schemas.PickIn, arg_name="prompt")
@on_plane(bp)
@bp.output(schemas.PickOut)
@goes_first()
def pick_by_prompt(row: ImagePlane, prompt: schemas.PickIn) -> schemas.PickOut:
    """Return the outline that a box or several clicks give. Nothing is saved."""
    return _pick(row, prompt)


def _pick(row: ImagePlane, prompt: schemas.PickIn) -> schemas.PickOut:
    fitting.ask_for_weights(projects.get(row.project_id))
    return clicks.object_at(row, prompt)


@bp.get("/images/<int:image_id>/wire")
@bp.input(schemas.SpotQuery, location="query", arg_name="spot")
@bp.output(schemas.WireOut)
@goes_first()
def read_wire(image_id: int, spot: schemas.SpotQuery) -> schemas.WireOut:
    """Return the live wire's paths to an anchor."""
    return review.wire_from(images.get_plane(image_id, spot.plane), spot)


@bp.get("/images/<int:image_id>/places")
@bp.input(schemas.PlacesQuery, location="query", arg_name="near")
@bp.output(schemas.PlacesOut)
def list_places(image_id: int, near: schemas.PlacesQuery) -> schemas.PlacesOut:
    """Return the proposals and empty areas that are left to review, the most useful first."""
    return review.next_places(images.get_plane(image_id, near.plane), near)


@bp.post("/images/<int:image_id>/visits")
@bp.input(schemas.VisitIn, arg_name="visit")
@on_plane(bp)
@bp.output(EmptySchema, status_code=204)
def note_visit(row: ImagePlane, visit: schemas.VisitIn) -> None:
    """Tell review what came of a place, so that it learns which kinds are worth showing."""
    review.note_visit(row, visit)


@bp.get("/projects/<int:project_id>/score")
@bp.output(schemas.ScoreOut)
def read_score(project_id: int) -> schemas.ScoreOut:
    """Return the held-out score, its curve, and whether more tracing still helps."""
    return guidance.score_report(projects.get(project_id))


@bp.get("/projects/<int:project_id>/guidance")
@bp.output(schemas.GuidanceOut)
def read_guidance(project_id: int) -> schemas.GuidanceOut:
    """Return which image would teach most, and which look unusual."""
    return guidance.image_advice(projects.get(project_id))
