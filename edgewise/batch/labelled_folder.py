"""Measure and draw a folder of images whose objects are in another folder."""

import logging
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, table_names
from edgewise.batch.labelled_stacks import calibrated_by, stack_of_labels, stack_of_outlines
from edgewise.batch.traced_folder import pair_by_plane, plane_names
from edgewise.classes import ObjectClass, nesting
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations.label_stacks import stack_facts
from edgewise.formats.annotations.masks import inner_name, open_planes, open_with_classes, stated_plane
from edgewise.formats.annotations.reading import import_annotations
from edgewise.formats.images.reading import IMAGE_SUFFIXES
from edgewise.formats.overlay import draw_overlay
from edgewise.image import MAX_PROJECTION, Array, Image, PixelSize
from edgewise.linking.stack import LinkedStack
from edgewise.measuring.counted import excluded_regions
from edgewise.measuring.measurement import Measurement, ObjectOrigin, measure_annotations, measure_labels
from edgewise.measuring.stack_measurement import StackMeasurement, measure_stack
from edgewise.runtime.progress import Progress, part_of, silent

_LEFT_OUT = "%s: Left out %d of the outlines, which %s."

_log = logging.getLogger(__name__)


class LabelledFolder:
    """Images by unique stem, each paired with a label image or a file of outlines in `labels`.

    Where the reader takes `whole_stacks`, a stack is measured on the planes that its labels name.

    Parameters
    ----------
    scales
        Pixel sizes by image name, with or without folders, which overrule all others. None is no size.
    excluded
        A folder of annotations, of which only the excluded regions are used.
    """

    def __init__(
        self,
        files: Mapping[str, Path],
        labels: Path,
        reader: Reader,
        scales: Mapping[str, PixelSize | None],
        excluded: Path | None = None,
    ) -> None:
        self.root = Path(os.path.commonpath([path.parent for path in files.values()]))
        self._files, self._reader, self._scales = files, reader, scales
        self._scale_names = {file_names.folded(name): name for name in scales}
        if scales and not any(map(self._scale_name, files)):
            raise InputError(
                f"the table of pixel sizes names none of the images: it has {next(iter(scales))}, "
                f"and they have names such as {min(files.values()).name}"
            )
        self._names = table_names(files)
        self._labels = pair_by_plane(files, labels, required="{}_labels.tif")
        self._regions = pair_by_plane(files, excluded) if excluded else {}
        self._last_stack: dict[str, LinkedStack] = {}  # Only one is held, as its labels may be in memory.
        self._sources: dict[str, dict[int, Path]] = {}
        self._read_regions: dict[tuple[str, Path], list[Annotation]] = {}
        self._noted: set[tuple[Path, str]] = set()

    def measure(
        self, stem: str, *, origin: ObjectOrigin, progress: Progress = silent
    ) -> list[Measurement] | StackMeasurement:
        """The measurement of one image's objects: of a whole stack, or on each plane that is measured.

        `origin` is who stands behind the objects of a label image; outlines say so themselves.
        """
        if self._scales and self._scale_name(stem) is None:
            _log.warning("%s: The table of pixel sizes has no row for it.", self._names[stem])
        if stack := self._stack_of(stem, part_of(progress, 0, 0.3)):
            return self._measure_stack(stem, stack, origin, part_of(progress, 0.3, 1))
        planes = self._sources[stem] = self._sources_of(stem)
        if self._reader.whole_stacks and list(planes) != [self._reader.plane]:
            _log.warning("%s: Measured on %s, as its labels say.", self._names[stem], plane_names(planes))
        return [self._measure(stem, plane, origin) for plane in sorted(planes)]

    def draw(self, stem: str, plane: int, longest_side: int, colours: Mapping[str, str]) -> PIL.Image.Image:
        """A picture of a plane that has been measured, with its objects in their classes' `colours`."""
        objects: Array | list[Annotation]
        stack = None if stem in self._sources else self._last_stack.get(stem) or self._stack_of(stem, silent)
        if stack:
            self._last_stack = {stem: stack}
            image, objects, names = stack.image.at_plane(plane), stack.labels[plane], stack.classes
        else:
            image, objects, classes = self._open(stem, plane)
            names = {label: each.name for label, each in classes.items()}
        if isinstance(objects, list):
            objects = [replace(each, colour=colours.get(each.class_name or "")) for each in objects]
        by_label = {label: colours[name] for label, name in names.items() if name in colours}
        excluded = self._excluded(stem, image)
        return draw_overlay(image, objects, longest_side=longest_side, excluded=excluded, colours=by_label)

    def _stack_of(self, stem: str, progress: Progress) -> LinkedStack | None:
        """The whole stack, if its labels are a stack too, or its outlines lie on neighbouring planes."""
        source = self._labels.get(stem, {}).get(None)
        if not source or not self._reader.whole_stacks or (image := self._image(stem, 0)).planes == 1:
            return None
        if not _is_mask(source):
            annotations = self._read(source, stem, image)
            planes = {each.plane or 0 for each in annotations if each.is_result} - {MAX_PROJECTION}
            if not any(plane - 1 in planes for plane in planes if plane):
                return None
            facts = stack_facts(_label_file(source, stem))
            return stack_of_outlines(image, annotations, facts, self._reader.pages, progress)
        labels = open_planes(source, image, self._reader.mask)
        return (
            stack_of_labels(image, source, labels, self._reader.pages, progress) if len(labels) > 1 else None
        )

    def _measure_stack(
        self, stem: str, stack: LinkedStack, origin: ObjectOrigin, progress: Progress
    ) -> StackMeasurement:
        source, self._last_stack = self._labels[stem][None], {stem: stack}
        measured = measure_stack(
            stack,
            excluded=lambda plane: self._excluded(stem, stack.image.at_plane(plane)),
            origin=origin if _is_mask(source) and not stack_facts(source) else "model",
            progress=progress,
        )
        return measured.with_planes(folder=self._folder(stem))

    def _folder(self, stem: str) -> str:
        return "/".join(self._files[stem].parent.relative_to(self.root).parts)

    def _measure(self, stem: str, plane: int, origin: ObjectOrigin) -> Measurement:
        image, objects, classes = self._open(stem, plane)
        excluded = self._excluded(stem, image)
        if isinstance(objects, list):
            regions = [Annotation(each, "excluded") for each in excluded]
            measured = measure_annotations(image, objects + regions)
            _note_unmeasured(image, objects, measured, self._sources[stem])
            if _is_mask(self._sources[stem][plane]):  # It was read as outlines only for its inner objects.
                measured = replace(
                    measured, objects=measured.objects | {"origin": np.full(measured.count, origin)}
                )
        else:
            measured = measure_labels(image, objects, excluded=excluded, origin=origin, classes=classes)
        if len(self._sources[stem]) > 1:
            measured = replace(measured, name=f"{measured.name} ({plane_names([plane])})")
        return replace(measured, folder=self._folder(stem))

    def _sources_of(self, stem: str) -> dict[int, Path]:
        """The planes of an image to measure, each with the file of its objects."""
        if stem not in self._labels:
            raise InputError(f"it has no labels, such as {stem}_labels.tif")
        files, asked = self._labels[stem], self._reader.plane
        sources = {plane: file for plane, file in files.items() if plane is not None}
        if plain := files.get(None):
            sources = dict.fromkeys(self._planes_in(plain, stem), plain) | sources
        if self._reader.whole_stacks:
            return sources
        source = sources.get(asked) or plain or sources.get(MAX_PROJECTION)
        # A projection's labels hold for every plane, and outlines on other planes are left out with a note.
        fits = asked == MAX_PROJECTION or source in (sources.get(asked), sources.get(MAX_PROJECTION))
        if source and (fits or not _is_mask(source)):
            return {asked: source}
        raise InputError(
            f"its labels are of {plane_names(sources)}, not {plane_names([asked])}: leave out --plane"
        )

    def _planes_in(self, source: Path, stem: str) -> set[int]:
        """The planes that a file's objects lie on, or else the reader's."""
        image = self._reader.read(self._files[stem])
        if image.planes == 1:
            return {image.plane}
        if _is_mask(source):
            planes = [stated_plane(source, image)]
        else:
            planes = [each.plane for each in self._read(source, stem, image) if each.is_result]
        named = {image.plane if plane is None else plane for plane in planes}
        return named or {image.plane}

    def _excluded(self, stem: str, image: Image) -> list[BaseGeometry]:
        files = self._regions.get(stem, {})
        source = files.get(image.plane) or files.get(None)
        if source and (stem, source) not in self._read_regions:
            regions = [each for each in self._read(source, stem, image) if each.kind == "excluded"]
            self._read_regions[stem, source] = regions
        return excluded_regions(self._read_regions[stem, source], image.plane) if source else []

    def _image(self, stem: str, plane: int) -> Image:
        reader = replace(self._reader, plane=plane)
        image = replace(reader.read(self._files[stem]), name=self._names[stem])
        if image.planes > 1 and (source := self._labels.get(stem, {}).get(None)):
            image = reader.overruled(calibrated_by(_label_file(source, stem), image))
        if listed_as := self._scale_name(stem):
            image = replace(image, pixel_size=self._scales[listed_as])
        return image

    def _open(self, stem: str, plane: int) -> tuple[Image, Array | list[Annotation], dict[int, ObjectClass]]:
        """A plane and its objects: annotations, or labels with the class of each."""
        image, source = self._image(stem, plane), self._sources[stem][plane]
        if (name := inner_name(source.name)) and (inner := source.with_name(name)).is_file():
            return image, self._read(source, stem, image) + self._read(inner, stem, image), {}
        if _is_mask(source):
            return image, *open_with_classes(source, image, self._reader.mask)
        shapes = self._read(source, stem, image)
        if all(each.origin == "traced" for each in shapes):  # Other programs do not say what lies in what.
            inside = nesting([shapes])
            shapes = [replace(each, inside=inside.get(each.class_name or "")) for each in shapes]
        if list(self._sources[stem].values()).count(source) > 1:  # What names no plane counts only once.
            shapes = [replace(each, plane=each.plane or 0) if each.is_result else each for each in shapes]
        return image, shapes, {}

    def _read(self, source: Path, stem: str, image: Image) -> list[Annotation]:
        """A file's annotations. Its notes are logged once, however often it is read."""
        by_path = replace(image, name=str(self._files[stem]))
        imported = import_annotations(source, by_path, mask=self._reader.mask, complete=False)
        for note in imported.notes:
            if (source, note) not in self._noted:
                self._noted.add((source, note))
                _log.warning("%s: %s", source.name, note)
        return imported.annotations

    def _scale_name(self, stem: str) -> str | None:
        """The most telling of an image's names that `scales` has, in any case and form of accents."""
        path = self._files[stem]
        with_folders = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
        for name in (*with_folders, stem, file_names.stem(path.name)):
            if listed := name if name in self._scales else self._scale_names.get(file_names.folded(name)):
                return listed
        return None


def _is_mask(source: Path) -> bool:
    return source.suffix.lower() in IMAGE_SUFFIXES


def _label_file(source: Path, stem: str) -> Path:
    """A mask itself, or the one that `segment` writes beside a file of outlines."""
    return source if _is_mask(source) else source.with_name(f"{stem}_labels.tif")


def _note_unmeasured(
    image: Image, annotations: list[Annotation], measured: Measurement, planes: Collection[int]
) -> None:
    """Log the outlines that lie on none of the measured `planes`, and those that own no pixel."""
    objects = [each for each in annotations if each.is_result]
    here = sum(each.lies_on(image.plane) for each in objects)
    if elsewhere := [each.plane for each in objects if each.plane is not None and each.plane not in planes]:
        _log.warning(_LEFT_OUT, image.name, len(elsewhere), f"lie on {plane_names(elsewhere)}")
    if hidden := here - measured.count:
        _log.warning(_LEFT_OUT, image.name, hidden, "own no pixel: tiny, excluded or under later ones")
