"""Segment many images into one folder: in parallel, past bad files, and from where the last run stopped."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from shapely import Polygon

from edgewise import tiling
from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, table_names
from edgewise.batch.outputs import STAGED, OutputFolder, Outputs, claimed, require_free
from edgewise.errors import InputError
from edgewise.formats import tables
from edgewise.formats.files import digest
from edgewise.formats.images.reading import read_image
from edgewise.formats.images.scenes import locate
from edgewise.formats.result_files import PICTURES, RESULT_SUFFIXES, Result, write_result
from edgewise.formats.stack_files import STACK_SUFFIXES, write_stack
from edgewise.image import Image
from edgewise.linking.stack import link_stack
from edgewise.measuring.measurement import Measurement, measure_annotations, measure_labels
from edgewise.measuring.stack_measurement import StackMeasurement, load_measured, measure_stack
from edgewise.measuring.stack_tables import StackTables
from edgewise.measuring.study import Study
from edgewise.measuring.thresholds import ruled_annotations
from edgewise.model import Model
from edgewise.runtime.progress import Progress, heartbeat, part_of, silent
from edgewise.runtime.workers import Workers, local_workers
from edgewise.stack_segmenting import FoundPlanes

FORMATS = tuple(format for format in STACK_SUFFIXES if format != "png")
"""What a batch can write. Its labels are always a TIFF."""

_LAYOUT = 2  # Raised when what is stored of an image changes, so that older results are made again.
_RASTERS = {"labels", "inner-labels", *PICTURES}


@dataclass(frozen=True)
class Outcome:
    """How many objects there are in all, which images had results from an earlier run, and which failed.

    `table` lists the objects, and `notes` say what the files could not hold. `stacks` were done whole.
    """

    objects: int
    kept: list[Path]
    failed: dict[Path, Exception]
    table: Path
    notes: list[str]
    stacks: list[StackTables]


@dataclass(frozen=True)
class _Job:
    """One image: its file, its name in tables, and the stem and the plane's tag that name its outputs.

    The scenes of one file are given its `digest`, so that it is read once and not for each.
    """

    path: Path
    name: str
    stem: str
    tag: str
    digest: str | None = None


@dataclass(frozen=True)
class _Done:
    kept: bool
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
    """What to make of each image, and where. Labels are always among the `formats`."""

    model: Model
    output: Path
    formats: tuple[str, ...] = ()
    reader: Reader = field(default_factory=Reader)

    def run(self, images: Mapping[str, Path], workers: Workers, *, progress: Progress = silent) -> Outcome:
        """Write each image's files, named by its stem in `images`, and one table for all that worked.

        Each worker takes whole images. Large ones and stacks come last, and all workers share the tiles or
        the planes of each.
        """
        if unknown := set(self.formats) - set(FORMATS):
            raise InputError(f"there is no format {min(unknown)!r}: choose from {', '.join(FORMATS)}")
        with claimed(self.output, None if self.reader.whole_stacks else self.reader.plane) as folder:
            files = {stem: file for stem, path in images.items() if (file := locate(path)[0]) != path}
            digests = {file: digest(file) for file in set(files.values())}
            jobs = [
                _Job(images[stem], name, stem, folder.tag, digests[files[stem]] if stem in files else None)
                for stem, name in table_names(images).items()
            ]
            self._protect_inputs(jobs)
            folder.clear_table()
            ended = self._work(jobs, folder, workers, progress)
            done = {job: end for job in jobs if isinstance(end := ended[job], _Done)}
            loaded = [(job.name, load_measured(self._outputs(job).measurement)) for job in done]
            measured = [replace(each, name=name) for name, each in loaded if isinstance(each, Measurement)]
            stacks = [
                each.with_planes(name=name) for name, each in loaded if isinstance(each, StackMeasurement)
            ]
            study = Study(measured, stacks=stacks)
            table = folder.publish_table(lambda path: tables.write_objects(path, study))
        return Outcome(
            objects=sum(each.count for _, each in loaded),
            stacks=study.stacks,
            kept=[job.path for job, end in done.items() if end.kept],
            failed={job.path: end for job, end in ended.items() if isinstance(end, Exception)},
            table=table,
            notes=[f"{job.name}: {note}" for job, end in done.items() for note in end.notes],
        )

    def _work(
        self, jobs: list[_Job], folder: OutputFolder, workers: Workers, progress: Progress
    ) -> dict[_Job, _Done | Exception]:
        ended: dict[_Job, _Done | Exception] = {}

        def advance(share: float = 0) -> None:
            progress((len(ended) + share) / len(jobs))

        def attempt(job: _Job, work: Callable[[], _Done | None]) -> None:
            try:
                if done := work():
                    ended[job] = done
            except Exception as error:  # Whatever one file does to its decoder, the others go on.
                ended[job] = error
            advance()

        # A single image gets all workers, as a large one does.
        if len(jobs) > 1:
            for job, future in zip(jobs, workers.run(self._alone, jobs), strict=True):
                attempt(job, future.result)
        for job in jobs:
            if job not in ended:
                attempt(job, partial(self._together, job, folder, workers, advance))
        return ended

    def _protect_inputs(self, jobs: list[_Job]) -> None:
        inputs = {str(locate(job.path)[0].resolve()).casefold() for job in jobs}
        for job in jobs:
            for name in self._names(job).values():
                if str((self.output / name).resolve()).casefold() in inputs:
                    raise InputError(f"{name} is one of the images and would be overwritten: write elsewhere")

    def _outputs(self, job: _Job) -> Outputs:
        return Outputs(self.output, job.stem, job.tag)

    @property
    def _formats(self) -> list[str]:
        always = ("labels", "inner-labels") if self.model.inner else ("labels",)
        return [format for format in FORMATS if format in (*always, *self.formats)]

    def _is_stack(self, image: Image) -> bool:
        return self.reader.whole_stacks and image.planes > 1

    def _names(self, job: _Job) -> dict[str, str]:
        """The name of each format's file, for a single plane."""
        wanted = (format for format in RESULT_SUFFIXES if format in self._formats)
        return {format: job.stem + job.tag + RESULT_SUFFIXES[format] for format in wanted}

    def _recipe(self, job: _Job) -> str:
        """Everything that an image's files depend on."""
        made_by = version("edgewise"), _LAYOUT, self.model.fingerprint, self.reader, self._formats
        return repr((*made_by, job.name, job.digest or digest(job.path)))

    def _alone(self, job: _Job) -> _Done | None:
        """Work on an image with no help from other workers; None if it is too large for that."""
        recipe = self._recipe(job)
        if self._resume(job, recipe):
            return _Done(kept=True)
        image = self.reader.read(job.path)
        if image.height * image.width > tiling.LARGE_PIXELS or self._is_stack(image):
            return None
        with local_workers(1) as one:
            return self._write(job, self._segment(image, one, silent), recipe)

    def _together(self, job: _Job, folder: OutputFolder, workers: Workers, progress: Progress) -> _Done:
        recipe = self._recipe(job)
        if self._resume(job, recipe):
            return _Done(kept=True)
        image = self.reader.read(job.path)
        if self._is_stack(image):
            folder.keep_for_stacks()
            return self._stack(job, image, recipe, workers, progress)
        return self._write(job, self._segment(image, workers if workers.remote else None, progress), recipe)

    def _resume(self, job: _Job, recipe: str) -> bool:
        """Whether an image's files are there already. If not, clear the way for them."""
        outputs = self._outputs(job)
        if outputs.are_current(recipe):
            return True
        outputs.clear(job.path)
        paths = {format: self.output / name for format, name in self._names(job).items()}
        require_free(path for format, path in paths.items() if format not in _RASTERS or _opens(path))
        return False

    def _stack(self, job: _Job, image: Image, recipe: str, workers: Workers, progress: Progress) -> _Done:
        """Segment, link, write and measure a stack. Its planes outlast a stop, and a change of its links."""
        outputs, pages = self._outputs(job), self.reader.pages
        how = {"related": pages != "separate", "boundaries": "boundaries" in self.formats}
        found_by = version("edgewise"), self.model.fingerprint, image.axes, image.pixel_size, how
        found = FoundPlanes(
            image.planes, outputs.planes_folder(repr((*found_by, job.digest or digest(job.path))))
        )
        found.fill(self.model, image, **how, workers=workers, progress=part_of(progress, 0, 0.8))
        stack = link_stack(image, found, pages=pages, progress=part_of(progress, 0.8, 0.83))
        writing = part_of(progress, 0.83, 0.9)
        formats = [format for format in self._formats if format != "inner-labels"]
        staged, notes = write_stack(
            outputs.staging, STAGED, formats, stack, boundaries=found.boundaries, progress=writing
        )
        if self.model.inner:
            notes.append("Objects inside others are not linked through a stack: choose a plane to get them.")
        measure_stack(stack, progress=part_of(progress, 0.9, 1)).save(outputs.measurement)
        names = [job.stem + name.removeprefix(STAGED) for name in staged]
        require_free(self.output / name for name in names if name not in self._names(job).values())
        outputs.publish(recipe, job.path, names)
        return _Done(kept=False, notes=tuple(notes))

    @property
    def _tells_classes_apart(self) -> bool:
        classes, classifier = self.model.classes, self.model.classifier
        return bool(classes) and not (classifier and len(classes) == len(classifier.names) == 1)

    def _segment(self, image: Image, workers: Workers | None, progress: Progress) -> Result:
        labels, proposals = tiling.zeros(image.shape, np.int32), list[Annotation]()
        with_shapes = bool(set(self.formats) - _RASTERS) or self._tells_classes_apart
        strength = tiling.zeros(image.shape, np.uint8) if "boundaries" in self.formats else None
        tiles = tiling.segment_tiles(
            self.model, image, labels, strength, classed=with_shapes, workers=workers, progress=progress
        )
        # Where all objects have one class, a million of them need no outlines to say so.
        lone = [Annotation(Polygon(), origin="proposed", class_name=each.name) for each in self.model.classes]
        with closing(tiles):
            for found in tiles:
                proposals += found.proposals() if with_shapes else lone * found.count
        proposals.sort(key=lambda each: bool(each.inside))
        proposals = ruled_annotations(image, proposals, self.model.classes)
        return Result(image, proposals, labels=labels, boundaries=strength)

    def _write(self, job: _Job, result: Result, recipe: str) -> _Done:
        outputs, names, notes = self._outputs(job), self._names(job), []
        if "ctc" in self.formats:
            notes.append("The format ctc is for whole stacks, and was not written.")
        outputs.staging.mkdir(parents=True, exist_ok=True)
        # COCO tells namesakes apart by their folders, and LabelMe looks for a bare name beside its file.
        listed = replace(result, image=replace(result.image, name=job.name))
        for format, name in names.items():
            heartbeat()
            notes += write_result(outputs.staged(name), format, listed if format == "coco" else result)
        heartbeat()
        assert result.labels is not None
        if self._tells_classes_apart:
            measured = measure_annotations(result.image, result.annotations)
        else:
            labels = range(1, len(result.annotations) + 1)
            classes = {label: lone for lone in self.model.classes for label in labels}
            measured = measure_labels(result.image, result.labels, origin="model", classes=classes)
        measured.save(outputs.measurement)
        outputs.publish(recipe, job.path, list(names.values()))
        return _Done(kept=False, notes=tuple(notes))


def _opens(path: Path) -> bool:
    """Whether a file is a readable image, which may have been made by hand. A damaged one is no loss."""
    try:
        _ = read_image(path).sample
    except InputError:
        return False
    return True
