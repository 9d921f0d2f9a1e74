"""What is going on in a project, in one cheap answer."""

from edgewise.runtime.progress import heartbeat

from ..database import db
from ..schemas.models import ModelOut
from ..schemas.projects import StatusOut, StatusQuery
from ..state import memory
from ..tables import ImageRow, Job
from . import jobs, models, projects
from .annotating import history, resnapping
from .learning import fitting, training


def status(project_id: int, query: StatusQuery) -> StatusOut:
    """Return what is going on in a project, after waiting for news if the query asks for that."""
    training.wake(project_id)
    db.session.close()  # A waiting request needs no connection.
    stamp = memory().notifier.wait(query.since, query.wait)
    heartbeat()
    project = projects.get(project_id)
    version = models.current(project.id)
    if lacks_weights := bool(version and models.lacks_weights(version)):
        fitting.ask_for_weights(project)
    row = db.session.get(ImageRow, query.image_id or 0)
    shown = row.at(query.plane) if row and row.project_id == project_id else None
    runs = [jobs.describe(job) for job in jobs.listing(project, jobs.IS_TRAINING)]
    others = map(jobs.describe, jobs.listing(project, ~jobs.IS_TRAINING, Job.state.in_(jobs.ACTIVE)))
    return StatusOut(
        stamp=stamp,
        revision=project.revision,
        images_revision=project.images_revision,
        auto_train=project.auto_train,
        model=ModelOut.model_validate(version) if version else None,
        base=ModelOut.model_validate(models.get(project.base_id)) if project.base_id else None,
        lacks_weights=lacks_weights,
        training=min(runs, key=lambda run: run.state not in jobs.ACTIVE, default=None),
        jobs=[job for job in others if job.state in jobs.ACTIVE],
        resnap=resnapping.advice(project),
        image=history.describe(shown) if shown else None,
    )
