"""Which of QuPath's shapes are no objects: the regions that it looked for objects in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from edgewise.annotations import Annotation

_DETECTIONS = ("detection", "cell")
_FRAMES = ("tile", "tmacore", "tma_core", "root")
_SEVERAL = 3
_FAR_LARGER = 20


class Drawn(NamedTuple):
    """A shape, with QuPath's `objectType` for it and whether it is locked. Edgewise's own have no type."""

    annotation: Annotation
    type: str | None
    is_locked: bool


def containers(drawn: Sequence[Drawn]) -> set[int]:
    """The indices of the shapes that hold or mark objects, and are none themselves.

    They are tiles and tissue cores, classes that end in *, and annotations round detections. So is one
    round several other shapes, if it is locked or has no class; and one far larger than the detections.
    """
    typed = {
        index: each for index, each in enumerate(drawn) if each.annotation.kind == "object" and each.type
    }
    found = {
        index
        for index, (annotation, type, _) in typed.items()
        if type in _FRAMES or (annotation.class_name or "").endswith("*")
    }
    indices = [index for index in typed if index not in found]
    if not indices:
        return found
    areas = np.fromiter((typed[index].annotation.geometry for index in indices), dtype=object)
    is_detection = np.array([typed[index].type in _DETECTIONS for index in indices], bool)
    is_annotation = np.array([typed[index].type == "annotation" for index in indices], bool)
    sizes = shapely.area(areas)
    outer, inner = shapely.STRtree(shapely.centroid(areas)).query(
        np.where(is_annotation, areas, np.array(None)), "contains"
    )
    planes = np.array([typed[index].annotation.plane or 0 for index in indices])
    smaller = (sizes[inner] < sizes[outer] / 2) & (planes[inner] == planes[outer])
    held = np.bincount(outer[smaller], minlength=len(indices))
    detections = np.bincount(outer[smaller & is_detection[inner]], minlength=len(indices))
    far_larger = sizes > _FAR_LARGER * (np.median(sizes[is_detection]) if is_detection.any() else np.inf)
    for at in np.flatnonzero(is_annotation).tolist():
        annotation, _, is_locked = typed[indices[at]]
        is_plain = is_locked or annotation.class_name is None
        if detections[at] or far_larger[at] or (is_plain and held[at] >= _SEVERAL):
            found.add(indices[at])
    return found
