"""Results as files: of one image at once, and of a project as a job."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from edgewise.annotations import Annotation
from edgewise.batch.folder import ENDINGS
from edgewise.formats import coco, masks, overlay
from edgewise.formats.annotations import write_annotations
from edgewise.formats.files import replacing, scratch
from edgewise.image import Image
from edgewise.progress import Progress, part_of, silent
from webapp.responses import file_name
from webapp.schemas.exports import ExportIn, Format
from webapp.services import (
    annotations,
    boundaries,
    images,
    jobs,
    models,
    pixels,
    projects,
    results,
    segmenting,
    training,
)
from webapp.services.segmenting import TRAINING_SHARE
from webapp.tables import ImageRow, Job, ModelVersion, OnPlane, Project
from webapp.workspace import workspace

_ENDINGS = ENDINGS | {"png": "_labels.png"}


def export_image(row: OnPlane, format: Format, *, proposals: bool) -> tuple[io.BytesIO, str]:
    """One image's result, and a name for the file."""
    writer = _writer(projects.get(row.project_id), ExportIn(formats=[format], proposals=proposals), silent)
    with scratch(workspace().cache, _ENDINGS[format]) as path:
        writer.write(path, row, format, silent)
        return io.BytesIO(path.read_bytes()), PurePosixPath(row.name).stem + _ENDINGS[format]


def model_file(project: Project) -> tuple[Path, str]:
    """The model that results are made with, and a name for the file."""
    return models.export(segmenting.required(training.final_version(project)).id)


def start(project: Project, wanted: ExportIn) -> Job:
    return jobs.submit(project, "export", **wanted.model_dump())


@jobs.handler("export")
def _export_project(job: Job, progress: Progress) -> dict[str, Any]:
    """A zip of each image's files, in their folders, and of one COCO file for them all."""
    project, wanted = projects.get(job.project_id), ExportIn(**job.arguments)
    rows = images.chosen(project, wanted.image_ids)
    writer, stems = _writer(project, wanted, part_of(progress, 0, TRAINING_SHARE)), _stems(rows)
    with (
        replacing(jobs.output_path(job)) as output,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped,
    ):

        def export(row: ImageRow, progress: Progress) -> None:
            # What can go wrong with an image must do so here: in the COCO file it would stop the others.
            pixels.open_image(row)
            results.proposals(row, writer.proposer, progress)
            for format in sorted(set(wanted.formats) - {"coco"}):
                with _member(zipped, stems[row] + _ENDINGS[format]) as path:
                    writer.write(path, row, format, progress)

        failed = segmenting.for_each(rows, export, part_of(progress, TRAINING_SHARE, 1))
        if "coco" in wanted.formats:
            with _member(zipped, "annotations_coco.json") as path:
                coco.write_dataset(path, writer.dataset([row for row in rows if row not in failed], progress))
        if failed:
            zipped.writestr("failed.txt", "".join(f"{row.name}: {why}\n" for row, why in failed.items()))
    return {"filename": f"{project.name} results.zip", **segmenting.outcome(rows, failed)}


@dataclass(frozen=True)
class _Writer:
    """Boundaries are those of `version`. `proposer` is the same, or None if proposals are left out."""

    version: ModelVersion | None
    proposer: ModelVersion | None

    def write(self, path: Path, row: OnPlane, format: Format, progress: Progress) -> None:
        image = pixels.open_image(row)
        if format == "boundaries":
            masks.write_boundaries(path, boundaries.whole(row, segmenting.required(self.version), progress))
        elif format == "geojson":
            write_annotations(path, self._everything(row), image, format=format)
        elif format == "overlay":
            overlay.write_overlay(path, image, self._result(row), channels=pixels.display_of(row))
        else:
            write_annotations(path, self._result(row), image, format="labels" if format == "png" else format)

    def dataset(self, rows: list[ImageRow], progress: Progress) -> Iterator[tuple[Image, list[Annotation]]]:
        for row in rows:
            progress(1)  # only so that the job can still be cancelled
            yield replace(pixels.open_image(row), name=row.full_name), self._result(row)

    def _result(self, row: OnPlane) -> list[Annotation]:
        return list(results.result(row, self.proposer).values())

    def _everything(self, row: OnPlane) -> list[Annotation]:
        """The result with the strokes and the other planes: all that is needed to train the same model."""
        proposals = results.proposals(row, self.proposer).values()
        drawn = annotations.load(row, all_planes=True).values()
        return [*(replace(each, plane=row.annotation_plane) for each in proposals), *drawn]


def _writer(project: Project, wanted: ExportIn, progress: Progress) -> _Writer:
    """Wait for the full model if it is needed. A version that results were made with is never pruned."""
    version = None
    if "boundaries" in wanted.formats:
        version = segmenting.required(training.final_version(project, progress))
    elif wanted.proposals:
        version = training.final_version(project, progress)
    if version:
        models.export(version.id)
    return _Writer(version, version if wanted.proposals else None)


@contextmanager
def _member(zipped: zipfile.ZipFile, name: str) -> Iterator[Path]:
    """A file to write, which then goes into the zip. Writers tell PNG from TIFF by its ending."""
    with scratch(workspace().cache, PurePosixPath(name).suffix) as path:
        yield path
        zipped.write(path, name)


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
