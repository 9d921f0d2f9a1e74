"""What is drawn over an image: proposals, detected boundaries and the grids of snapping."""

import shapely
from apiflask import APIBlueprint
from flask import Response

from ..responses import FILE, bulk, picture
from ..schemas import overlays as schemas
from ..services import images
from ..services.annotating import snapping_grids
from ..services.predicting import boundaries, results

bp = APIBlueprint("overlays", __name__)


@bp.get("/images/<int:image_id>/proposals")
@bp.input(schemas.ProposalsQuery, location="query", arg_name="query")
@bp.output(schemas.ProposalsOut)
def list_proposals(image_id: int, query: schemas.ProposalsQuery) -> Response:
    """Return the remaining proposals: all of a small image's, and those in view of a large one."""
    row = images.get_plane(image_id, query.plane)
    fields, proposals = results.in_view(row, _box(query), query.wait, ahead=query.ahead)
    return bulk(fields, proposals=proposals)


@bp.get("/images/<int:image_id>/boundaries/<int:z>/<int:x>/<int:y>")
@bp.input(schemas.BoundariesQuery, location="query", arg_name="query")
@bp.output(FILE, content_type="image/png")
def read_boundary_tile(image_id: int, z: int, x: int, y: int, query: schemas.BoundariesQuery) -> Response:
    """Return one tile of the detected boundaries."""
    color = None if query.direction else query.color
    row = images.get_plane(image_id, query.plane)
    return picture(boundaries.tile(row, query.model_id, (z, x, y), color), "image/png")


@bp.get("/images/<int:image_id>/grids")
@bp.input(schemas.ViewQuery, location="query", arg_name="view")
@bp.output(schemas.GridsOut)
def list_grids(image_id: int, view: schemas.ViewQuery) -> schemas.GridsOut:
    """Return the grid and the corrected grid of the tracings in view."""
    return snapping_grids.in_view(images.get_plane(image_id, view.plane), _box(view))


@bp.get("/images/<int:image_id>/annotations/<annotation_id>/inspection")
@bp.input(schemas.InspectionQuery, location="query", arg_name="query")
@bp.output(schemas.InspectionOut)
def inspect_tracing(
    image_id: int, annotation_id: str, query: schemas.InspectionQuery
) -> schemas.InspectionOut:
    """Return how a tracing snaps: its band before and after, the path chosen, and the confidence along it."""
    return snapping_grids.inspect(images.get_plane(image_id, query.plane), annotation_id, query.band)


def _box(view: schemas.ViewQuery) -> shapely.Polygon:
    return shapely.box(view.left, view.top, view.right, view.bottom)
