"""Jobs."""

from apiflask import APIBlueprint
from flask import Response

from ..responses import FILE, download
from ..schemas.jobs import JobOut
from ..services import jobs, projects

bp = APIBlueprint("jobs", __name__)


@bp.get("/projects/<int:project_id>/jobs")
@bp.output(list[JobOut])
def list_jobs(project_id: int) -> list[JobOut]:
    """List a project's recent jobs, newest first."""
    return [jobs.describe(job) for job in jobs.listing(projects.get(project_id))]


@bp.get("/jobs/<int:job_id>")
@bp.output(JobOut)
def read_job(job_id: int) -> JobOut:
    """Return a job's state and progress."""
    return jobs.describe(jobs.get(job_id))


@bp.post("/jobs/<int:job_id>/cancel")
@bp.output(JobOut)
def cancel_job(job_id: int) -> JobOut:
    """Cancel a job. A running one stops at its next report of progress."""
    jobs.cancel(jobs.get(job_id))
    return jobs.describe(jobs.get(job_id))


@bp.get("/jobs/<int:job_id>/file")
@bp.output(FILE, content_type="application/octet-stream")
def download_job_file(job_id: int) -> Response:
    """Download what a job made."""
    return download(*jobs.output(jobs.get(job_id)))
