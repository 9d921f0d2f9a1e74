"""Projects."""

from apiflask import APIBlueprint, EmptySchema

from edgewise.settings import choose_settings

from ..schemas.base import Listing
from ..schemas.projects import ProjectIn, ProjectOut, ProjectPatch, StatusOut, StatusQuery
from ..services import bin, jobs, projects, status
from ..tables import Project

bp = APIBlueprint("projects", __name__)


@bp.get("/projects")
@bp.input(Listing, location="query", arg_name="query")
@bp.output(list[ProjectOut])
def list_projects(query: Listing) -> list[Project]:
    """List the projects, newest first."""
    return projects.listing(deleted=query.deleted)


@bp.post("/projects")
@bp.input(ProjectIn, arg_name="new")
@bp.output(ProjectOut, status_code=201)
def create_project(new: ProjectIn) -> Project:
    """Create a project."""
    return projects.create(new.name, choose_settings(new.settings, {}))


@bp.get("/projects/<int:project_id>")
@bp.output(ProjectOut)
def read_project(project_id: int) -> Project:
    """Read a project."""
    return projects.get(project_id)


@bp.patch("/projects/<int:project_id>")
@bp.input(ProjectPatch, arg_name="patch")
@bp.output(ProjectOut)
def update_project(project_id: int, patch: ProjectPatch) -> Project:
    """Rename a project, or change how it learns."""
    projects.update(projects.get(project_id), **dict(patch))
    return projects.get(project_id)


@bp.delete("/projects/<int:project_id>")
@bp.output(EmptySchema, status_code=204)
def delete_project(project_id: int) -> None:
    """Move a project to the bin, and stop its jobs."""
    project = projects.get(project_id, even_deleted=True)
    projects.set_deleted(project, True)
    jobs.cancel_all(project)


@bp.post("/projects/<int:project_id>/restore")
@bp.output(ProjectOut)
def restore_project(project_id: int) -> Project:
    """Take a project out of the bin."""
    projects.set_deleted(projects.get(project_id, even_deleted=True), False)
    return projects.get(project_id)


@bp.delete("/bin")
@bp.output(EmptySchema, status_code=204)
def empty_project_bin() -> None:
    """Remove the deleted projects for good."""
    bin.drop_projects()


@bp.delete("/projects/<int:project_id>/bin")
@bp.output(EmptySchema, status_code=204)
def empty_image_bin(project_id: int) -> None:
    """Remove a project's deleted images for good."""
    bin.drop_images(projects.get(project_id))


@bp.get("/projects/<int:project_id>/status")
@bp.input(StatusQuery, location="query", arg_name="query")
@bp.output(StatusOut)
def read_status(project_id: int, query: StatusQuery) -> StatusOut:
    """Return what is going on in a project, now or as soon as that changes."""
    return status.status(project_id, query)
