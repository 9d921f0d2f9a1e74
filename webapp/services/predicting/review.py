"""What the model's maps say round the cursor: the live wire, and where to look next."""

from base64 import b64encode

import numpy as np
from shapely.geometry import mapping

from edgewise.editing.remaining_proposals import remaining
from edgewise.guidance.review_queue import review_queue, search_area
from edgewise.snapping.livewire import wire_tree

from ...schemas.review import PlaceOut, PlacesOut, PlacesQuery, SpotQuery, WireOut
from ...tables import OnPlane
from .. import models
from ..annotating import annotations
from . import map_caches, predictions, results

_WIRE_REACH = 110


def wire_from(row: OnPlane, spot: SpotQuery) -> WireOut:
    """Return the tree of cheapest paths to an anchor."""
    version = models.current(row.project_id)
    view = map_caches.of(row, version).view((spot.x, spot.y), _WIRE_REACH, zoom=spot.zoom)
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


def next_places(row: OnPlane, near: PlacesQuery) -> PlacesOut:
    """Return what is left to review in an image, or round a point of a large one, the most useful first."""
    version = models.current(row.project_id)
    if version is None or row.complete:
        return PlacesOut(places=[])
    seen, settled = map_caches.of(row, version, exact=True), list(annotations.load(row).values())
    area = search_area(seen, near.x, near.y)
    pieces = [predictions.piece(row, version, tile) for tile in predictions.plan(row, version, area.box)]
    proposals = remaining(results.classed(row, version, pieces), settled)
    ids = list(proposals)
    return PlacesOut(
        places=[
            PlaceOut(
                proposal_id=None if place.proposal is None else ids[place.proposal],
                geometry=mapping(place.area),
                point=place.area.point_on_surface().coords[0],
                worth=place.worth,
                reason=place.reason,
            )
            for place in review_queue(seen, settled, list(proposals.values()), area)[: near.limit]
        ]
    )
