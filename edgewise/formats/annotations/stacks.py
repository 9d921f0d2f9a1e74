"""The counted objects of a whole stack, for the formats that hold all planes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from edgewise.annotations import Annotation
from edgewise.image import Image
from edgewise.measuring.counted import counted_objects


def counted_on_planes(annotations: Sequence[Annotation], image: Image) -> dict[int, Annotation]:
    """The `counted_objects` of every plane. Those that name no plane are counted on the open one."""
    by_plane = defaultdict(list)
    for index, each in enumerate(annotations):
        by_plane[image.plane if each.plane is None else each.plane].append(index)
    everywhere = [n for n, each in enumerate(annotations) if each.plane is None and each.kind == "excluded"]
    objects: dict[int, Annotation] = {}
    for plane, own in by_plane.items():
        indices = own + everywhere
        counted = counted_objects([annotations[index] for index in indices], replace(image, plane=plane))
        objects |= {indices[n]: each for n, each in counted.items()}
    return objects
