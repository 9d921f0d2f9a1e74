"""The job that segments and compares all planes of one stack. A cancelled one goes on where it stopped."""

from typing import Any

from edgewise.errors import InputError
from edgewise.runtime.progress import Progress, part_of

from ...scheduler import Cancelled
from ...tables import ImageRow, Job
from .. import images, jobs, models, projects
from ..predicting.stacks import StackResult
from . import training


def start(row: ImageRow) -> Job:
    """Queue the job that links a stack, and return it."""
    if row.planes == 1:
        raise InputError(f"{row.name} is no stack: it has one plane")
    return jobs.submit(projects.get(row.project_id), "link", image_id=row.id)


@jobs.handler("link")
def _link(job: Job, progress: Progress) -> dict[str, Any]:
    """It gives up once another model is in use, since nobody would see its work."""
    version = training.final_version(projects.get(job.project_id), part_of(progress, 0, 0.05))
    used = version and version.id

    def while_current(share: float) -> None:
        progress(0.05 + 0.95 * share)
        if (current := models.current(job.project_id)) and current.id != used:
            raise Cancelled

    StackResult(images.get(job.arguments["image_id"]), version).compared(while_current)
    return {"model_id": used}
