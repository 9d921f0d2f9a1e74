"""A simulated user, who knows the true objects and answers with rough strokes and clicks.

It works one image through the services that the page's requests reach, and only with the page's gestures.
Each gesture or key is one action. Looking is free, also at the preview under the pointer.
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

from benchmarks.clicks import GOOD, aim, objects_of, unmatched
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.editing import split_merge
from edgewise.errors import InputError
from edgewise.geometry.curves import diameter
from edgewise.geometry.polygons import middle, overlap, parts
from edgewise.measuring.accuracy import SMALLEST_OBJECT
from edgewise.webapp.scheduler import EMBEDDING
from edgewise.webapp.schemas.annotations import ChangeSetIn
from edgewise.webapp.schemas.review import Click, CorrectionIn, PickIn, PlaceOut, VisitIn
from edgewise.webapp.services.annotating import annotations
from edgewise.webapp.services.editing import changes, corrections
from edgewise.webapp.services.predicting import clicks, review
from edgewise.webapp.state import scheduler
from edgewise.webapp.tables import ImageRow

_WORTH_KEEPING = 7  # proposals
_SPOTS = 2  # at which the user points before tracing instead
_STRIKE = 4, 4  # One stroke strikes through so many false proposals at most, within so many diameters.

Shapes = dict[str, BaseGeometry]


class User:
    def __init__(self, row: ImageRow, truth: np.ndarray, seed: int) -> None:
        self.row, self.rng = row, np.random.default_rng(seed)
        self.objects = objects_of(truth)
        self.actions: Counter[str] = Counter()
        self._tree = shapely.STRtree(self.objects)
        self._attempts: Counter[BaseGeometry] = Counter()
        self._usual = float(np.median(list(map(diameter, self.objects))))

    def begin(self, outlines: int, scribbles: list[Annotation]) -> None:
        """Outline a few objects and scribble on the background, before there is a model."""
        for stroke in scribbles:
            self._create("background", stroke.geometry, kind="background", origin="as_drawn")
        for index in self.rng.permutation(len(self.objects))[:outlines]:
            self._outline(self.objects[index])

    def visit(self, place: PlaceOut, proposals: Shapes) -> bool:
        """Do the one thing that the place needs most. False if it needed nothing, as the page reports too."""
        if place.proposal_id is not None:
            paid = self._put_right(proposals[place.proposal_id], proposals)
            if not paid:
                self._create("accept", proposals[place.proposal_id], origin="accepted")
        else:
            spot = shape(place.geometry.model_dump())
            missed = self._missed(self._under(spot), proposals)
            if paid := bool(missed):
                self._outline(min(missed, key=spot.centroid.distance))
            else:
                self.actions["look"] += 1
        is_proposal = place.proposal_id is not None
        review.note_visit(
            self.row, VisitIn(point=list(place.point), signs=place.signs, is_proposal=is_proposal, paid=paid)
        )
        return paid

    def keep_right(self, proposals: dict[str, Annotation]) -> int:
        """Accept many right proposals at once, if that can be done, and return the actions that it took.

        That is `Shift+A` after setting its doubt, or Enter after a round lasso: two actions either way.
        """
        found = list(proposals.values())
        is_right = np.array([self._match(each.geometry) > GOOD for each in found], bool)
        doubts = np.ceil(np.array([each.doubt or 0 for each in found]) * 20)
        centres = shapely.get_coordinates(shapely.centroid([each.geometry for each in found]))
        measures = [doubts, *(np.linalg.norm(centres - centre, axis=1) for centre in centres[is_right])]
        chosen = max((each < each[~is_right].min(initial=np.inf) for each in measures), key=np.sum)
        if chosen.sum() < _WORTH_KEEPING:
            return 0
        self.actions["select"] += 1
        created = [_drawn(found[index].geometry, origin="accepted") for index in np.flatnonzero(chosen)]
        self._submit("accept many", {"id": uuid4().hex, "created": created})
        return 2

    def tidy_up(self, proposals: Shapes) -> bool:
        """Put right one mistake that is found by eye. False if there is none.

        False proposals wait while more objects are missed, since the next model may drop them by itself.
        """
        outlines = self.outlines()
        if self._delete_wrong({key: area for key, area in outlines.items() if area.area >= SMALLEST_OBJECT}):
            return True
        missed = self._missed(self.objects, proposals)
        wrong = [a for a in proposals.values() if a.area >= SMALLEST_OBJECT and self._match(a) <= 0.5]
        wrong.sort(key=lambda area: -area.area)
        tree = shapely.STRtree(missed)
        for area in wrong:
            hides = any(_is_meant(missed[index], area) for index in tree.query(area))
            if (hides or len(wrong) > len(missed)) and self._put_right(area, proposals):
                return True
        if missed:
            self._outline(missed[self.rng.integers(len(missed))])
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

    def _put_right(self, proposal: BaseGeometry, proposals: Shapes) -> bool:
        """Correct a proposal in one gesture. False if it is right."""
        others = {key: area for key, area in proposals.items() if area is not proposal}
        shares = {
            real: real.intersection(proposal).area for real in self._missed(self._under(proposal), others)
        }
        if self._match(proposal) > GOOD:
            swallowed = [
                r for r, share in shares.items() if share > r.area / 2 and overlap(r, proposal) < 0.5
            ]
            if swallowed:
                self._outline(swallowed[0])
            return bool(swallowed)
        meant = [real for real in shares if _is_meant(real, proposal)]
        meant.sort(key=lambda real: -shares[real])
        if not meant:
            self._reject(proposal, proposals)
        elif not any(
            self._correct(*stroke, proposals) for stroke in self._strokes(proposal, meant, proposals)
        ):
            self._outline(meant[0])
        return True

    def _reject(self, proposal: BaseGeometry, proposals: Shapes) -> None:
        """On the background, strike through it and on to false neighbours, while no object is in the way."""
        most, reach = _STRIKE
        near = [
            a for a in proposals.values() if a is not proposal and a.dwithin(proposal, reach * self._usual)
        ]
        struck, tour = [proposal], [middle(proposal)]
        while len(struck) < most and near:
            near.sort(key=tour[-1].distance, reverse=True)
            area = near.pop()
            leg = LineString([tour[-1], middle(area)])
            if not self._under(leg.buffer(1.5)) and self._match(area) < 0.3:
                struck.append(area)
                tour.append(middle(area))
        if len(struck) == 1:
            self._create("reject", proposal, origin="rejected")
            return
        created = [_drawn(area, origin="rejected") for area in struck]
        created.append(_drawn(LineString(tour), kind="background", origin="as_drawn"))
        self._submit("background", {"id": uuid4().hex, "created": created})

    def _strokes(
        self, proposal: BaseGeometry, meant: list[BaseGeometry], proposals: Shapes
    ) -> Iterator[tuple[str, LineString]]:
        """The splits and merges that, as far as one can see beforehand, would give a right object."""
        if len(meant) > 1:
            cut = _seam(meant[0], meant[1])
            cut = affinity.scale(cut, *[1 + diameter(proposal) / 2 / cut.length] * 2)
            with suppress(InputError):
                if sum(self._match(piece) > GOOD for piece in split_merge.split([proposal], cut)[0]) > 1:
                    yield "split", LineString(cut.coords + self.rng.normal(0, 1.5, (2, 2)))
        near = [area for area in proposals.values() if area.intersects(meant[0])]
        fragments = [area for area in near if area.intersection(meant[0]).area > area.area / 2]
        if len(fragments) > 1 and overlap(shapely.union_all(fragments), meant[0]) > GOOD:
            tour = [middle(fragments.pop())]
            while fragments:
                fragments.sort(key=tour[-1].distance, reverse=True)
                tour.append(middle(fragments.pop()))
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
        """Click if the outline shown under the pointer is right; otherwise trace."""
        for _ in range(0 if self._attempts[real] else _SPOTS):
            if overlap(shown := self._preview(*aim(real, self.rng)), real) > GOOD:
                self._attempts[real] += 1
                return self._create("click", shown, origin="accepted")
        self._trace(real)

    def _preview(self, x: float, y: float) -> BaseGeometry:
        """What shows once SAM is ready there. The image fills a screen of 900 pixels."""
        prompt = PickIn(clicks=[Click(x=x, y=y)], zoom=900 / max(self.row.width, self.row.height))
        if (answer := clicks.object_at(self.row, prompt)).pending:
            while scheduler().is_busy(EMBEDDING):
                scheduler().wait_until_idle(0.2)
            answer = clicks.object_at(self.row, prompt)
        return shape(answer.geometry.model_dump()) if answer.geometry else shapely.Polygon()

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
        self._submit(action, {"id": uuid4().hex, "created": [_drawn(drawn, **fields)]})

    def _submit(self, action: str, change: dict[str, Any]) -> None:
        changes.apply(self.row, ChangeSetIn.model_validate(change))
        self.actions[action] += 1

    def outlines(self) -> Shapes:
        return {key: a.geometry for key, a in annotations.load(self.row).items() if a.is_outline}

    def _under(self, area: BaseGeometry) -> list[BaseGeometry]:
        return [self.objects[i] for i in sorted(self._tree.query(area, "intersects"))]

    def _match(self, area: BaseGeometry) -> float:
        return max((overlap(area, real) for real in self._under(area)), default=0)

    def _missed(self, objects: list[BaseGeometry], proposals: Shapes) -> list[BaseGeometry]:
        wanted = [real for real in objects if self._attempts[real] < 3]
        return unmatched(wanted, [*proposals.values(), *self.outlines().values()])


def _is_meant(real: BaseGeometry, proposal: BaseGeometry) -> bool:
    return real.intersection(proposal).area > 0.4 * min(real.area, proposal.area)


def _drawn(drawn: BaseGeometry, **fields: str) -> dict[str, Any]:
    drawn = LineString(drawn) if isinstance(drawn, shapely.LinearRing) else drawn
    return {"id": uuid4().hex, "geometry": mapping(drawn)} | fields


def _seam(first: BaseGeometry, second: BaseGeometry) -> LineString:
    """The long axis of the area where two objects meet."""
    reach = first.distance(second) + 2
    contact = first.buffer(reach).intersection(second.buffer(reach))
    corners = shapely.get_coordinates(contact.minimum_rotated_rectangle)
    middles = (corners[:4] + corners[1:]) / 2
    return max(LineString(middles[::2]), LineString(middles[1::2]), key=shapely.length)
