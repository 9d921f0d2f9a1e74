"""Stacks: their pages, and which objects of their planes are one."""

from apiflask import APIBlueprint

from ..schemas.jobs import JobOut
from ..schemas.stacks import EarlierQuery, OutlinesOut, SectionsOut, StackOut
from ..services import images, jobs
from ..services.learning import linking
from ..services.predicting import links
from ..tables import ImagePlane
from .planes import on_plane

bp = APIBlueprint("stacks", __name__)


@bp.get("/images/<int:image_id>/stack")
@bp.output(StackOut)
def read_stack(image_id: int) -> StackOut:
    """Return what a stack's pages are, how far it is linked, and its doubtful links."""
    return links.describe(images.get(image_id))


@bp.post("/images/<int:image_id>/link")
@bp.output(JobOut, status_code=202)
def link_stack(image_id: int) -> JobOut:
    """Run the full model on every plane of a stack, so that its objects can be linked."""
    return jobs.describe(linking.start(images.get(image_id)))


@bp.get("/images/<int:image_id>/sections")
@on_plane(bp)
@bp.output(SectionsOut)
def list_sections(row: ImagePlane) -> SectionsOut:
    """Return the number of each object on a plane, by the linking that the stack was last read with."""
    return links.on_plane(row)


@bp.get("/images/<int:image_id>/sections/earlier")
@bp.input(EarlierQuery, location="query", arg_name="query")
@bp.output(OutlinesOut)
def list_earlier_sections(image_id: int, query: EarlierQuery) -> OutlinesOut:
    """Return the objects just before a plane, to which its own can be linked."""
    return links.earlier(images.get_plane(image_id, query.plane), in_time=query.time)


@bp.get("/images/<int:image_id>/sections/mended")
@on_plane(bp)
@bp.output(OutlinesOut)
def list_mended_sections(row: ImagePlane) -> OutlinesOut:
    """Return the objects that the planes round this one add to it, or reshape by much."""
    return links.mended(row)
