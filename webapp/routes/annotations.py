"""Annotations: reading them, and every way in which they change."""

from apiflask import APIBlueprint
from flask import Response

from ..responses import bulk
from ..schemas.annotations import AnnotationsOut, ChangeOut, ChangeSetIn, CompleteIn, StepIn, StepOut
from ..schemas.checks import CheckIn
from ..schemas.jobs import JobOut
from ..services import images, jobs, projects
from ..services.annotating import annotations, history
from ..services.editing import changes
from ..state import goes_first
from ..tables import ImagePlane
from .planes import on_plane

bp = APIBlueprint("annotations", __name__)


@bp.get("/images/<int:image_id>/annotations")
@on_plane(bp)
@bp.output(AnnotationsOut)
def list_annotations(row: ImagePlane) -> Response:
    """Return all annotations on one plane of the image."""
    return bulk(dict(history.describe(row)), annotations=annotations.as_json(row).values())


@bp.post("/images/<int:image_id>/changes")
@bp.input(ChangeSetIn, arg_name="change")
@on_plane(bp)
@bp.output(ChangeOut)
@bp.doc(responses={409: "An annotation has changed since the revision given"})
@goes_first()
def apply_changes(row: ImagePlane, change: ChangeSetIn) -> Response:
    """Apply a change set as one undo step, and snap its tracings."""
    return _answer(row, changes.apply(row, change))


@bp.post("/images/<int:image_id>/undo")
@bp.input(StepIn, arg_name="step")
@on_plane(bp)
@bp.output(ChangeOut)
@bp.doc(responses={409: "There is nothing to undo, or the image has changed since the revision given"})
@goes_first()
def undo(row: ImagePlane, step: StepIn) -> Response:
    """Take back the image's latest step, or the one that is named."""
    return _answer(row, changes.travel(row, step, back=True))


@bp.post("/images/<int:image_id>/redo")
@bp.input(StepIn, arg_name="step")
@on_plane(bp)
@bp.output(ChangeOut)
@bp.doc(responses={409: "There is nothing to redo, or the image has changed since the revision given"})
@goes_first()
def redo(row: ImagePlane, step: StepIn) -> Response:
    """Make the step that was last taken back again, or the one that is named."""
    return _answer(row, changes.travel(row, step, back=False))


@bp.get("/images/<int:image_id>/steps/<step_id>")
@on_plane(bp)
@bp.output(StepOut)
@goes_first()
def read_step(row: ImagePlane, step_id: str) -> Response:
    """Return what undoing a step would do, or redoing it if it is undone. Nothing is changed."""
    states = history.other_side(row, step_id)
    here = [state for state in states.values() if state and state["plane"] == row.annotation_plane]
    present = annotations.json_of(here)
    return bulk({"deleted": [id for id in states if id not in present]}, annotations=present.values())


@bp.post("/images/<int:image_id>/complete")
@bp.input(CompleteIn, arg_name="marking")
@on_plane(bp)
@bp.output(ChangeOut)
def mark_complete(row: ImagePlane, marking: CompleteIn) -> Response:
    """Say that every object in the image is outlined, or take that back."""
    return _answer(row, changes.mark_complete(row, marking))


@bp.post("/images/<int:image_id>/check")
@bp.input(CheckIn, arg_name="check")
@on_plane(bp)
@bp.output(ChangeOut)
def check_frame(row: ImagePlane, check: CheckIn) -> Response:
    """Finish a spot check: accept the frame's remaining proposals, and say that its objects are right."""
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
