"""Measure images' results, remember the measurements, and write tables and reports of them."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os.path import commonprefix
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.overlay import draw_overlay
from edgewise.formats.report.html_report import write_report
from edgewise.formats.tables import tables_of
from edgewise.image import Array, PixelSize
from edgewise.linking.stack import LinkedStack
from edgewise.measuring.counted import counted_objects
from edgewise.measuring.measurement import NO_SCALE, Measurement, measure_annotations
from edgewise.measuring.stack_measurement import StackMeasurement, measure_stack
from edgewise.measuring.study import Study
from edgewise.measuring.thresholds import ruled
from edgewise.runtime.cache import Cache, weightless
from edgewise.runtime.progress import Progress, part_of, silent

from ... import files
from ...database import writing
from ...schemas.measure import MeasureIn, Measuring
from ...tables import ImagePlane, Job, ModelVersion, OnPlane, Project
from ...workspace import workspace
from .. import classes, images, jobs, models, projects
from ..imaging import pixels
from ..learning import training
from ..learning.segmenting import Failures, for_each, outcome
from ..predicting import classifying, results
from ..predicting.stacks import StackResult

# How many pixels are worked on within a request. More take a job.
_QUICK_TO_SEGMENT = 6_000_000
_QUICK_TO_MEASURE = 25_000_000


def choices(project: Project) -> Measuring:
    """Return how the project is to be measured."""
    return Measuring.model_validate(project.measuring)


def choose(project: Project, chosen: Measuring) -> None:
    """Store how the project is to be measured."""
    with writing():
        project.measuring = chosen.model_dump()


def cache_of(row: OnPlane) -> Path:
    """Return the folder of an image's cached measurements."""
    return workspace().disk_cache.folder / "measurements" / str(row.id)


@dataclass(frozen=True)
class Measurer:
    """Measures a project's images with the proposals of one model version, or without any."""

    project: Project
    version: ModelVersion | None
    _drawn: Cache[LinkedStack] = field(default_factory=lambda: Cache(weightless, most=1))

    def pending(self, rows: Sequence[ImagePlane]) -> int:
        """Return how many images are still to be measured, or 0 if that would be quick."""
        missing = [row for row in rows if not (self._cache(row).is_file() or self._refusal(row).is_file())]
        if _pixel_count(missing) > _QUICK_TO_MEASURE:
            return len(missing)
        unsegmented = [
            row
            for row in missing
            if not all(results.is_ready(at, self._proposer(row)) for at in _planes(row))
        ]
        is_slow = _pixel_count(unsegmented) > _QUICK_TO_SEGMENT or any(row.is_whole for row in unsegmented)
        return len(missing) if is_slow else 0

    def study(
        self, rows: Sequence[ImagePlane], progress: Progress = silent
    ) -> tuple[Study, list[ImagePlane], Failures]:
        """Return the study, the image and plane of each of its fields, and those that were not measured."""
        options = choices(self.project).options
        folders = self._folders() if options.group_by == "folder" else {}
        names, listed = Counter(row.name for row in rows), classes.of(self.project.id).classes
        flat, stacks = dict[ImagePlane, Measurement](), dict[ImagePlane, StackMeasurement]()

        def add(row: ImagePlane, progress: Progress) -> None:
            name = row.name if names[row.name] == 1 else row.full_name
            facts: Any = {"name": name, "folder": folders.get(row.group, ""), "pixel_size": _pixel_size(row)}
            if row.is_whole:
                stored = io.BytesIO(self._stored(row, progress))
                stacks[row] = StackMeasurement.load(stored).with_planes(**facts)
            else:
                flat[row] = ruled(replace(self.unruled(row, progress), **facts), listed)

        failed = for_each(rows, add, progress)
        if not flat and not stacks:
            raise InputError(next(iter(failed.values())))
        causes = [f"{row.name} ({why.rstrip('.')})" for row, why in failed.items()]
        study = Study(
            list(flat.values()), options, stacks=list(stacks.values()), failed=causes, classes=listed
        )
        return study, [*flat, *(plane for row in stacks for plane in _planes(row))], failed

    def unruled(self, row: ImagePlane, progress: Progress = silent) -> Measurement:
        """Return one plane's measurement before the thresholds, which so can move without measuring again."""
        stored = Measurement.load(io.BytesIO(self._stored(row, progress)))
        return replace(stored, name=row.name, pixel_size=_pixel_size(row))

    def draw(self, row: ImagePlane, longest_side: int) -> PIL.Image.Image:
        """Return a picture of an image, or of one plane of a whole stack, with its objects outlined."""
        objects: Array | list[Annotation]
        if row.is_whole:
            objects = self._drawn.get(row.id, lambda: self._stack_result(row).linked()).labels[row.plane]
        else:
            objects = list(classifying.ruled(row, self._result(row, silent)).values())
        image, channels = pixels.open_image(row), pixels.display_of(row)
        return draw_overlay(image, objects, channels=channels, longest_side=longest_side)

    def _folders(self) -> dict[str, str]:
        """Each stored group without the leading folders that all share, as on the command line."""
        paths = {row.group: row.group.split("/") for row in images.listing(self.project)}
        shared = len(commonprefix(list(paths.values())))  # noqa: RUF071 - these are lists of whole names
        return {group: "/".join(parts[shared:]) for group, parts in paths.items()}

    def _stored(self, row: ImagePlane, progress: Progress) -> bytes:
        progress(0)
        path = self._cache(row)

        def make() -> bytes:
            for outdated in path.parent.glob("stack-*" if row.is_whole else f"{pixels.plane_key(row)}-*"):
                files.remove(outdated)
            try:
                measure = self._measure_stack if row.is_whole else self._measure
                measure(row, progress).save(buffer := io.BytesIO())
            except InputError:
                workspace().disk_cache.get(self._refusal(row), bytes)
                raise
            return buffer.getvalue()

        return workspace().disk_cache.get(path, make)

    def _measure_stack(self, row: ImagePlane, progress: Progress) -> StackMeasurement:
        result = self._stack_result(row)
        stack = result.linked(part_of(progress, 0, 0.7))
        return measure_stack(stack, excluded=result.excluded, progress=part_of(progress, 0.7, 1))

    def _stack_result(self, row: ImagePlane) -> StackResult:
        return StackResult(row, self.version, with_proposals=choices(self.project).proposals)

    def _measure(self, row: ImagePlane, progress: Progress) -> Measurement:
        """Measure one plane, with the id of each object's annotation or proposal as one more column."""
        result = self._result(row, part_of(progress, 0, 0.5))
        image, shapes = pixels.open_image(row), list(result.values())
        measured = measure_annotations(image, shapes, progress=part_of(progress, 0.5, 1))
        ids = np.array(list(result), str)[list(counted_objects(shapes, image))]
        return replace(measured, objects=measured.objects | {"id": ids[measured.objects["object"] - 1]})

    def _result(self, row: ImagePlane, progress: Progress) -> dict[str, Annotation]:
        proposals = _takes_proposals(self.project, row)
        return results.result(row, self.version, progress, with_proposals=proposals, with_thresholds=False)

    @cached_property
    def _class_keys(self) -> list[str]:
        """The classes' part of the cache keys: of single planes, and of stacks, which thresholds change."""
        return [
            classifying.key(self.project.id, self.version, with_thresholds=each) for each in (False, True)
        ]

    def _proposer(self, row: ImagePlane) -> ModelVersion | None:
        return self.version if _takes_proposals(self.project, row) else None

    def _cache(self, row: ImagePlane) -> Path:
        version, size = self._proposer(row), _pixel_size(row)
        unproposed = "imported" if _takes_proposals(self.project, row) else "none"
        proposer = (
            f"{models.cache_of(version).name if version else unproposed}-{self._class_keys[row.is_whole]}"
        )
        if row.is_whole:
            facts = pixels.key(row.at(0)), row.revision, proposer, row.pages, row.z_spacing, row.time_step
            return cache_of(row) / f"stack-{'-'.join(map(str, facts))}.npz"
        name = f"{pixels.key(row)}-{row.revision}-{proposer}-{size.y / size.x:.12g}.npz"
        return cache_of(row) / name

    def _refusal(self, row: ImagePlane) -> Path:
        """A mark that the image could not be measured, so that nobody is asked to wait for it again."""
        return self._cache(row).with_suffix(".refused")


