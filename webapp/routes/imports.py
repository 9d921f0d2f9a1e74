"""Telling files apart, and importing annotations."""

from apiflask import APIBlueprint

from ..schemas.imports import FormatOut, ImportIn, ImportOut, KindsIn, KindsOut
from ..services import projects
from ..services.transfer import imports

bp = APIBlueprint("imports", __name__)


@bp.get("/formats")
@bp.output(list[FormatOut])
def list_formats() -> list[FormatOut]:
    """Return every annotation format."""
    return imports.formats()


@bp.post("/file-kinds")
@bp.input(KindsIn, arg_name="files")
@bp.output(KindsOut)
def tell_kinds(files: KindsIn) -> KindsOut:
    """Say from their names which files are images, annotations, models and archives."""
    return imports.kinds(files)


@bp.post("/projects/<int:project_id>/imports")
@bp.input(ImportIn, location="files", arg_name="upload")
@bp.output(ImportOut)
@bp.doc(responses={422: "Nothing was imported. For an unclear mask, `detail` has the `choices` for `mask`"})
def import_annotations(project_id: int, upload: ImportIn) -> ImportOut:
    """Import annotation files in any format, or zips of them, paired with images by name."""
    return imports.import_files(projects.get(project_id), upload)
