"""Running the model on all images; results, and whole projects, as files."""

import io
import json

from apiflask import APIBlueprint
from flask import Response

from ..responses import FILE, download
from ..schemas.base import FileIn
from ..schemas.exports import ExportIn, ExportQuery, TrainingSetIn
from ..schemas.jobs import JobOut
from ..schemas.projects import ProjectOut
from ..services import images, jobs, projects
from ..services.learning import segmenting
from ..services.transfer import archive, exports, other_tools
from ..tables import Project

bp = APIBlueprint("exports", __name__)


@bp.get("/images/<int:image_id>/export")
@bp.input(ExportQuery, location="query", arg_name="query")
@bp.output(FILE, content_type="application/octet-stream")
def export_image(image_id: int, query: ExportQuery) -> Response:
    """Download an image's result, waiting for the full model if need be.

    The header Edgewise-Notes is a JSON list of sentences about what the format could not hold.
    """
    data, name, notes = exports.export_image(images.get(image_id), query)
    response = download(io.BytesIO(data), name)
    response.headers["Edgewise-Notes"] = json.dumps(notes)
    return response


@bp.post("/images/<int:image_id>/export")
@bp.input(ExportQuery, location="query", arg_name="query")
@bp.output(JobOut, status_code=202)
def start_image_export(image_id: int, query: ExportQuery) -> JobOut:
    """Make the same file in a job, which shows its progress through a stack and can be cancelled."""
    return jobs.describe(exports.start_image(images.get(image_id), query))


@bp.post("/projects/<int:project_id>/exports")
@bp.input(ExportIn, arg_name="export")
@bp.output(JobOut, status_code=202)
def export_project(project_id: int, export: ExportIn) -> JobOut:
    """Make a zip of the results of many images."""
    return jobs.describe(exports.start(projects.get(project_id), export))


@bp.post("/projects/<int:project_id>/training-set")
@bp.input(TrainingSetIn, arg_name="wanted")
@bp.output(JobOut, status_code=202)
def export_training_set(project_id: int, wanted: TrainingSetIn) -> JobOut:
    """Make a zip of the complete images and regions, as another tool trains on them."""
    return jobs.describe(other_tools.start(projects.get(project_id), wanted))


@bp.post("/projects/<int:project_id>/segment")
@bp.output(JobOut, status_code=202)
def segment_all(project_id: int) -> JobOut:
    """Run the full model on every image."""
    return jobs.describe(segmenting.start(projects.get(project_id)))


@bp.post("/projects/<int:project_id>/archive")
@bp.output(JobOut, status_code=202)
def archive_project(project_id: int) -> JobOut:
    """Pack a whole project into one file, which another workspace can take in."""
    return jobs.describe(archive.start(projects.get(project_id)))


@bp.post("/archives")
@bp.input(FileIn, location="files", arg_name="upload")
@bp.output(ProjectOut, status_code=201)
def upload_archive(upload: FileIn) -> Project:
    """Take in a packed project as a new one."""
    return archive.unpack(upload.file.stream)
