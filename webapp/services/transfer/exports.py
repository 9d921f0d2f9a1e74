"""Results as files: of one image at once, and of a project as a job."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from edgewise.annotations import Annotation
from edgewise.batch.inputs import by_unique_stem
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import coco
from edgewise.formats.files import scratch
from edgewise.formats.result_files import RESULT_SUFFIXES, Result, held, holds_planes, write_result
from edgewise.formats.stack_files import Written, write_stack
from edgewise.image import MAX_PROJECTION, Image
from edgewise.runtime.progress import Progress, part_of, silent

from ...responses import file_name
from ...schemas.exports import ExportIn, ExportQuery, Format
from ...tables import ImagePlane, ImageRow, Job, ModelVersion, OnPlane, Project
from ...workspace import workspace
from .. import images, jobs, models, projects
from ..annotating import annotations
from ..imaging import pixels
from ..learning import segmenting, training
from ..learning.segmenting import TRAINING_SHARE
from ..predicting import boundaries, classifying, results
from ..predicting.stacks import StackResult


def export_image(
    row: ImageRow, query: ExportQuery, progress: Progress = silent
) -> tuple[bytes, str, list[str]]:
    """Return one image's result, a name for the file, and sentences about what it could not hold.

    Several files come as a zip: those of a whole stack or, with `all_planes`, of the planes with work.
    """
    shown, format = row.covered(query.plane, all_planes=query.all_planes), query.format
    wanted, stem = ExportIn(formats=[format], proposals=query.proposals), PurePosixPath(shown.name).stem
    exporter = _exporter(projects.get(shown.project_id), wanted, part_of(progress, 0, 0.05))
    if shown.is_whole:
        with exporter.stack(shown, file_name(stem), [format], part_of(progress, 0.05, 1)) as (folder, files):
            if len(files.names) == 1:
                return (folder / files.names[0]).read_bytes(), files.names[0], files.notes
            with new_zip(packed := io.BytesIO()) as zipped:
                for name in files.names:
                    zipped.write(folder / name, name)
        return packed.getvalue(), f"{stem} {format} planes.zip", files.notes
    parts = exporter.parts(shown, format, silent, all_planes=query.all_planes)
    if len(parts) == 1:
        with scratch(workspace().root, RESULT_SUFFIXES[format]) as path:
            notes = write_result(path, format, exporter.result(parts[0], format, silent))
            return path.read_bytes(), stem + parts[0].tag + RESULT_SUFFIXES[format], notes
    with new_zip(packed := io.BytesIO()) as zipped:
        notes = exporter.add(zipped, file_name(stem), parts, format, silent)
    return packed.getvalue(), f"{stem} {format} planes.zip", notes


def start(project: Project, wanted: ExportIn) -> Job:
    """Queue the job that exports a project's results, and return it."""
    return jobs.submit(project, "export", **wanted.model_dump())


def start_image(row: ImageRow, query: ExportQuery) -> Job:
    """Queue the job that exports one image, and return it."""
    project = projects.get(row.project_id)
    return jobs.submit(project, "export_image", image_id=row.id, query=query.model_dump())


@jobs.handler("export_image")
def _export_image(job: Job, progress: Progress) -> dict[str, Any]:
    query = ExportQuery(**job.arguments["query"])
    data, name, notes = export_image(images.get(job.arguments["image_id"]), query, progress)
    with jobs.writing_output(job) as output:
        output.write_bytes(data)
    return {"filename": name, "notes": notes}


@jobs.handler("export")
def _export_project(job: Job, progress: Progress) -> dict[str, Any]:
    """A zip of each image's files, in their folders, and of one COCO file for them all on each plane."""
    project, wanted = projects.get(job.project_id), ExportIn(**job.arguments)
    rows = images.chosen(project, wanted.image_ids)
    exporter, stems = _exporter(project, wanted, part_of(progress, 0, TRAINING_SHARE)), stems_of(rows)
    datasets, notes = defaultdict[str, list[_Part]](list), list[str]()

    def export(row: ImageRow, progress: Progress) -> None:
        if row.is_stack:
            with exporter.stack(row, stems[row], sorted(set(wanted.formats)), progress) as (folder, files):
                for name in files.names:
                    zipped.write(folder / name, name)
            return notes.extend(f"{row.full_name}: {note}" for note in files.notes)
        # COCO comes last and is only listed: an image that failed within its file would stop the others.
        for format in sorted(set(wanted.formats), key=lambda format: (format == "coco", format)):
            parts = exporter.parts(row.at(None), format, progress)
            if format == "coco":
                for part in parts:
                    datasets[part.tag].append(part)
            else:
                added = exporter.add(zipped, stems[row], parts, format, progress)
                notes.extend(f"{row.full_name}: {note}" for note in added)

    def dataset(parts: list[_Part]) -> Iterator[tuple[Image, list[Annotation]]]:
        for part in parts:
            progress(1)  # only so that the job can still be cancelled
            result = exporter.result(part, "coco", silent)
            objects, left_out = held("coco", result)
            notes.extend(f"{part.shown.full_name}: {part.about(note)}" for note in left_out)
            yield replace(result.image, name=part.shown.full_name), objects

    with jobs.writing_output(job) as output, new_zip(output) as zipped:
        failed = segmenting.for_each(rows, export, part_of(progress, TRAINING_SHARE, 1))
        for tag, parts in datasets.items():
            with scratch(workspace().root) as path:
                coco.write_dataset(path, dataset(parts))
                zipped.write(path, f"annotations{tag}{RESULT_SUFFIXES['coco']}")
        if failed:
            zipped.writestr("failed.txt", "".join(f"{row.name}: {why}\n" for row, why in failed.items()))
        if notes := list(dict.fromkeys(notes)):
            zipped.writestr("notes.txt", "".join(f"{note}\n" for note in notes))
    return {"filename": f"{project.name} results.zip", "notes": notes, **segmenting.outcome(rows, failed)}


