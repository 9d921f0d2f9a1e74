"""Slow work, with progress and cancelling. A job that a kill interrupts starts again with the server."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import DBAPIError

from edgewise.formats.files import scratch
from edgewise.runtime.progress import Progress

from .. import files
from ..database import db, writing
from ..errors import NotFound, explain
from ..scheduler import JOBS, Cancelled
from ..schemas.jobs import JobOut
from ..state import memory, scheduler
from ..tables import Job, Project
from ..workspace import workspace

log = logging.getLogger(__name__)

Handler = Callable[[Job, Progress], dict[str, Any]]

ACTIVE = ("queued", "running")
IS_TRAINING = Job.kind.in_(("train_quick", "train_full"))
_MAX_ATTEMPTS = 3  # A job may be what keeps killing the server.
_KEPT = 10  # Finished jobs of one kind in a project, with their files.
_NOTIFY_SECONDS = 0.25

_handlers: dict[str, Handler] = {}


@dataclass
class _Run:
    """What is known of a job only in memory. `error` is here too if the disk would not take it."""

    progress: float = 0
    announced: float = 0
    cancelled: bool = False
    error: str | None = None


def handler(kind: str) -> Callable[[Handler], Handler]:
    """Register what a kind of job does. It must be safe to run again from the start."""
    return lambda work: _handlers.setdefault(kind, work)


def submit(project: Project, kind: str, **arguments: Any) -> Job:
    """Queue a job, unless the same one is already waiting."""
    with writing():
        for job in listing(project, Job.kind == kind):
            if job.arguments == arguments and describe(job).state == "queued":
                return job
        job = create(project, kind, arguments)
    _queue(job.id)
    return job


def create(project: Project, kind: str, arguments: dict[str, Any]) -> Job:
    """Return a new job for the caller to `run`. The oldest finished ones make room."""
    with writing():
        finished = select(Job).filter_by(project_id=project.id, kind=kind).where(Job.state.not_in(ACTIVE))
        for old in db.session.scalars(finished.order_by(Job.id.desc()).offset(_KEPT)).all():
            files.remove(output_path(old))
            db.session.delete(old)
        db.session.add(job := Job(project_id=project.id, kind=kind, arguments=arguments))
        db.session.flush()
    return job


def run(job: Job, work: Handler, watch: Progress) -> None:
    """Do a job in this thread, and record how it ends. `watch` hears its progress, and may stop it."""
    live = memory().job_runs.setdefault(job.id, _Run())
    # The work may report from threads of its own, which have no app context.
    announce = memory().notifier.announce

    def progress(share: float) -> None:
        if live.cancelled:
            raise Cancelled
        watch(share)
        live.progress = share
        if time.monotonic() > live.announced + _NOTIFY_SECONDS:
            live.announced = time.monotonic()
            announce()

    try:
        with writing():
            if job.state != "queued":
                return
            job.state, job.attempts = "running", job.attempts + 1
        _finish(job, state="done", result=work(job, progress))
    except Exception as error:
        if scheduler().closed and not live.cancelled:
            return  # It stays "running", for the next server to pick up.
        if isinstance(error, Cancelled):
            return _finish(job, state="cancelled")
        live.error = explain(error)[1]
        announce()
        _finish(job, state="failed", error=live.error)


def get(job_id: int) -> Job:
    """Return a job, freshly read, or raise `NotFound`."""
    job = db.session.get(Job, job_id, populate_existing=True)
    if job is None:
        raise NotFound(f"there is no job {job_id}")
    return job


def listing(project: Project, *conditions: ColumnElement[bool]) -> list[Job]:
    """Return a project's jobs that meet the conditions, newest first."""
    query = select(Job).where(Job.project_id == project.id, *conditions).order_by(Job.id.desc())
    return list(db.session.scalars(query.execution_options(populate_existing=True)))


def describe(job: Job) -> JobOut:
    """Return a job's stored state together with its live progress."""
    live = memory().job_runs.get(job.id, _Run())
    failure = {"state": "failed", "error": live.error} if live.error else {}
    return JobOut.of(job, progress=1 if job.state == "done" else live.progress, **failure)


def cancel(job: Job) -> None:
    """Cancel a job: a queued one at once, a running one when it next reports progress."""
    with writing():
        if job.state == "queued":
            job.state = "cancelled"
        elif job.state == "running":
            memory().job_runs.setdefault(job.id, _Run()).cancelled = True


def cancel_all(project: Project) -> None:
    """Cancel a project's queued and running jobs."""
    for job in listing(project, Job.state.in_(ACTIVE)):
        cancel(job)


def output_path(job: Job) -> Path:
    """Return where a job leaves its file. It names the download as "filename" in its result."""
    return workspace().cache / "jobs" / str(job.id)


@contextmanager
def writing_output(job: Job) -> Iterator[Path]:
    """Yield a scratch file that then becomes a job's. Until then it is outside the cache, which may go."""
    with scratch(workspace().root) as partial:
        yield partial
        with suppress(FileNotFoundError):  # Deleted in this instant: `output` will say that the file is gone.
            output_path(job).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(partial, output_path(job))


def output(job: Job) -> tuple[Path, str]:
    """Return a job's file and the name to download it by, or raise `NotFound`."""
    filename = (job.result or {}).get("filename")
    if not (filename and output_path(job).is_file()):
        raise NotFound(f"job {job.id} has no file, or no longer: run it again")
    return output_path(job), filename


def recover() -> None:
    """Pick up where the last server stopped. Training needs nothing: it starts wherever a model is stale."""
    with writing():
        jobs = db.session.scalars(select(Job).where(Job.state.in_(ACTIVE)).order_by(Job.id)).all()
        for job in jobs:
            if job.kind not in _handlers:
                job.state = "cancelled"
            elif job.attempts >= _MAX_ATTEMPTS:
                job.state, job.error = "failed", f"The server stopped during this job {job.attempts} times."
            else:
                job.state = "queued"
    for job in jobs:
        if job.state == "queued":
            _queue(job.id)


def _queue(job_id: int) -> None:
    def start() -> None:
        job = get(job_id)
        run(job, _handlers[job.kind], scheduler().watch())

    scheduler().submit(JOBS, job_id, start)


def _finish(job: Job, **columns: Any) -> None:
    try:
        with writing():
            for name, value in columns.items():
                setattr(job, name, value)
    except DBAPIError:
        if columns["state"] == "done":
            raise
        log.warning("The end of a job could not be recorded")
    else:
        del memory().job_runs[job.id]
