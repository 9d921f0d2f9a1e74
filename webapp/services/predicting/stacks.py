"""A whole stack's result: the results of its planes, linked. Only a few planes are held at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import shapely

from edgewise import tiling
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.image import MAX_PROJECTION
from edgewise.linking.sections import OnDemand, PlaneObjects, Sections, compare_planes
from edgewise.linking.stack import LinkedStack, link_stack
from edgewise.linking.user_links import user_links
from edgewise.measuring.counted import counted_objects
from edgewise.runtime.cache import nbytes
from edgewise.runtime.progress import Progress, heartbeat, silent

from ...state import memory
from ...tables import ModelVersion, OnPlane
from ..annotating import annotations
from ..imaging import pixels
from . import classifying, results

_ROUGHLY = 0.4  # pixels; the outlines that are kept are only looked at


@dataclass(frozen=True)
class Compared:
    """What takes long in linking: a stack's sections, and for each its outline as WKB.

    `seen` names all that they depend on, but for the annotations, which have `stamps` by plane.
    """

    sections: Sections
    outlines: list[bytes]
    seen: str
    stamps: dict[int, tuple[int, int]]

    @property
    def nbytes(self) -> int:
        """Return about how much memory this takes."""
        return nbytes(self.sections) + sum(map(len, self.outlines))


class StackResult:
    """A stack's outlines as they are now, with the proposals of one model version. Later edits do not show.

    Attributes
    ----------
    key
        Changes whenever the linked stack may.
    """

    def __init__(self, row: OnPlane, version: ModelVersion | None, *, with_proposals: bool = True) -> None:
        self.row, self._version, self._with_proposals = row, version, with_proposals
        self._layers = annotations.load_layers(row)
        stamps = {plane: layer.stamp for plane, layer in self._layers.items()}
        self._stamps = {plane: stamp for plane, stamp in stamps.items() if plane >= 0}
        proposer = version and version.id if with_proposals else "none"
        classes = classifying.key(row.project_id, version, with_thresholds=True)
        self._seen = _digest(row.id, pixels.key(row.at(0)), row.pages == "separate", proposer, classes)
        self._shapes_key = _digest(self._seen, self._stamps)
        self.key = _digest(self._seen, stamps, row.pages, row.z_spacing, row.time_step)

    @property
    def is_compared(self) -> bool:
        """Whether only the quick part of linking is left to do."""
        return self._shapes_key in memory().compared_stacks

    @property
    def others(self) -> list[Annotation]:
        """What is no part of the linked stack: strokes, regions, links, inner objects, the projection."""
        stored = (each for layer in self._layers.values() for each in layer.annotations.values())
        return [each for each in stored if not each.is_result or each.inside or each.plane == MAX_PROJECTION]

    @property
    def planes(self) -> OnDemand[PlaneObjects]:
        """The objects of each plane."""
        return OnDemand(self.row.planes, self._objects)

    def excluded(self, plane: int) -> list[shapely.Geometry]:
        """Return the regions that are left out of a plane."""
        return [each.geometry for each in self._stored(plane).values() if each.kind == "excluded"]

    def compared(self, progress: Progress = silent) -> Compared:
        """Return the sections. The planes that the model has not seen yet are segmented, and stay cached."""
        if self.row.width * self.row.height > tiling.LARGE_PIXELS:
            raise InputError(f"the planes of {self.row.name} are too large to link: choose one plane")
        if self.is_compared:
            return memory().compared_stacks.get(self._shapes_key, lambda: self._compare(progress))
        # Not under the cache's lock, where a second job could be neither followed nor cancelled.
        return memory().compared_stacks.put(self._shapes_key, self._compare(progress))

    def linked(self, progress: Progress = silent) -> LinkedStack:
        """Return the objects through z and the tracks through time, under the user's links."""
        sections, planes = self.compared(progress).sections, self.planes
        cut, joined = user_links(self._stored(annotations.LINKS).values(), planes)
        image, known = pixels.open_stack(self.row.at(0)), dict(memory().linkings.items()).get(self.key)
        stack = link_stack(
            image, planes, sections=sections, linking=known, pages=self.row.pages, cut=cut, joined=joined
        )
        memory().linkings.put(self.key, stack.linking)
        return stack

    def _stored(self, plane: int) -> dict[str, Annotation]:
        return self._layers[plane].annotations if plane in self._layers else {}

    def _compare(self, progress: Progress) -> Compared:
        """After an edit that leaves the model as it is, only the planes round it are read again."""
        former = next((each for _, each in memory().compared_stacks.items() if each.seen == self._seen), None)
        outlines, changed = dict[int, Sequence[bytes]](), set[int]()
        if former:
            outlines |= enumerate(former.outlines[a:b] for a, b in pairwise(former.sections.starts))
            changed |= {plane for plane, _ in former.stamps.items() ^ self._stamps.items()}

        def read(plane: int) -> PlaneObjects:
            objects = self._objects(plane)
            shapes = [each.geometry for each in objects.outlines]
            outlines[plane] = shapely.to_wkb(shapely.simplify(shapes, _ROUGHLY)) if shapes else []
            return objects

        planes, known = OnDemand(self.row.planes, read), former.sections if former else None
        sections = compare_planes(planes, former=known, changed=changed, progress=progress)
        return Compared(sections, list(chain(*outlines.values())), self._seen, self._stamps)

    def _objects(self, plane: int) -> PlaneObjects:
        heartbeat()
        shown, stored = self.row.at(plane), self._stored(plane)
        result = results.result(shown, self._version, with_proposals=self._with_proposals, stored=stored)
        outer = [each for each in result.values() if not each.inside]
        objects = counted_objects(outer, image := pixels.open_image(shown))
        found = PlaneObjects.of_annotations(list(objects.values()), image.shape, others=list(stored.values()))
        # What the neighbouring planes would add is a proposal too.
        return found if self._version and self._with_proposals else replace(found, settled=True)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
