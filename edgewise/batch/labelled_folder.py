"""Measure and draw a folder of images whose objects are in another folder."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import PIL.Image
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, table_names
from edgewise.batch.traced_folder import pair_annotations, read_paired
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations.masks import open_labels
from edgewise.formats.images.reading import IMAGE_SUFFIXES
from edgewise.formats.overlay import draw_overlay
from edgewise.image import Array, Image, PixelSize
from edgewise.measuring.counted import excluded_regions
from edgewise.measuring.measurement import Measurement, ObjectOrigin, measure_annotations, measure_labels

_log = logging.getLogger(__name__)


class LabelledFolder:
    """Images by unique stem, each paired with a label image or a file of outlines in `labels`.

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
        self._labels = pair_annotations(files, labels, reader.plane)
        self._regions = pair_annotations(files, excluded, reader.plane) if excluded else {}
        if not self._labels:
            raise InputError(
                f"nothing in {labels} is named after an image, as {min(files)}_labels.tif would be"
            )

    def measure(self, stem: str, *, origin: ObjectOrigin) -> Measurement:
        """The measurement of one image's objects.

        `origin` is who stands behind the objects of a label image; outlines say so themselves.
        """
        path = self._files[stem]
        image, objects = self._open(stem)
        excluded = self._excluded(stem, image)
        if isinstance(objects, list):
            measured = measure_annotations(
                image, [*objects, *(Annotation(each, "excluded") for each in excluded)]
            )
            _note_unmeasured(image, objects, measured)
        else:
            measured = measure_labels(image, objects, excluded=excluded, origin=origin)
        if self._scales and self._scale_name(stem) is None:
            _log.warning("%s: The table of pixel sizes has no row for it.", image.name)
        return replace(measured, folder="/".join(path.parent.relative_to(self.root).parts))

    def draw(self, stem: str, longest_side: int) -> PIL.Image.Image:
        """A picture of one image with its objects outlined."""
        image, objects = self._open(stem)
        return draw_overlay(image, objects, longest_side=longest_side, excluded=self._excluded(stem, image))

    def _excluded(self, stem: str, image: Image) -> list[BaseGeometry]:
        if stem not in self._regions:
            return []
        return excluded_regions(read_paired(self._regions[stem], self._files[stem], image), image.plane)

    def _open(self, stem: str) -> tuple[Image, Array | list[Annotation]]:
        path = self._files[stem]
        if stem not in self._labels:
            raise InputError(f"it has no labels, such as {stem}_labels.tif")
        image, source = replace(self._reader.read(path), name=self._names[stem]), self._labels[stem]
        if listed_as := self._scale_name(stem):
            image = replace(image, pixel_size=self._scales[listed_as])
        if source.suffix.lower() in IMAGE_SUFFIXES:
            return image, open_labels(source, image, self._reader.mask)
        return image, read_paired(source, path, image, mask=self._reader.mask)

    def _scale_name(self, stem: str) -> str | None:
        """The most telling of an image's names that `scales` has, in any case and form of accents."""
        path = self._files[stem]
        with_folders = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
        for name in (*with_folders, stem, file_names.stem(path.name)):
            if listed := name if name in self._scales else self._scale_names.get(file_names.folded(name)):
                return listed
        return None


def _note_unmeasured(image: Image, annotations: list[Annotation], measured: Measurement) -> None:
    objects = [each for each in annotations if each.is_result]
    here = sum(each.lies_on(image.plane) for each in objects)
    if elsewhere := len(objects) - here:
        _log.warning("%s: Left out %d of the outlines, which lie on other planes.", image.name, elsewhere)
    if hidden := here - measured.count:
        _log.warning(
            "%s: Left out %d of the outlines, which own no pixel: tiny, excluded or under later ones.",
            image.name,
            hidden,
        )
