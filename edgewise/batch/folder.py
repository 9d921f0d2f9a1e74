"""Segment many images into one folder: in parallel, past bad files, and from where the last run stopped."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np

from edgewise.annotations import Annotation
from edgewise.batch import tiles
from edgewise.batch.inputs import Reader, table_names
from edgewise.batch.outputs import Outputs
from edgewise.batch.workers import Workers, local_workers
from edgewise.errors import InputError
from edgewise.formats import annotations, masks, overlay, tables
from edgewise.formats.files import digest
from edgewise.image import Image
from edgewise.measuring.measurement import Measurement, measure_labels
from edgewise.measuring.study import Study
from edgewise.model import Model
from edgewise.progress import Progress, silent

ENDINGS = {**annotations.SUFFIXES, "boundaries": "_boundaries.tif"}
"""What follows an image's stem in the name of each format's file."""

_SHAPE_FORMATS = ("geojson", "imagej", "coco", "labelme")

State = Literal["segmented", "kept"]


@dataclass(frozen=True)
class Outcome:
    """How many objects there are in all, which images had results from an earlier run, and which failed."""

    objects: int
    kept: list[Path]
    failed: dict[Path, Exception]


@dataclass(frozen=True)
class Batch:
    """What to make of each image, and where. Labels are always among the `formats`."""

    model: Model
    output: Path
    formats: tuple[str, ...] = ()
    reader: Reader = field(default_factory=Reader)

    def run(self, images: Mapping[str, Path], workers: Workers, *, progress: Progress = silent) -> Outcome:
        """Write each image's files, named by its stem in `images`, and objects.csv for all that worked.

        Each worker takes whole images. Large ones come last, and all workers share the tiles of each.
        """
        self._check(images)
        self.output.mkdir(parents=True, exist_ok=True)
        table = self.output / "objects.csv"
        table.unlink(missing_ok=True)
        ended: dict[Path, State | Exception] = {}

        def advance(share: float = 0) -> None:
            progress((len(ended) + share) / len(images))

        def attempt(path: Path, work: Callable[[], State | None]) -> None:
            try:
                if state := work():
                    ended[path] = state
            except Exception as error:  # Whatever one file does to its decoder, the others go on.
                ended[path] = error
            advance()

        # A single image gets all workers, as a large one does.
        if len(images) > 1:
            for path, future in zip(images.values(), workers.run(self._alone, images.items()), strict=True):
                attempt(path, future.result)
        for stem, path in images.items():
            if path not in ended:
                attempt(path, partial(self._together, stem, path, workers, advance))

        failed = {path: end for path, end in ended.items() if isinstance(end, Exception)}
        measurements = [
            replace(Measurement.load(Outputs(self.output, stem).measurement), name=name)
            for stem, name in table_names(images).items()
            if images[stem] not in failed
        ]
        tables.write_objects(table, Study(measurements))
        kept = [path for path, end in ended.items() if end == "kept"]
        return Outcome(sum(measurement.count for measurement in measurements), kept, failed)

    def _check(self, images: Mapping[str, Path]) -> None:
        if unknown := set(self.formats) - set(ENDINGS):
            raise InputError(f"there is no format {min(unknown)!r}: choose from {', '.join(ENDINGS)}")
        inputs = {str(path.resolve()).casefold() for path in images.values()}
        for stem in images:
            for name in self._names(stem).values():
                if str((self.output / name).resolve()).casefold() in inputs:
                    raise InputError(f"{name} is one of the images and would be overwritten: write elsewhere")

    def _names(self, stem: str) -> dict[str, str]:
        return {kind: stem + ending for kind, ending in ENDINGS.items() if kind in ("labels", *self.formats)}

    def _recipe(self, path: Path) -> str:
        """Everything that an image's files depend on."""
        made_by = version("edgewise"), self.model.fingerprint, self.reader, list(self._names(""))
        return repr((*made_by, path.name, digest(path)))

    def _alone(self, item: tuple[str, Path]) -> State | None:
        """Work on an image with no help from other workers; None if it is too large for that."""
        stem, path = item
        recipe = self._recipe(path)
        if self._resume(stem, recipe):
            return "kept"
        image = self.reader.read(path)
        if image.height * image.width > tiles.LARGE_PIXELS:
            return None
        with local_workers(1) as one:
            return self._write(stem, image, recipe, one, silent)

    def _together(self, stem: str, path: Path, workers: Workers, progress: Progress) -> State:
        recipe = self._recipe(path)
        if self._resume(stem, recipe):
            return "kept"
        image = self.reader.read(path)
        return self._write(stem, image, recipe, workers if workers.remote else None, progress)

    def _resume(self, stem: str, recipe: str) -> bool:
        """Whether an image's files are there already. If not, clear the way for them."""
        outputs = Outputs(self.output, stem)
        if outputs.are_current(recipe):
            return True
        outputs.clear(stem + ending for ending in ENDINGS.values())
        outputs.require_free(
            name
            for kind, name in self._names(stem).items()
            if kind in _SHAPE_FORMATS or (kind == "labels" and _is_mask(self.output / name))
        )
        return False

    def _write(
        self, stem: str, image: Image, recipe: str, workers: Workers | None, progress: Progress
    ) -> State:
        outputs, names = Outputs(self.output, stem), self._names(stem)
        labels, proposals = tiles.zeros(image.shape, np.int32), list[Annotation]()
        strength, with_boundaries = tiles.zeros(image.shape, np.uint8), "boundaries" in names
        claims = tiles.claims(
            self.model, image, boundaries=with_boundaries, workers=workers, progress=progress
        )

        def noted() -> Iterator[tiles.Claim]:
            for claim in claims:
                if any(kind in names for kind in _SHAPE_FORMATS):
                    proposals.extend(claim.proposals())
                if with_boundaries:
                    strength[claim.tile] = claim.strength
                yield claim

        tiles.paint(noted(), labels)
        outputs.staging.mkdir(parents=True, exist_ok=True)
        for kind, name in names.items():
            path = outputs.staging / name
            if kind == "labels":
                masks.write_labels(path, labels)
            elif kind == "overlay":
                overlay.write_overlay(path, image, labels)
            elif kind == "boundaries":
                masks.write_boundaries(path, strength)
            else:
                annotations.write_annotations(path, proposals, image, format=kind)
        measure_labels(image, labels, origin="model").save(outputs.measurement)
        outputs.publish(recipe, list(names.values()))
        return "segmented"


def _is_mask(path: Path) -> bool:
    """A label image that can be read may have been drawn or corrected by hand. A damaged one is no loss."""
    try:
        masks.open_labels(path)
    except InputError:
        return False
    return True