@dataclass(frozen=True)
class _Part:
    """What goes into one file: the plane that the image is opened on, and those whose shapes are offered."""

    shown: ImagePlane
    planes: list[int]
    tag: str = ""

    def about(self, note: str) -> str:
        """A note that says which plane it is about, if the file's name does."""
        return f"{self.tag.lstrip('_')}: {note}" if self.tag else note


@dataclass(frozen=True)
class _Exporter:
    """Boundaries and proposals are those of `version`."""

    version: ModelVersion | None
    with_proposals: bool

    def proposals(self, shown: ImagePlane, progress: Progress = silent) -> list[Annotation]:
        """Those that remain on a plane, if they are wanted."""
        remaining = results.proposals(shown, self.version, progress) if self.with_proposals else {}
        return [replace(each, plane=shown.annotation_plane) for each in remaining.values()]

    @contextmanager
    def stack(
        self, row: OnPlane, stem: str, formats: list[Format], progress: Progress
    ) -> Iterator[tuple[Path, Written]]:
        """A scratch folder with the files of a whole stack. Work on its projection gets files of its own."""
        result = StackResult(row, self.version, with_proposals=self.with_proposals)
        stack, writing = result.linked(part_of(progress, 0, 0.7)), part_of(progress, 0.7, 1)

        def boundary_map(plane: int) -> np.ndarray:
            return boundaries.whole(row.at(plane), segmenting.required(self.version), silent)[:, :]

        with workspace().scratch_folder() as folder:
            Path(folder, stem).parent.mkdir(parents=True, exist_ok=True)
            files = write_stack(
                folder, stem, formats, stack, others=result.others, boundaries=boundary_map, progress=writing
            )
            part = _Part(row.at(MAX_PROJECTION), [MAX_PROJECTION], file_names.plane_tag(MAX_PROJECTION))
            for format in formats if MAX_PROJECTION in row.annotated_planes else []:
                if format in RESULT_SUFFIXES and not holds_planes(format):
                    files.names.append(stem + part.tag + RESULT_SUFFIXES[format])
                    flat = self.result(part, format, silent)
                    notes = write_result(Path(folder, files.names[-1]), format, flat)
                    files.notes.extend(map(part.about, notes))
            yield Path(folder), files

    def parts(
        self, shown: ImagePlane, format: Format, progress: Progress, *, all_planes: bool = True
    ) -> list[_Part]:
        """The files for the planes with work, and for the open one unless it alone is empty."""
        if format not in RESULT_SUFFIXES:
            raise InputError(f"{format} is a layout for whole stacks, and this is one plane")
        pixels.open_image(shown)
        worked = {*shown.annotated_planes, shown.plane}
        proposing = {plane for plane in worked if self.proposals(shown.at(plane), progress)}
        planes = sorted({*shown.annotated_planes, *proposing}) or [shown.plane]
        if holds_planes(format):
            return [_Part(shown, planes)]
        offered = {plane: [plane] for plane in planes} if all_planes else {shown.plane: planes}
        return [
            _Part(shown.at(plane), some, "" if list(offered) == [0] else file_names.plane_tag(plane))
            for plane, some in offered.items()
        ]

    def result(self, part: _Part, format: Format, progress: Progress) -> Result:
        """Proposals, then all that was drawn: what is needed to train the same model."""
        shown = part.shown
        proposals = [each for plane in part.planes for each in self.proposals(shown.at(plane))]
        drawn = [
            each
            for each in annotations.load(shown, all_planes=True).values()
            if each.plane in (None, *part.planes) and (each.is_outline or not each.is_result)
        ]
        shapes = classifying.finished(shown.row, self.version, proposals + drawn)
        strength = None
        if format == "boundaries":
            strength = boundaries.whole(shown, segmenting.required(self.version), progress)
        image, channels = pixels.open_image(shown), pixels.display_of(shown)
        return Result(image, shapes, boundaries=strength, channels=channels)

    def add(
        self, zipped: zipfile.ZipFile, stem: str, parts: list[_Part], format: Format, progress: Progress
    ) -> list[str]:
        """Write files into a zip, and return the notes on them."""
        notes: list[str] = []
        for part in parts:
            with scratch(workspace().root, RESULT_SUFFIXES[format]) as path:
                notes += map(part.about, write_result(path, format, self.result(part, format, progress)))
                zipped.write(path, stem + part.tag + RESULT_SUFFIXES[format])
        return notes


def _exporter(project: Project, wanted: ExportIn, progress: Progress) -> _Exporter:
    """Wait for the full model if it is needed. A version that results were made with is never pruned."""
    version = None
    if "boundaries" in wanted.formats:
        version = segmenting.required(training.final_version(project, progress))
    elif wanted.proposals:
        version = training.final_version(project, progress)
    if version:
        models.export(version.id)
    return _Exporter(version, wanted.proposals)


def new_zip(file: Path | io.BytesIO) -> zipfile.ZipFile:
    """Return an empty zip that packs quickly."""
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def stems_of(rows: list[ImageRow]) -> dict[ImageRow, str]:
    """Return a safe path in the zip for each image, named in its folder as the command line would."""
    paths = {row: Path(*map(file_name, filter(None, [*row.folder.split("/"), row.name]))) for row in rows}
    folders = defaultdict(list)
    for row in sorted(rows, key=lambda row: paths[row].name):
        folders[paths[row].parent.as_posix().casefold()].append(row)
    return {
        row: (paths[row].parent / stem).as_posix()
        for beside in folders.values()
        for row, stem in zip(beside, by_unique_stem(Path(paths[row].name) for row in beside), strict=True)
    }