def start(project: Project, wanted: MeasureIn) -> Job:
    """Queue the job that measures the chosen images, and return it."""
    if not images.chosen(project, wanted.image_ids):
        raise InputError("There are no images to measure.")
    return jobs.submit(project, "measure", **wanted.model_dump())


@jobs.handler("measure")
def _run(job: Job, progress: Progress) -> dict[str, Any]:
    project, wanted = projects.get(job.project_id), MeasureIn(**job.arguments)
    chosen = images.chosen(project, wanted.image_ids)
    rows = [row.covered(wanted.plane, all_planes=wanted.all_planes) for row in chosen]
    needs_model = any(_takes_proposals(project, row) for row in rows)
    version = training.final_version(project, part_of(progress, 0, 0.1)) if needs_model else None
    measurer = Measurer(project, version)
    study, measured, failed = measurer.study(rows, part_of(progress, 0.1, 0.9))
    if wanted.file is None:
        return outcome(rows, failed)
    if version:
        models.export(version.id)

    title = Path(rows[0].name).stem if len(wanted.image_ids or ()) == 1 else project.name
    with jobs.writing_output(job) as output:
        if wanted.file in (tables := tables_of(study)):
            tables[wanted.file](output, study)
        elif wanted.file != "report.html":
            raise InputError(f"There is no {wanted.file}: none of these images is a stack with such an axis.")
        else:
            write_report(
                output,
                study,
                lambda index, side: measurer.draw(measured[index], side),
                title=title,
                model=_describe(version) if version else None,
                progress=part_of(progress, 0.9, 1),
            )
    return {**outcome(rows, failed), "filename": f"{title}_{wanted.file}"}


def _takes_proposals(project: Project, row: ImagePlane) -> bool:
    return (row.is_whole or not row.complete) and choices(project).proposals


def _pixel_count(rows: Sequence[ImagePlane]) -> int:
    return sum(row.width * row.height * (row.planes if row.is_whole else 1) for row in rows)


def _planes(row: ImagePlane) -> list[ImagePlane]:
    return [replace(row, plane=plane) for plane in range(row.planes)] if row.is_whole else [row]


def _pixel_size(row: ImagePlane) -> PixelSize:
    return pixels.size_of(row) or NO_SCALE


def _describe(version: ModelVersion) -> str:
    name = f"“{version.name}”, " if version.name else ""
    return f"{name}version {version.number} ({version.fingerprint[:12]})"
