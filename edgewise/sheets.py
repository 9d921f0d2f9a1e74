"""Pairs images with their annotations, plane by plane."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from shapely.geometry.base import BaseGeometry

from edgewise import curves
from edgewise.annotations import Annotation, Kind
from edgewise.errors import InputError
from edgewise.image import Image, as_image

Images = Sequence[Image | np.ndarray]
Annotations = Sequence[Sequence[Annotation]]


@dataclass(frozen=True)
class Sheet:
    """One plane of an image and what is drawn on it, without the model's proposals."""

    image: Image
    annotations: list[Annotation]

    def shapes(self, kind: Kind) -> list[BaseGeometry]:
        """The shapes of one kind that a person stands behind."""
        return self._by_kind[kind, True]

    @property
    def rejected(self) -> list[BaseGeometry]:
        return self._by_kind["object", False]

    @cached_property
    def _by_kind(self) -> dict[tuple[Kind, bool], list[BaseGeometry]]:
        shapes = defaultdict(list)
        for each in self.annotations:
            shapes[each.kind, each.is_trusted].append(each.geometry)
        return shapes

    @cached_property
    def ground(self) -> BaseGeometry:
        return curves.open_ground(self.image.shape, self.shapes("excluded"))


def sheets_of(images: Images, annotations: Annotations) -> list[Sheet]:
    """A sheet for each plane that has annotations.

    Annotations keep their order. Sheets are sorted by content, so the order of the images does not matter.
    """
    if len(images) != len(annotations):
        raise InputError(f"there are {len(images)} images but {len(annotations)} lists of annotations")
    sheets = []
    for image, drawn in zip(map(as_image, images), annotations, strict=True):
        planes: dict[int, list[Annotation]] = {}
        for each in drawn:
            if not each.geometry.is_empty and each.origin != "proposed":
                planes.setdefault(image.plane if each.plane is None else each.plane, []).append(each)
        sheets += [Sheet(image.at_plane(plane), planes[plane]) for plane in sorted(planes)]
    return sorted(sheets, key=lambda sheet: min(each.geometry.bounds for each in sheet.annotations))
