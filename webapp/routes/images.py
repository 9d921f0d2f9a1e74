"""Images and their pixels."""

from apiflask import APIBlueprint, EmptySchema
from flask import Response

from ..responses import FILE, picture
from ..schemas.base import Listing, PlaneQuery
from ..schemas.images import ImageIn, ImageOut, ImagePatch, ImagesPatch, PositionQuery, ValueOut
from ..services import images, projects
from ..services.imaging import pixels, pyramid
from ..tables import ImagePlane
from .planes import on_plane

bp = APIBlueprint("images", __name__)


@bp.get("/projects/<int:project_id>/images")
@bp.input(Listing, location="query", arg_name="query")
@bp.output(list[ImageOut])
def list_images(project_id: int, query: Listing) -> list[ImageOut]:
    """List a project's images, by folder and name."""
    return [images.describe(row) for row in images.listing(projects.get(project_id), deleted=query.deleted)]


@bp.post("/projects/<int:project_id>/images")
@bp.input(ImageIn, location="files", arg_name="upload")
@bp.output(ImageOut, status_code=201)
def add_image(project_id: int, upload: ImageIn) -> ImageOut:
    """Upload one image file, and get its first scene. Sending it again adds no second one."""
    project = projects.get(project_id)
    file, members = upload.file, upload.members.stream if upload.members is not None else None
    return images.describe(images.add(project, file.stream, file.filename or "", upload.folder, members))


@bp.patch("/projects/<int:project_id>/images")
@bp.input(ImagesPatch, arg_name="patch")
@bp.output(list[ImageOut])
def update_images(project_id: int, patch: ImagesPatch) -> list[ImageOut]:
    """Make the same change to many images."""
    rows = images.chosen(projects.get(project_id), patch.image_ids)
    images.update({row.at(None): patch.for_image(row.id) for row in rows})
    return [images.describe(row) for row in rows]


@bp.get("/images/<int:image_id>")
@on_plane(bp)
@bp.output(ImageOut)
def read_image(row: ImagePlane) -> ImageOut:
    """Read an image's facts and state."""
    return images.describe(row)


@bp.patch("/images/<int:image_id>")
@bp.input(ImagePatch, arg_name="patch")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(ImageOut)
def update_image(image_id: int, patch: ImagePatch, query: PlaneQuery) -> ImageOut:
    """Change an image's name, group, default plane, axes, pixel size or display."""
    row = images.get_plane(image_id, query.plane)
    images.update({row: patch})
    return images.describe(row.at(None if patch.model_fields_set & {"plane", "axes"} else query.plane))


@bp.delete("/images/<int:image_id>")
@bp.output(EmptySchema, status_code=204)
def delete_image(image_id: int) -> None:
    """Move an image to the bin."""
    images.set_deleted(images.get(image_id, even_deleted=True), True)


@bp.post("/images/<int:image_id>/restore")
@bp.output(ImageOut)
def restore_image(image_id: int) -> ImageOut:
    """Take an image out of the bin, with its annotations."""
    row = images.get(image_id, even_deleted=True)
    images.set_deleted(row, False)
    return images.describe(row)


@bp.get("/images/<int:image_id>/tiles/<int:z>/<int:x>/<int:y>")
@on_plane(bp)
@bp.output(FILE, content_type="image/png")
def read_tile(row: ImagePlane, z: int, x: int, y: int) -> Response:
    """Return one tile of the image as it is displayed."""
    return picture(pyramid.tile(row, z, x, y), "image/png", key=pyramid.view_key(row))


@bp.get("/images/<int:image_id>/thumbnail")
@bp.input(PlaneQuery, location="query", arg_name="query")
@bp.output(FILE, content_type="image/jpeg")
def read_thumbnail(image_id: int, query: PlaneQuery) -> Response:
    """Return a small picture of the image."""
    row = images.get(image_id, even_deleted=True).at(query.plane)
    return picture(pyramid.thumbnail(row), "image/jpeg", key=pyramid.view_key(row))


@bp.get("/images/<int:image_id>/value")
@bp.input(PositionQuery, location="query", arg_name="at")
@bp.output(ValueOut)
def read_value(image_id: int, at: PositionQuery) -> ValueOut:
    """Return the raw values of one pixel."""
    return ValueOut(values=list(pixels.values_at(images.get_plane(image_id, at.plane), at.x, at.y)))
