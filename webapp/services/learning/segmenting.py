"""Running the full model over a project. An image that fails is listed, and stops no other."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from edgewise.errors import InputError
from edgewise.measuring.counted import counted_objects
from edgewise.pretrained.weights import WeightsError
from edgewise.runtime.progress import Progress, part_of

from ...tables import ImageRow, Job, ModelVersion, OnPlane, Project
from .. import images, jobs, projects
from ..imaging import pixels
from ..predicting import results
from ..predicting.stacks import StackResult
from . import guidance, training

TRAINING_SHARE = 0.2
"""Of a job's progress bar."""

Failures = dict[OnPlane, str]
_Row = TypeVar("_Row", bound=OnPlane)


def start(project: Project) -> Job:
    """Queue the job that segments all of a project's images, and return it."""
    return jobs.submit(project, "segment")


@jobs.handler("segment")
def _segment_all(job: Job, progress: Progress) -> dict[str, Any]:
    """Fill the cache with the full model's proposals, and note what each image is like."""
    project = projects.get(job.project_id)
    version = required(training.final_version(project, part_of(progress, 0, TRAINING_SHARE)))
    rows, counts = images.listing(project), []

    def segment(row: ImageRow, progress: Progress) -> None:
        if row.is_stack:
            linking = StackResult(row, version).linked(progress).linking
            assert linking
            counts.append(int(np.count_nonzero(np.unique(linking.number))))
        else:
            result = list(results.result(row, version, progress).values())
            counts.append(len(counted_objects(result, pixels.open_image(row))))
        guidance.record_statistics(row, version, list(results.found(row, version).values()))

    failed = for_each(rows, segment, part_of(progress, TRAINING_SHARE, 1))
    return {"model_id": version.id, "objects": sum(counts), **outcome(rows, failed)}


def required(version: ModelVersion | None) -> ModelVersion:
    """Return the version, or refuse if there is no model yet."""
    if version is None:
        raise InputError("There is no model yet: draw round at least one object.")
    return version


def for_each(rows: Sequence[_Row], work: Callable[[_Row, Progress], None], progress: Progress) -> Failures:
    """Do `work` on each image, with its own part of the progress. Give those that failed, and why."""
    failed: Failures = {}
    for done, row in enumerate(rows):
        progress(done / len(rows))
        try:
            work(row, part_of(progress, done / len(rows), (done + 1) / len(rows)))
        except WeightsError:
            raise  # It is no fault of this image, and the others would fare no better.
        except InputError as error:
            failed[row] = str(error)
    return failed


def outcome(rows: Sequence[OnPlane], failed: Failures) -> dict[str, Any]:
    """Return what a job's result says of its images."""
    return {
        "images": len(rows) - len(failed),
        "failed": [{"image_id": row.id, "name": row.name, "error": why} for row, why in failed.items()],
    }
