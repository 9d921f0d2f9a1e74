"""Measurements of one image or a whole project, as JSON, tables and a report."""

from apiflask import APIBlueprint

from ..schemas.jobs import JobOut
from ..schemas.measure import (
    ImageMeasurementsOut,
    ImageMeasurementsQuery,
    MeasureIn,
    MeasurementsQuery,
    Measuring,
    ProjectMeasurementsOut,
)
from ..services import images, jobs, projects
from ..services.measuring import measure, summaries

bp = APIBlueprint("measure", __name__)


@bp.get("/projects/<int:project_id>/measuring")
@bp.output(Measuring)
def read_measuring(project_id: int) -> Measuring:
    """Return the project's border rule, size filters, weighting and groups."""
    return measure.choices(projects.get(project_id))


@bp.put("/projects/<int:project_id>/measuring")
@bp.input(Measuring, arg_name="choices")
@bp.output(Measuring)
def replace_measuring(project_id: int, choices: Measuring) -> Measuring:
    """Replace those choices."""
    measure.choose(projects.get(project_id), choices)
    return choices


@bp.get("/images/<int:image_id>/measurements")
@bp.input(ImageMeasurementsQuery, location="query", arg_name="query")
@bp.output(ImageMeasurementsOut)
def read_image_measurements(image_id: int, query: ImageMeasurementsQuery) -> ImageMeasurementsOut:
    """Return an image's objects, size distribution and grain size, or a stack's volumes and tracks."""
    return summaries.of_image(images.get(image_id).covered(query.plane, all_planes=query.all_planes))


@bp.get("/projects/<int:project_id>/measurements")
@bp.input(MeasurementsQuery, location="query", arg_name="query")
@bp.output(ProjectMeasurementsOut)
def read_project_measurements(project_id: int, query: MeasurementsQuery) -> ProjectMeasurementsOut:
    """Return the size distribution and grain size of all images, pooled and by group."""
    return summaries.of_project(projects.get(project_id), wait=query.wait)


@bp.post("/projects/<int:project_id>/measure")
@bp.input(MeasureIn, arg_name="wanted")
@bp.output(JobOut, status_code=202)
def start_measuring(project_id: int, wanted: MeasureIn) -> JobOut:
    """Measure images with the full model, and write a table or the report if one is asked for."""
    return jobs.describe(measure.start(projects.get(project_id), wanted))
