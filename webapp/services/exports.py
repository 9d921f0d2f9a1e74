"""Results as files: of one image at once, and of a project as a job."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from edgewise import display
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import coco, masks, overlay
from edgewise.formats.annotations import SUFFIXES, write_annotations
from edgewise.image import Image
from edgewise.progress import Progress, silent
from webapp import files
from webapp.database import writing
from webapp.responses import file_name
from webapp.schemas.exports import Format
from webapp.services import (
    annotations,
    archive,
    boundaries,
    guidance,
    images,
    jobs,
    models,
    pixels,
    projects,
    results,
    training,
)
from webapp.tables import ImageRow, Job, ModelVersion, Project
from webapp.workspace import workspace

_ENDINGS = SUFFIXES | {"png": "_labels.png", "boundaries": "_boundaries.tif"}
_TRAINING_SHARE = 0.2  # Of a job's progress bar.


def export_image(row: ImageRow, format: Format, *, proposals: bool) -> tuple[io.BytesIO, str]:
    """One image's result, and a name for the file."""
    version = _version(projects.get(row.project_id), [format], proposals, silent)
    with files.scratch(workspace().cache) as folder:
        path = _write(row, version, format, proposals, folder, silent)
        return io.BytesIO(path.read_bytes()), PurePosixPath(row.name).stem + _ENDINGS[format]


@jobs.handler("export")
def _export_project(job: Job, progress: Progress) -> dict[str, Any]:
    """A zip of each image's files, in their folders. An image that fails is listed, and stops no other."""
    project, formats, proposals = (
        projects.get(job.project_id),
        job.arguments["formats"],
        job.arguments["proposals"],
    )
    rows = images.chosen(project, job.arguments["image_ids"])
    version = _version(project, formats, proposals, lambda share: progress(_TRAINING_SHARE * share))
    stems, failed = _stems(rows), {}
    with (
        files.replacing(jobs.output_path(job)) as output,
        files.scratch(workspace().cache) as folder,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped,
    ):
        for row, part in _each(rows, progress):
            try:
                results.proposals(row, version if proposals else None, part)
                for format in sorted(set(formats) - {"coco"}):
                    zipped.write(
                        _write(row, version, format, proposals, folder, part), stems[row] + _ENDINGS[format]
                    )
            except InputError as error:
                failed[row] = str(error)
        if "coco" in formats:
            folder.mkdir(exist_ok=True)
            done = [row for row in rows if row not in failed]
            coco.write_dataset(folder / "coco", _dataset(done, version if proposals else None, progress))
            zipped.write(folder / "coco", "annotations_coco.json")
        if failed:
            zipped.writestr("failed.txt", "".join(f"{row.name}: {why}\n" for row, why in failed.items()))
    return {
        "filename": f"{project.name} results.zip",
        "images": len(rows) - len(failed),
        "failed": _listed(failed),
    }


@jobs.handler("segment")
def _segment_all(job: Job, progress: Progress) -> dict[str, Any]:
    """Fill the cache with the full model's proposals, and note what each image is like."""
    project = projects.get(job.project_id)
    version = _needed(training.final_version(project, lambda share: progress(_TRAINING_SHARE * share)))
    rows, objects, failed = images.listing(project), 0, {}
    for row, part in _each(rows, progress):
        try:
            found = results.found(row, version, part)
            objects += sum(each.kind == "object" for each in results.result(row, version).values())
            with writing():
                guidance.record_survey(row, version, list(found.values()))
        except InputError as error:
            failed[row] = str(error)
    return {
        "model_id": version.id,
        "images": len(rows) - len(failed),
        "objects": objects,
        "failed": _listed(failed),
    }


@jobs.handler("archive")
def _pack_project(job: Job, progress: Progress) -> dict[str, Any]:
    project = projects.get(job.project_id)
    with files.replacing(jobs.output_path(job)) as output:
        archive.write_archive(project, output, progress)
    return {"filename": f"{project.name}.edgewise-project"}


def unpack_project(stream: IO[bytes]) -> Project:
    with files.received(stream, workspace().cache) as path:
        return archive.read_archive(path)


def model_file(project: Project) -> tuple[Path, str]:
    return models.export(_needed(training.final_version(project)).id)


def _needed(version: ModelVersion | None) -> ModelVersion:
    if version is None:
        raise InputError("There is no model yet: draw round at least one object.")
    return version


def _version(
    project: Project, formats: list[Format], proposals: bool, progress: Progress
) -> ModelVersion | None:
    version = training.final_version(project, progress) if proposals or "boundaries" in formats else None
    if version:
        models.export(version.id)
    return _needed(version) if "boundaries" in formats else version


def _each(rows: list[ImageRow], progress: Progress) -> Iterator[tuple[ImageRow, Progress]]:
    """Each image, with a callback for its own part of the progress."""
    for done, row in enumerate(rows):

        def part(share: float, done: int = done) -> None:
            progress(_TRAINING_SHARE + (1 - _TRAINING_SHARE) * (done + share) / len(rows))

        part(0)
        yield row, part


def _write(
    row: ImageRow,
    version: ModelVersion | None,
    format: Format,
    proposals: bool,
    folder: Path,
    progress: Progress,
) -> Path:
    folder.mkdir(exist_ok=True)
    path, image = folder / f"result{_ENDINGS[format]}", pixels.open_image(row)
    proposing = version if proposals else None
    if format == "boundaries":
        masks.write_boundaries(path, boundaries.whole(row, _needed(version), progress))
    elif format == "geojson":
        # With the strokes and the other planes, it is all that is needed to train the same model.
        plane = row.plane if row.planes > 1 else None
        proposed = [replace(each, plane=plane) for each in results.proposals(row, proposing).values()]
        write_annotations(
            path, [*proposed, *annotations.load(row, all_planes=True).values()], image, format=format
        )
    elif format == "overlay":
        channels = [display.Channel(**channel) for channel in row.display]
        overlay.write_overlay(path, image, list(results.result(row, proposing).values()), channels=channels)
    else:
        result = list(results.result(row, proposing).values())
        write_annotations(path, result, image, format="labels" if format == "png" else format)
    return path


def _dataset(
    rows: list[ImageRow], version: ModelVersion | None, progress: Progress
) -> Iterator[tuple[Image, list[Annotation]]]:
    for row in rows:
        progress(1)
        image = replace(pixels.open_image(row), name=str(PurePosixPath(row.folder, row.name)))
        yield image, list(results.result(row, version).values())


def _stems(rows: list[ImageRow]) -> dict[ImageRow, str]:
    """A safe path in the zip for each image. Equal ones get the ending, and then the id."""
    stems = {
        row: "/".join(map(file_name, filter(None, [*row.folder.split("/"), PurePosixPath(row.name).stem])))
        for row in rows
    }
    for tell_apart in (lambda row: file_name(PurePosixPath(row.name).suffix), lambda row: row.id):
        uses = Counter(stem.casefold() for stem in stems.values())
        stems = {
            row: f"{stem}_{tell_apart(row)}" if uses[stem.casefold()] > 1 else stem
            for row, stem in stems.items()
        }
    return stems


def _listed(failed: dict[ImageRow, str]) -> list[dict[str, Any]]:
    return [{"image_id": row.id, "name": row.name, "error": why} for row, why in failed.items()]
