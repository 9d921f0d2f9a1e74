"""Keeping each project's model up to date: the quick one after every change, the full one in a pause."""

import time
from functools import partial
from typing import Any

from sqlalchemy import event, inspect

from edgewise.building_on import settings_on
from edgewise.errors import InputError
from edgewise.model import Model
from edgewise.runtime.progress import Progress, silent

from ...database import db, writing
from ...errors import NotFound
from ...scheduler import FULL_TRAINING, QUICK_TRAINING, SNAPPER
from ...state import alone, memory, scheduler
from ...tables import Job, ModelVersion, Project
from .. import classes, jobs, models, projects
from ..annotating import annotations, resnapping
from ..predicting import classifying, predictions
from . import fitting, guidance

PAUSE_SECONDS = 3.0
_TRYING_SECONDS = 1.0


def changed_projects() -> set[int]:
    """Return the ids of the projects whose learning this request or task may have affected."""
    return db.session.info.setdefault("changed projects", set())


@event.listens_for(Project.revision, "set")
@event.listens_for(Project.auto_train, "set")
@event.listens_for(Project.deleted_at, "set")
def _note_change(project: Project, *_: object) -> None:
    changed_projects().update(inspect(project).identity or ())


def follow_changes(_error: BaseException | None = None) -> None:
    """Start learning what a request or task has committed. It runs at their end: a stroke commits twice."""
    for project_id in db.session.info.pop("changed projects", ()):
        try:
            _keep_up(project_id)
        except NotFound:  # It is in the bin, and starts afresh if it comes back.
            memory().learning_from.pop(project_id, None)


def _keep_up(project_id: int) -> None:
    """Start whatever learning a project's present state calls for. Cheap if that has been done already."""
    project = projects.get(project_id)
    if memory().learning_from.get(project_id) != (project.revision, project.auto_train):
        scheduler().cancel(FULL_TRAINING, project_id)
        _start(project)


def _start(project: Project) -> None:
    memory().learning_from[project.id] = project.revision, project.auto_train
    wait = max(memory().learning_waits_until.get(project.id, 0) - time.monotonic(), 0)
    scheduler().submit(QUICK_TRAINING, project.id, partial(train_quick, project.id), wait)
    scheduler().submit(FULL_TRAINING, project.id, partial(_use_pause, project.id), wait + PAUSE_SECONDS)
    scheduler().submit(SNAPPER, project.id, partial(resnapping.refit_now, project.id), resnapping.REFIT_DELAY)


def postpone(project: Project, seconds: float = 300) -> None:
    """Let a project's learning in the background wait for so long from now."""
    memory().learning_waits_until[project.id] = time.monotonic() + seconds
    scheduler().cancel(FULL_TRAINING, project.id)
    _start(project)


def wake(project_id: int) -> None:
    """Catch up with a project when it is first opened: the last server may have stopped in mid-training."""
    if project_id not in memory().learning_from:
        _keep_up(project_id)


def restart(project: Project, *, afresh: bool = False) -> None:
    """Train now, even if that has failed before, and go on doing so after each change.

    `afresh` gives up the uploaded model that training refines. One that cannot be refined is refused.
    """
    if not afresh and (base := models.base_of(project)):
        settings_on(base, projects.settings_of(project))
    with writing():
        if afresh:
            models.set_base(projects.get(project.id), None)
        project.auto_train = True
        version = models.current(project.id)
        if version and not models.path_of(version).exists():
            project.model_id = None
    _start(project)


def final_version(project: Project, progress: Progress = silent) -> ModelVersion | None:
    """Return the model that results are made with: the full one of the present annotations, or one held.

    This waits for it. If nothing is traced, there is only an uploaded one.
    """
    project = projects.get(project.id)
    if not project.auto_train:
        return models.current(project.id)
    revision = project.revision
    with alone("full training", project.id):
        job = (
            None if models.full_since(project, revision) else _train(project.id, quick=False, watch=progress)
        )
    if job and job.state != "done":
        progress(0)
        raise InputError(jobs.describe(job).error or "Training was cancelled.")
    version = models.full_since(project, revision) or models.current(project.id)
    return version if version and (version.uploaded or not version.quick) else None


@jobs.handler("snap")
def _snap_and_learn(job: Job, progress: Progress) -> dict[str, Any]:
    try:
        return resnapping.snap_all(job, progress)
    finally:
        changed_projects().add(job.project_id)


def train_quick(project_id: int) -> None:
    """Train the quick model and try it on the image in view, lest rapid edits outdate each one unseen."""
    if _train(project_id, quick=True, watch=scheduler().watch()):
        predictions.anticipate(project_id, _TRYING_SECONDS)


def _use_pause(project_id: int) -> None:
    """Train the full model and then assess it. An edit stops that, and queues it again."""
    watch = scheduler().watch()
    with alone("full training", project_id):
        _train(project_id, quick=False, watch=watch)
    watch(0)
    fitting.prepare_fine_tuning(project_id)
    guidance.assess(project_id, watch)


def _train(project_id: int, *, quick: bool, watch: Progress) -> Job | None:
    """Run a training job, unless the current model will do or there is nothing to learn from."""
    project, version = projects.get(project_id), models.current(project_id)
    if not project.auto_train or models.is_at_least(version, project.revision, quick=quick):
        return None
    if not annotations.has_outlines(project):
        _fall_back(project)
        return None
    job = jobs.create(project, "train_quick" if quick else "train_full", {})
    jobs.run(job, partial(_fit, quick=quick), watch)
    return job


def _fall_back(project: Project) -> None:
    """With nothing to learn from, use the uploaded model that training refines, or none."""
    if project.model_id != project.base_id:
        with writing():
            if projects.get(project.id).auto_train:
                project.model_id = project.base_id


def _fit(job: Job, progress: Progress, *, quick: bool) -> dict[str, Any]:
    def fit() -> tuple[Model | None, int, ModelVersion | None]:
        """The model, the revision that it learned from, and any version that finds the same objects."""
        project = projects.get(job.project_id)
        revision, version = project.revision, models.current(project.id)
        if (
            version
            and (quick or not version.quick)
            and classes.only_classes_changed(project, version.revision)
        ):
            return classifying.refitted(project, version), revision, version
        return (fitting.quick_model if quick else fitting.full_model)(project, progress), revision, None

    (model, revision, version), ids = classes.under_steady_names(job.project_id, fit)
    project = projects.get(job.project_id)
    published = model and models.publish(project, model, revision=revision, like=version, class_ids=ids)
    return {"model_id": published and published.id}
