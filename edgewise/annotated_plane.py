"""Pairs images with their annotations, plane by plane."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation, Kind
from edgewise.errors import InputError
from edgewise.geometry import curves
from edgewise.image import Image, as_image

Images = Sequence[Image | np.ndarray]
Annotations = Sequence[Sequence[Annotation]]


@dataclass(frozen=True)
class AnnotatedPlane:
    """One plane of an image and what is drawn on it, without proposals, checks' frames and links."""

    image: Image
    annotations: list[Annotation]

    def shapes(self, kind: Kind) -> list[BaseGeometry]:
        """The shapes of one kind that a person stands behind."""
        return self._by_kind[kind]

    def meeting(self, area: BaseGeometry, kind: Kind, *, trusted: bool = True) -> list[BaseGeometry]:
        """Those of `shapes` that meet an area, in their order. If not `trusted`, the rejected ones."""
        near = [self.annotations[index] for index in np.sort(self._tree.query(area, "intersects")).tolist()]
        return [each.geometry for each in near if (each.kind, each.is_trusted) == (kind, trusted)]

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree([each.geometry for each in self.annotations])

    @cached_property
    def _by_kind(self) -> dict[Kind, list[BaseGeometry]]:
        shapes: dict[Kind, list[BaseGeometry]] = defaultdict(list)
        shapes["excluded"] += self.image.data_bar_regions
        for each in self.annotations:
            if each.is_trusted:
                shapes[each.kind].append(each.geometry)
        return shapes

    @cached_property
    def ground(self) -> BaseGeometry:
        """The area in which a boundary can be seen: clear of the image's edge and of excluded regions."""
        return curves.open_ground(self.image.shape, self.shapes("excluded"))


def annotated_planes_of(images: Images, annotations: Annotations) -> list[AnnotatedPlane]:
    """An annotated plane for each plane that has annotations.

    Annotations keep their order. Planes are sorted by content, so the order of the images does not matter.
    """
    if len(images) != len(annotations):
        raise InputError(f"there are {len(images)} images but {len(annotations)} lists of annotations")
    annotated_planes = []
    for image, drawn in zip(map(as_image, images), annotations, strict=True):
        planes: dict[int, list[Annotation]] = {}
        for each, is_empty in zip(drawn, shapely.is_empty([each.geometry for each in drawn]), strict=True):
            if not is_empty and each.origin != "proposed" and each.kind not in ("check", "link"):
                planes.setdefault(image.plane if each.plane is None else each.plane, []).append(each)
        annotated_planes += [AnnotatedPlane(image.at_plane(plane), planes[plane]) for plane in sorted(planes)]
    return sorted(annotated_planes, key=_first_bounds)


def _first_bounds(annotated: AnnotatedPlane) -> list[float]:
    return min(shapely.bounds([each.geometry for each in annotated.annotations]).tolist())
