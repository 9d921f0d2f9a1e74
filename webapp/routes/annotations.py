"""Annotations: reading them, and every way in which they change."""

from apiflask import APIBlueprint
from flask import Response

from ..responses import bulk
from ..schemas.annotations import AnnotationsOut, ChangeOut, ChangeSetIn, CompleteIn, StepIn, StepOut
from ..schemas.base import PlaneQuery
from ..schemas.checks import CheckIn
from ..schemas.jobs import JobOut
from ..services import images, jobs, projects
from ..services.annotating import annotations, history
from ..services.editing import changes
from ..state import goes_first
from ..tables import ImagePlane

bp = APIBlueprint("annotations", __name__)


@bp.get("/images/<int:image_id>/annotations")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(AnnotationsOut)
def list_annotations(image_id: int, query: PlaneQuery) -> Response:
    """Return all annotations on one plane of the image."""
    row = images.get_plane(image_id, query.plane)
    return bulk(dict(history.describe(row)), annotations=annotations.as_json(row).values())


@bp.post("/images/<int:image_id>/changes")
@bp.input(ChangeSetIn, arg_name="change")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(ChangeOut)
@bp.doc(responses={409: "An annotation has changed since the revision given"})
@goes_first()
def apply_changes(image_id: int, change: ChangeSetIn, query: PlaneQuery) -> Response:
    """Apply a change set as one undo step, and snap its tracings."""
    row = images.get_plane(image_id, query.plane)
    return _answer(row, changes.apply(row, change))


@bp.post("/images/<int:image_id>/undo")
@bp.input(StepIn, arg_name="step")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(ChangeOut)
@bp.doc(responses={409: "There is nothing to undo, or the image has changed since the revision given"})
@goes_first()
def undo(image_id: int, step: StepIn, query: PlaneQuery) -> Response:
    """Take back the image's latest step, or the one that is named."""
    row = images.get_plane(image_id, query.plane)
    return _answer(row, changes.travel(row, step, back=True))


@bp.post("/images/<int:image_id>/redo")
@bp.input(StepIn, arg_name="step")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(ChangeOut)
@bp.doc(responses={409: "There is nothing to redo, or the image has changed since the revision given"})
@goes_first()
def redo(image_id: int, step: StepIn, query: PlaneQuery) -> Response:
    """Make the step that was last taken back again, or the one that is named."""
    row = images.get_plane(image_id, query.plane)
    return _answer(row, changes.travel(row, step, back=False))


@bp.get("/images/<int:image_id>/steps/<step_id>")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(StepOut)
@goes_first()
def read_step(image_id: int, step_id: str, query: PlaneQuery) -> Response:
    """Return what undoing a step would do, or redoing it if it is undone. Nothing is changed."""
    row = images.get_plane(image_id, query.plane)
    states = history.other_side(row, step_id)
    here = [state for state in states.values() if state and state["plane"] == row.annotation_plane]
    present = annotations.json_of(here)
    return bulk({"deleted": [id for id in states if id not in present]}, annotations=present.values())


@bp.post("/images/<int:image_id>/complete")
@bp.input(CompleteIn, arg_name="marking")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(ChangeOut)
def mark_complete(image_id: int, marking: CompleteIn, query: PlaneQuery) -> Response:
    """Say that every object in the image is outlined, or take that back."""
    row = images.get_plane(image_id, query.plane)
    return _answer(row, changes.mark_complete(row, marking))


@bp.post("/images/<int:image_id>/check")
@bp.input(CheckIn, arg_name="check")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(ChangeOut)
def check_frame(image_id: int, check: CheckIn, query: PlaneQuery) -> Response:
    """Finish a spot check: accept the frame's remaining proposals, and say that its objects are right."""
    row = images.get_plane(image_id, query.plane)
    return _answer(row, changes.check_frame(row, check))


@bp.post("/projects/<int:project_id>/resnap")
@bp.output(JobOut, status_code=202)
def resnap(project_id: int) -> JobOut:
    """Snap every tracing again, with all that has been learned since."""
    return jobs.describe(jobs.submit(projects.get(project_id), "snap", again=True))


def _answer(row: ImagePlane, outcome: changes.Outcome) -> Response:
    summary = history.describe(images.get_plane(row.id, row.plane))
    present = annotations.as_json(row, outcome.ids)
    fields = {
        "deleted": [id for id in outcome.ids if id not in present],
        "missed": summary.revision != outcome.expected_revision,
        "warnings": outcome.warnings,
    }
    return bulk(dict(summary) | fields, annotations=present.values())
