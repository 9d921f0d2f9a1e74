"""The links that a user has cut or joined. They are kept by place, so they outlast the model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from edgewise.annotations import Annotation
from edgewise.linking.links import Place
from edgewise.linking.sections import PlaneObjects

PlacePairs = list[tuple[Place, Place]]


def user_links(
    annotations: Iterable[Annotation], planes: Sequence[PlaneObjects]
) -> tuple[PlacePairs, PlacePairs]:
    """Return the cut and the joined pairs of sections. Of two links between one pair, the later holds.

    A link with an end on no object waits until there is one again.
    """
    links = [each for each in annotations if each.kind == "link"]
    ends = [
        ((each.plane, *each.geometry.coords[0]), (each.to_plane, *each.geometry.coords[-1])) for each in links
    ]
    points = defaultdict[Any, list[tuple]](list)
    for plane, x, y in (end for pair in ends for end in pair):
        points[plane].append((x, y))
    places = dict[tuple, Place]()
    for plane in sorted(points.keys() & range(len(planes))):
        labels = planes[plane].labels
        for x, y in points[plane]:
            if 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] and labels[int(y), int(x)]:
                places[plane, x, y] = plane, int(labels[int(y), int(x)])
    is_joined = dict[tuple[Place, Place], bool]()
    for each, (one, other) in zip(links, ends, strict=True):
        if one in places and other in places:
            earlier, later = sorted((places[one], places[other]))
            is_joined.pop((earlier, later), None)  # The order of the joins matters.
            is_joined[earlier, later] = each.is_trusted
    cut = [pair for pair, joined in is_joined.items() if not joined]
    return cut, [pair for pair, joined in is_joined.items() if joined]
