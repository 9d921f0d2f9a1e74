"""For other tools: a project's training set, and its model's maps."""

import io
from pathlib import Path
from typing import Any

from edgewise.exporting.layouts import write_training_set
from edgewise.exporting.training_set import TrainingSet
from edgewise.runtime.progress import Progress

from ...schemas.exports import ModelFormat, TrainingSetIn
from ...tables import Job, Project
from ...workspace import workspace
from .. import classes, jobs, models, projects
from ..annotating import annotations
from ..imaging import pixels
from ..learning import segmenting, training
from ..predicting import classifying
from .exports import new_zip


def model_file(project: Project, format: ModelFormat) -> tuple[Path | io.BytesIO, str]:
    """Return the model that results are made with, and a name for the file."""
    version = segmenting.required(training.final_version(project))
    path, name = models.export(version.id)
    if format == "edgewise":
        return path, name
    from edgewise.exporting.bioimageio import to_bioimageio  # onnx is slow to import
    from edgewise.exporting.onnx_file import to_onnx

    model, stem = models.load(version), name.removesuffix(".edgewise")
    if format == "onnx":
        return io.BytesIO(to_onnx(model)), f"{stem}.onnx"
    return io.BytesIO(to_bioimageio(model, stem)), f"{stem}.bioimageio.zip"


def start(project: Project, wanted: TrainingSetIn) -> Job:
    """Queue the job that makes a training set, and return it."""
    return jobs.submit(project, "training_set", **wanted.model_dump())


@jobs.handler("training_set")
def _training_set(job: Job, progress: Progress) -> dict[str, Any]:
    project, wanted = projects.get(job.project_id), TrainingSetIn(**job.arguments)
    rows, drawn = annotations.annotated(project)
    classed = [classifying.finished(row, None, each) for row, each in zip(rows, drawn, strict=True)]
    images, order = list(map(pixels.open_image, rows)), list(classes.of(project.id).ids)
    data = TrainingSet.of(images, classed, validation=wanted.validation, seed=wanted.seed, order=order)
    with workspace().scratch_folder() as folder:
        notes = write_training_set(Path(folder), wanted.format, data, progress)
        with jobs.writing_output(job) as output, new_zip(output) as zipped:
            for path in sorted(Path(folder).rglob("*")):
                zipped.write(path, path.relative_to(folder))
    return {"filename": f"{project.name} for {wanted.format}.zip", "notes": [data.summary, *notes]}
