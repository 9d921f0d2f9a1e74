"""Emptying the bin, which is the only way that images, projects and their files are lost for good."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, select

from .. import files
from ..database import db, writing
from ..errors import Conflict
from ..state import alone
from ..tables import AnnotationRow, ImageRow, Job, ModelVersion, Project, Step
from ..workspace import workspace
from . import jobs, models
from .imaging import pixels, pyramid
from .measuring import measure


def drop_images(project: Project) -> None:
    """Drop a project's deleted images."""
    with alone("image files"):
        with writing():
            rows = _drop_rows((ImageRow.project_id == project.id) & ImageRow.deleted_at.is_not(None))
        _remove_files(rows)


def drop_projects() -> None:
    """Drop the deleted projects, with their images, models and exports."""
    binned = select(Project.id).where(Project.deleted_at.is_not(None))
    with alone("image files"), alone("model files"):
        with writing():
            its_jobs = db.session.scalars(select(Job).where(Job.project_id.in_(binned))).all()
            if any(jobs.describe(job).state in jobs.ACTIVE for job in its_jobs):
                raise Conflict("A deleted project is still being worked on. Try again in a moment.")
            versions = db.session.scalars(
                select(ModelVersion).where(ModelVersion.project_id.in_(binned))
            ).all()
            rows = _drop_rows(ImageRow.project_id.in_(binned))
            for each in (*its_jobs, *versions):
                db.session.delete(each)
            db.session.flush()
            db.session.execute(delete(Project).where(Project.deleted_at.is_not(None)))
        _remove_files(rows)
        models.remove_files(versions)
    for job in its_jobs:
        files.remove(jobs.output_path(job))


def _drop_rows(which: ColumnElement[bool]) -> Sequence[ImageRow]:
    rows = db.session.scalars(select(ImageRow).where(which)).all()
    for table in AnnotationRow, Step:
        db.session.execute(delete(table).where(table.image_id.in_(select(ImageRow.id).where(which))))
    for row in rows:
        db.session.delete(row)
    return rows


def _remove_files(rows: Sequence[ImageRow]) -> None:
    """Remove dropped images' files and caches, unless an image with equal content still uses them."""
    in_use = set(db.session.scalars(select(ImageRow.sha256)))
    unused = [row for row in rows if row.sha256 not in in_use]
    for row in rows:
        files.remove(measure.cache_of(row))
    for row in unused:
        files.remove(pixels.path_of(row))
        files.remove(pyramid.cache_of(row))
    names = {row.sha256[: pixels.KEY_PREFIX] for row in unused}
    for path in workspace().disk_cache.folder.glob("models/*/*"):
        if path.name[: pixels.KEY_PREFIX] in names:
            files.remove(path)
