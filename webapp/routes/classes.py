"""A project's classes, and the classes that the objects of an image are found to have."""

import shapely
from apiflask import APIBlueprint, EmptySchema

from ..schemas.classes import ClassIn, ClassPatch, ProjectClass, RemovalQuery, ValuesOut, ValuesQuery
from ..schemas.overlays import ClassesQuery, FoundClassesOut
from ..services import classes, images, projects
from ..services.measuring import threshold_values
from ..services.predicting import results
from ..state import goes_first

bp = APIBlueprint("classes", __name__)


@bp.post("/projects/<int:project_id>/classes")
@bp.input(ClassIn, arg_name="new")
@bp.output(ProjectClass, status_code=201)
def create_class(project_id: int, new: ClassIn) -> ProjectClass:
    """Add a class. The project lists them all."""
    return classes.create(projects.get(project_id), new)


@bp.patch("/projects/<int:project_id>/classes/<int:class_id>")
@bp.input(ClassPatch, arg_name="patch")
@bp.output(ProjectClass)
def update_class(project_id: int, class_id: int, patch: ClassPatch) -> ProjectClass:
    """Change a class's name, colour, key or threshold, or what it lies inside."""
    return classes.update(projects.get(project_id), class_id, patch)


@bp.delete("/projects/<int:project_id>/classes/<int:class_id>")
@bp.input(RemovalQuery, location="query", arg_name="query")
@bp.output(EmptySchema, status_code=204)
def remove_class(project_id: int, class_id: int, query: RemovalQuery) -> None:
    """Merge a class into another, or delete it. Its outlines stay."""
    classes.remove(projects.get(project_id), class_id, query.into)


@bp.post("/projects/<int:project_id>/classes/<int:class_id>/restore")
@bp.output(ProjectClass)
def restore_class(project_id: int, class_id: int) -> ProjectClass:
    """Take back a merge or a deletion."""
    return classes.restore(projects.get(project_id), class_id)


@bp.get("/images/<int:image_id>/classes")
@bp.input(ClassesQuery, location="query", arg_name="query")
@bp.output(FoundClassesOut)
@goes_first()
def list_found_classes(image_id: int, query: ClassesQuery) -> FoundClassesOut:
    """Return the classes that the model and the thresholds give to the objects in view, without waiting."""
    view = shapely.box(query.left, query.top, query.right, query.bottom)
    return results.classes_in_view(images.get_plane(image_id, query.plane), query.model_id, view)


@bp.get("/images/<int:image_id>/values")
@bp.input(ValuesQuery, location="query", arg_name="query")
@bp.output(ValuesOut)
def list_values(image_id: int, query: ValuesQuery) -> ValuesOut:
    """Return a measured column of the objects that a class's threshold is applied to."""
    return threshold_values.of_image(images.get_plane(image_id, query.plane), query)
