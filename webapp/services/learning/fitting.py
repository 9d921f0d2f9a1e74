"""Making a project's models. The quick one is a top-up of a recent model, if it can be."""

import edgewise
from edgewise.fine_tuning import Basis, Lessons, top_up
from edgewise.model import Model
from edgewise.runtime.cache import Cache, nbytes
from edgewise.runtime.progress import Progress

from ...state import per_app
from ...tables import Project
from .. import models, projects
from ..annotating import annotations

_QUICK_IMAGES = 50  # The quick model learns from the images last worked on: about so many.

# The latest of all projects, by the project's id and their own. The older ones serve after an undo.
_bases = per_app(lambda: Cache[Basis](lambda basis: nbytes((basis.model, basis.memory)), most=8))


def full_model(project: Project, progress: Progress) -> Model:
    settings = projects.settings_of(project)
    images, drawn = annotations.training_set(project)
    return edgewise.train(images, drawn, settings=settings, quick=False, progress=progress)


def quick_model(project: Project, progress: Progress) -> Model | None:
    """None if no outline has been snapped yet."""
    settings = projects.settings_of(project)
    lessons = _latest_lessons(project)
    if not lessons.outlines:
        return None
    alike = [
        basis for (id, _), basis in _bases().items() if id == project.id and basis.model.settings == settings
    ]
    if topped_up := top_up(alike, lessons):
        return _keep(project, topped_up)
    model = edgewise.train(
        lessons.images, lessons.annotations, settings=settings, quick=True, progress=progress
    )
    return _keep(project, Basis(model, lessons)) if settings.method == "auto" else model


def prepare_top_up(project_id: int) -> None:
    """Let the next edit build on the current model, if that is up to date."""
    project = projects.get(project_id)
    version = models.current(project.id)
    if version and project.auto_train and projects.settings_of(project).method == "auto":
        lessons = _latest_lessons(project)
        if version.revision == projects.get(project_id).revision:
            _keep(project, Basis(models.load(version), lessons).prepared())


def _latest_lessons(project: Project) -> Lessons:
    """A tracing is saved before it is snapped. A model that learned it in between could not be topped up."""
    images, drawn = annotations.training_set(project, latest=_QUICK_IMAGES)
    return Lessons(images, [[each for each in some if not each.is_rough] for some in drawn])


def _keep(project: Project, basis: Basis) -> Model:
    _bases().put((project.id, id(basis)), basis)
    return basis.model
