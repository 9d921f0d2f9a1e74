"""What the model's maps say round the cursor: the live wire, and where to look next."""

from base64 import b64encode
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry import mapping

from edgewise.guidance.review_history import Visit, spot_check_advice
from edgewise.guidance.review_queue import review_queue, search_area
from edgewise.snapping.livewire import wire_tree

from ...schemas.review import PlaceOut, PlacesOut, PlacesQuery, SpotQuery, VisitIn, WireOut
from ...state import memory
from ...tables import OnPlane
from .. import images, models, projects
from ..annotating import annotations
from . import map_caches, predictions, results

_WIRE_REACH = 110
_VISITS_KEPT = 2000
_FROM_OTHER_IMAGES = 8  # visits; so few that a kind of place which was given up gets another chance


class _Visited(NamedTuple):
    where: tuple[int, int]  # the image's id, and its plane
    point: shapely.Point
    visit: Visit


def wire_from(row: OnPlane, spot: SpotQuery) -> WireOut:
    """Return the tree of cheapest paths to an anchor."""
    version = models.current(row.project_id)
    view = map_caches.of(row, version, inner=spot.inner).view((spot.x, spot.y), _WIRE_REACH, zoom=spot.zoom)
    height, width = view.boundary.shape
    anchor = np.clip(np.round(view.to_points((spot.x, spot.y))), 0, [height - 1, width - 1])
    steps = wire_tree(view.boundary, (int(anchor[0]), int(anchor[1])))
    return WireOut(
        corner=view.to_xy(np.zeros(2)).tolist(),
        step=view.window.downscale,
        width=width,
        height=height,
        steps=b64encode(steps.tobytes()).decode(),
        strength=b64encode((255 * view.boundary).astype(np.uint8).tobytes()).decode(),
        learned=version is not None,
    )


def note_visit(row: OnPlane, told: VisitIn) -> None:
    """Remember what came of a place, for as long as the server runs."""
    visited = memory().visits.setdefault(row.project_id, [])
    visited.append(
        _Visited(
            (row.id, row.plane), shapely.Point(told.point), Visit(told.is_proposal, told.signs, told.paid)
        )
    )
    del visited[:-_VISITS_KEPT]


def next_places(row: OnPlane, near: PlacesQuery) -> PlacesOut:
    """Return what is left to review in an image, or round a point of a large one, the most useful first."""
    version = models.current(row.project_id)
    if version is None or row.complete:
        return PlacesOut(places=[])
    seen = map_caches.of(row, version, exact=True)
    area = search_area(seen, near.x, near.y)
    pieces = [predictions.piece(row, version, tile) for tile in predictions.plan(row, version, area.box)]
    stored = annotations.load(row)
    still_open = results.still_open(row, results.classed(row, version, pieces), stored)
    proposals = {id: each for id, each in still_open.items() if each.doubt is not None}  # A mask's have none.
    settled = [each for id, each in stored.items() if id not in proposals]
    ids, visited = list(proposals), list[_Visited](memory().visits.get(row.project_id, []))
    here = [each for each in visited if each.where == (row.id, row.plane)]
    elsewhere = [each for each in visited if each.where != (row.id, row.plane)][-_FROM_OTHER_IMAGES:]
    passed = shapely.multipoints(
        [each.point for each in here if not (each.visit.is_proposal or each.visit.paid)] or np.empty((0, 2))
    )
    queue = review_queue(
        seen, settled, list(proposals.values()), area, [each.visit for each in elsewhere + here]
    )
    queue = [place for place in queue if place.proposal is not None or not place.area.intersects(passed)]

    unfinished = (each for each in images.listing(projects.get(row.project_id)) if not each.complete)
    work = sum(each.width * each.height for each in unfinished) / min(area.box.area, row.width * row.height)
    objects = len(proposals) + sum(each.is_outline for each in settled)
    return PlacesOut(
        advice=spot_check_advice(sum(place.worth for place in queue), objects, work),
        places=[
            PlaceOut(
                proposal_id=None if place.proposal is None else ids[place.proposal],
                geometry=mapping(place.area),
                point=place.area.point_on_surface().coords[0],
                worth=place.worth,
                reason=place.reason,
                signs=place.signs,
            )
            for place in queue[: near.limit]
        ],
    )
