"""Making a project's models. The quick one is a fine-tuning of a recent model, if it can be."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import edgewise
from edgewise.annotated_plane import Annotations, Images
from edgewise.class_training import with_classes
from edgewise.fine_tuning import Checkpoint, TrainingSet, fine_tune
from edgewise.methods import METHODS
from edgewise.model import Model
from edgewise.pretrained import weights
from edgewise.runtime.progress import Progress

from ...scheduler import REPLAY
from ...state import alone, memory, scheduler
from ...tables import Job, Project
from .. import classes, jobs, models, projects
from ..annotating import annotations


def full_model(project: Project, progress: Progress) -> Model:
    """Return the full model of all the project's annotations."""
    return _train(project, *annotations.training_set(project), progress, quick=False)


def _train(project: Project, images: Images, drawn: Annotations, progress: Progress, *, quick: bool) -> Model:
    model = edgewise.train(
        images,
        drawn,
        base=models.base_of(project),
        classes=classes.of(project.id).classes,
        settings=projects.settings_of(project),
        quick=quick,
        progress=progress,
    )
    if model.built_on and project.base_id:  # The base is known by its file, whatever became of its classes.
        as_uploaded = {"fingerprint": models.load(models.get(project.base_id)).fingerprint}
        return replace(model, built_on=model.built_on.model_copy(update=as_uploaded))
    return model


def quick_model(project: Project, progress: Progress) -> Model | None:
    """Return a quick model of the latest annotations, or None if no outline has been snapped yet."""
    training_set = _latest_training_set(project)
    if not training_set.outlines:
        return None
    ask_for_weights(project)
    model = _with_current_partner(project, _quick_model(project, training_set, progress))
    return with_classes(model, training_set.images, training_set.annotations, classes.of(project.id).classes)


def ask_for_weights(project: Project) -> None:
    """Start SAM's download, once, if the project wants it."""
    if (
        projects.settings_of(project).wants_sam
        and not memory().has_asked_for_weights
        and not weights.is_here()
    ):
        memory().has_asked_for_weights = True
        jobs.submit(project, "weights")


@jobs.handler("weights")
def _download_weights(job: Job, progress: Progress) -> dict[str, Any]:
    """This is a job of its own, since an edit would cancel a download that the full training began."""
    with suppress(weights.WeightsError):  # The full model then says that it does without.
        weights.fetch(progress)
    return {}


def _with_current_partner(project: Project, model: Model) -> Model:
    """Keep SAM until the next full training, or the proposals would flip back and forth with every edit."""
    version = models.current(project.id)
    if version is None or version.uploaded or not models.path_of(version).exists():
        return model
    current = models.load(version)
    if any(getattr(current, name) != getattr(model, name) for name in ("settings", "pixel_size", "built_on")):
        return model
    if current.partner and not weights.is_here():  # The project has come from another machine.
        return model
    partner = current.partner and replace(
        current.partner, zoom=current.partner.zoom * model.downscale / current.downscale
    )
    return replace(model, partner=partner, why_alone=current.why_alone)


def _quick_model(project: Project, training_set: TrainingSet, progress: Progress) -> Model:
    """Fine-tuning goes over the project's outlines alone, and so would forget a base."""
    settings = projects.settings_of(project)
    with alone("checkpoints", project.id):
        alike = [each for each in _checkpoints(project.id).values() if each.model.settings == settings]
        if not project.base_id and (fine_tuned := fine_tune(alike, training_set)):
            return _keep(project, fine_tuned)
    model = _train(project, training_set.images, training_set.annotations, progress, quick=True)
    return _keep(project, Checkpoint(model, training_set)) if _is_fine_tuned(project) else model


def _is_fine_tuned(project: Project) -> bool:
    return METHODS[projects.settings_of(project).method].staged and not project.base_id


def prepare_fine_tuning(project_id: int) -> None:
    """Let the next edit build on the current model, if that is up to date."""
    project = projects.get(project_id)
    version = models.current(project.id)
    if version and project.auto_train and _is_fine_tuned(project):
        training_set = _latest_training_set(project)
        if version.revision == projects.get(project_id).revision:
            _keep(project, Checkpoint(models.load(version), training_set))


def _latest_training_set(project: Project) -> TrainingSet:
    """A tracing is saved before it is snapped. A model that learned it in between could not be fine-tuned."""
    images, drawn = annotations.recent_training_set(project)
    return TrainingSet(images, [[each for each in some if not each.is_rough] for some in drawn])


def _keep(project: Project, checkpoint: Checkpoint) -> Model:
    """The slow part of its first fine-tuning is done while the user draws the next stroke."""
    memory().checkpoints.put((project.id, id(checkpoint)), checkpoint)
    if checkpoint.replay is None:
        scheduler().submit(REPLAY, project.id, partial(_prepare_latest, project.id))
    return checkpoint.model


def _prepare_latest(project_id: int) -> None:
    with alone("checkpoints", project_id):
        for key, latest in islice(_checkpoints(project_id).items(), 1):
            memory().checkpoints.put(key, latest.prepared())


def _checkpoints(project_id: int) -> dict[tuple[int, int], Checkpoint]:
    """A project's checkpoints by their keys, the latest first."""
    return {key: each for key, each in memory().checkpoints.items() if key[0] == project_id}
