"""Projects: a set of images with one model."""

from typing import Any

import sqlalchemy
from sqlalchemy import select
from sqlalchemy.orm import undefer

from edgewise.settings import Settings, misfits, without_misfits

from ..database import db, writing
from ..errors import NotFound
from ..tables import AnnotationRow, ImageRow, Project, now

_FOR_SNAPPING = ("selection", "features", "channels", "theta", "drop_outliers", "drop_flat", "row_contrast")


def get(project_id: int, *, even_deleted: bool = False) -> Project:
    """Return a project, freshly read, or raise `NotFound`."""
    project = db.session.get(Project, project_id, populate_existing=True)
    if project is None or (project.deleted_at and not even_deleted):
        raise NotFound(f"there is no project {project_id}, or it has been deleted")
    return project


def listing(*, deleted: bool = False) -> list[Project]:
    """Return the projects, or those in the bin, newest first."""
    query = select(Project).where(Project.deleted_at.is_not(None) == deleted).order_by(Project.id.desc())
    return list(db.session.scalars(query.options(undefer("*"))))


def create(name: str, settings: Settings | None = None) -> Project:
    """Return a new, empty project."""
    with writing():
        project = Project(name=name, settings=(settings or Settings()).model_dump(mode="json"))
        db.session.add(project)
        db.session.flush()
    return project


def settings_of(project: Project) -> Settings:
    """Return the settings that a project learns with."""
    return without_misfits(Settings.model_validate(project.settings))


def update(project: Project, *, name: str | None, settings: Settings | None, auto_train: bool | None) -> None:
    """Change what is given of a project. Of `settings`, only the fields that were set count."""
    with writing():
        project.name = name or project.name
        project.images_revision += 1  # Other tabs then read the project again.
        if auto_train is not None:
            project.auto_train = auto_train
        if settings and (patched := _patched(project.settings, settings)) != project.settings:
            if _snapping_part(patched) != _snapping_part(project.settings):
                _outdate_snapping(project, patched)
            project.settings = patched
            project.revision += 1


def set_deleted(project: Project, deleted: bool) -> None:
    """Move a project to the bin or back. Nothing in it is touched."""
    with writing():
        project.deleted_at = now() if deleted else None


def _patched(stored: dict[str, Any], patch: Settings) -> dict[str, Any]:
    """The settings after a patch. A new value that no method reads is refused, and an old one is reset."""
    settings = Settings(**stored | patch.model_dump(exclude_unset=True))
    for name, error in misfits(settings).items():
        if getattr(settings, name) != stored.get(name):
            raise error
    return without_misfits(settings).model_dump(mode="json")


def _snapping_part(settings: dict[str, Any]) -> list[Any]:
    return [settings.get(name) for name in _FOR_SNAPPING]


def _outdate_snapping(project: Project, settings: dict[str, Any]) -> None:
    """Mark the snapped outlines as worth snapping again, but only after a return to the default snapping."""
    is_gain = settings["selection"] == "auto" != project.settings["selection"]
    its_images = AnnotationRow.image_id.in_(select(ImageRow.id).filter_by(project_id=project.id))
    snapped = sqlalchemy.update(AnnotationRow).where(its_images, AnnotationRow.origin == "snapped")
    db.session.execute(snapped.values(snapped_with=-1 if is_gain else None))
