"""A simulated user, who knows the true objects and answers with rough strokes and clicks.

It works one image through the services that the page's requests reach. Each change set is one action, and so
is a look at an empty area that turns out to need nothing.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from uuid import uuid4

import numpy as np
import shapely
from shapely import LineString, affinity
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.editing import split_merge
from edgewise.errors import InputError
from edgewise.geometry.curves import diameter
from edgewise.geometry.polygons import overlap, parts
from edgewise.measuring.accuracy import SMALLEST_OBJECT
from edgewise.webapp.schemas.annotations import ChangeSetIn
from edgewise.webapp.schemas.review import Click, CorrectionIn, PickIn, PlaceOut
from edgewise.webapp.services.annotating import annotations
from edgewise.webapp.services.editing import changes, corrections
from edgewise.webapp.services.predicting import clicks
from edgewise.webapp.tables import ImageRow

_GOOD = 0.6
"""The IoU from which a shape looks right to this user."""

Shapes = dict[str, BaseGeometry]


class User:
    def __init__(self, row: ImageRow, truth: np.ndarray, seed: int) -> None:
        self.row, self.rng = row, np.random.default_rng(seed)
        self.objects = [area for area in geometry.vectorize(truth).values() if area.area >= SMALLEST_OBJECT]
        self.actions: Counter[str] = Counter()
        self._tree = shapely.STRtree(self.objects)
        self._attempts: Counter[BaseGeometry] = Counter()

    def begin(self, tracings: int, scribbles: list[Annotation]) -> None:
        """Draw a few strokes before there is a model."""
        for stroke in scribbles:
            self._scribble(stroke.geometry)
        for index in self.rng.permutation(len(self.objects))[:tracings]:
            self._trace(self.objects[index])

    def _scribble(self, stroke: BaseGeometry) -> None:
        self._create("background", stroke, kind="background", origin="as_drawn")

    def visit(self, place: PlaceOut, proposals: Shapes) -> None:
        """Do the one thing that the place needs most."""
        if place.proposal_id is not None:
            self._scorer(proposals[place.proposal_id], proposals)
            return
        spot = shape(place.geometry.model_dump())
        missed = self._unmatched(self._under(spot), [*proposals.values(), *self.outlines().values()])
        if missed:
            self._outline(min(missed, key=spot.centroid.distance))
        elif self._under(spot.centroid.buffer(3)):
            self.actions["look"] += 1
        else:
            x, y = spot.centroid.coords[0]
            self._scribble(LineString([(x - 2, y), (x + 2, y)]))

    def tidy_up(self, proposals: Shapes) -> bool:
        """With nothing left to be shown, put right one mistake found by eye. False if there is none."""
        outlines = self.outlines()
        if self._delete_wrong({key: area for key, area in outlines.items() if area.area >= SMALLEST_OBJECT}):
            return True
        if missed := self._unmatched(self.objects, [*proposals.values(), *outlines.values()]):
            self._outline(missed[0])
            return True
        # A right outline can still be spoilt by later ones that overlap it.
        keys = list(outlines)
        shown = geometry.vectorize(
            geometry.rasterize(list(outlines.values()), (self.row.height, self.row.width))
        )
        return self._delete_wrong({keys[label - 1]: area for label, area in shown.items()})

    def _delete_wrong(self, outlines: Shapes) -> bool:
        for key, area in outlines.items():
            if self._match(area) <= 0.5:
                reference = {"id": key, "revision": annotations.revisions(self.row)[key]}
                self._submit("delete", {"id": uuid4().hex, "deleted": [reference]})
                return True
        return False

    def _scorer(self, proposal: BaseGeometry, proposals: Shapes) -> None:
        others = [area for area in proposals.values() if area is not proposal]
        shares = {
            real: real.intersection(proposal).area
            for real in self._unmatched(self._under(proposal), [*others, *self.outlines().values()])
        }
        if self._match(proposal) > _GOOD:
            swallowed = [
                r for r, share in shares.items() if share > r.area / 2 and overlap(r, proposal) < 0.5
            ]
            if swallowed:
                self._outline(swallowed[0])
            else:
                self._create("accept", proposal, origin="accepted")
            return
        meant = [real for real, share in shares.items() if share > 0.4 * min(real.area, proposal.area)]
        if not meant:
            self._create("reject", proposal, origin="rejected")
            return
        meant.sort(key=lambda real: -shares[real])
        for tool, stroke in self._strokes(proposal, meant, proposals):
            if self._correct(tool, stroke, proposals):
                return
        self._outline(meant[0])

    def _strokes(
        self, proposal: BaseGeometry, meant: list[BaseGeometry], proposals: Shapes
    ) -> Iterator[tuple[str, LineString]]:
        """The splits and merges that, as far as one can see beforehand, would give a right object."""
        if len(meant) > 1:
            cut = _seam(meant[0], meant[1])
            cut = affinity.scale(cut, *[1 + diameter(proposal) / 2 / cut.length] * 2)
            with suppress(InputError):
                if sum(self._match(piece) > _GOOD for piece in split_merge.split([proposal], cut)[0]) > 1:
                    yield "split", LineString(cut.coords + self.rng.normal(0, 1.5, (2, 2)))
        near = [area for area in proposals.values() if area.intersects(meant[0])]
        fragments = [area for area in near if area.intersection(meant[0]).area > area.area / 2]
        if len(fragments) > 1 and overlap(shapely.union_all(fragments), meant[0]) > _GOOD:
            tour = [_middle(fragments.pop())]
            while fragments:
                fragments.sort(key=tour[-1].distance, reverse=True)
                tour.append(_middle(fragments.pop()))
            if meant[0].buffer(2).contains(LineString(tour)):
                yield "merge", LineString(tour)

    def _correct(self, tool: str, stroke: LineString, proposals: Shapes) -> bool:
        near = {key: area for key, area in proposals.items() if area.dwithin(stroke, 10)}
        seen = [{"id": key, "geometry": mapping(area)} for key, area in near.items()]
        request = CorrectionIn.model_validate(
            {"tool": tool, "stroke": list(stroke.coords), "proposals": seen}
        )
        change = corrections.correct(self.row, request).change
        if change:
            self._submit(tool, change)
        return change is not None

    def _outline(self, real: BaseGeometry) -> None:
        """Click if the outline shown under the cursor is right; otherwise trace."""
        x, y = np.array(_middle(real).coords[0]) + self.rng.normal(0, diameter(real) / 12, 2)
        shown = clicks.object_at(self.row, PickIn(clicks=[Click(x=x, y=y)])).geometry
        if shown and not self._attempts[real] and overlap(shape(shown.model_dump()), real) > _GOOD:
            self._attempts[real] += 1
            self._create("click", shape(shown.model_dump()), origin="accepted")
        else:
            self._trace(real)

    def _trace(self, real: BaseGeometry) -> None:
        """Roughly the first time; if that went wrong, with care and kept as drawn."""
        self._attempts[real] += 1
        if self._attempts[real] > 1:
            self._create("trace", parts(real)[0].exterior, origin="as_drawn")
            return
        left, top, right, bottom = np.round(real.buffer(20).bounds).astype(int)
        mask = geometry.rasterize([real], (bottom - top, right - left), origin=(top, left))
        error = min(2, diameter(real) / 10)  # small objects are traced from closer up
        [rough] = synthetic.rough_tracings(
            mask, 1, int(self.rng.integers(2**32)), wobble=error, shift=0.75 * error
        )
        self._create("trace", affinity.translate(parts(rough.geometry)[0], left, top).exterior)

    def _create(self, action: str, drawn: BaseGeometry, **fields: str) -> None:
        drawn = LineString(drawn) if isinstance(drawn, shapely.LinearRing) else drawn
        created = {"id": uuid4().hex, "geometry": mapping(drawn)} | fields
        self._submit(action, {"id": uuid4().hex, "created": [created]})

    def _submit(self, action: str, change: dict[str, Any]) -> None:
        changes.apply(self.row, ChangeSetIn.model_validate(change))
        self.actions[action] += 1

    def outlines(self) -> Shapes:
        return {key: a.geometry for key, a in annotations.load(self.row).items() if a.is_outline}

    def _under(self, area: BaseGeometry) -> list[BaseGeometry]:
        return [self.objects[i] for i in sorted(self._tree.query(area, "intersects"))]

    def _match(self, area: BaseGeometry) -> float:
        return max((overlap(area, real) for real in self._under(area)), default=0)

    def _unmatched(self, objects: list[BaseGeometry], found: list[BaseGeometry]) -> list[BaseGeometry]:
        tree = shapely.STRtree(found)
        return [
            real
            for real in objects
            if self._attempts[real] < 3 and all(overlap(real, found[i]) <= 0.5 for i in tree.query(real))
        ]


def _seam(first: BaseGeometry, second: BaseGeometry) -> LineString:
    """The long axis of the area where two objects meet."""
    reach = first.distance(second) + 2
    contact = first.buffer(reach).intersection(second.buffer(reach))
    corners = shapely.get_coordinates(contact.minimum_rotated_rectangle)
    middles = (corners[:4] + corners[1:]) / 2
    return max(LineString(middles[::2]), LineString(middles[1::2]), key=shapely.length)


def _middle(area: BaseGeometry) -> shapely.Point:
    return shapely.Point(shapely.maximum_inscribed_circle(area, 0.5).coords[0])
