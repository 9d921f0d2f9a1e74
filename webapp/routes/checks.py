"""Spot checks. A finished frame is an edit of its image: see `annotations`."""

from apiflask import APIBlueprint, EmptySchema

from ..schemas.checks import NextFrameOut, StartChecksIn
from ..schemas.jobs import JobOut
from ..services import jobs, projects
from ..services.learning import training
from ..services.measuring import checks

bp = APIBlueprint("checks", __name__)


@bp.post("/projects/<int:project_id>/checks")
@bp.input(StartChecksIn, arg_name="wanted")
@bp.output(JobOut, status_code=202)
def start_checks(project_id: int, wanted: StartChecksIn) -> JobOut:
    """Record the result of each image that has no frames yet, and draw them."""
    return jobs.describe(checks.start(projects.get(project_id), wanted))


@bp.post("/projects/<int:project_id>/checks/frame")
@bp.output(NextFrameOut)
def take_frame(project_id: int) -> NextFrameOut:
    """Return the frame to check next, the same until it is done. Learning waits for up to five minutes."""
    return checks.hand_out(projects.get(project_id))


@bp.delete("/projects/<int:project_id>/checks/frame")
@bp.output(EmptySchema, status_code=204)
def leave_frame(project_id: int) -> None:
    """Stop checking for now, and let the model learn from the corrections."""
    training.postpone(projects.get(project_id), seconds=0)
