"""An image's result: its reviewed outlines, plus the proposals that remain."""

import json
from dataclasses import replace
from typing import Any

import shapely

from edgewise.annotations import Annotation
from edgewise.editing.remaining_proposals import remaining
from edgewise.errors import InputError
from edgewise.runtime.progress import Progress, heartbeat, silent, tracked
from edgewise.tiling import Tile

from ...database import db
from ...schemas.overlays import FoundClass, FoundClassesOut
from ...tables import ModelVersion, OnPlane
from .. import classes, images, models
from ..annotating import annotations
from ..imaging import pixels
from . import classifying, predictions

MOST_IN_VIEW = 20_000
"""Once a view of a large image has this many proposals, its outer parts are left out."""
Stored = dict[str, Annotation]
"""A plane's annotations, where they are to be those of an earlier moment."""


def found(row: OnPlane, version: ModelVersion, progress: Progress = silent) -> dict[str, Annotation]:
    """Return all that a model proposes, whatever has been reviewed, in the order of its labels."""
    tiles, proposed = predictions.plan(row, version), dict[str, Annotation]()
    for tile in tracked(tiles, progress):
        proposed |= classed(row, version, [predictions.piece(row, version, tile)])
    return proposed


def classed(row: OnPlane, version: ModelVersion, pieces: list[predictions.Piece]) -> dict[str, Annotation]:
    """Return the pieces' proposals with their predicted classes."""
    return {
        id: each
        for piece in pieces
        for id, each in classifying.predicted(row, version, piece.proposals, draft=piece.is_draft).items()
    }


def is_ready(row: OnPlane, version: ModelVersion | None) -> bool:
    """Return whether the result can be had without running the model."""
    if version is None or row.complete:
        return True
    return all(predictions.is_ready(row, version, tile) for tile in predictions.plan(row, version))


def proposals(
    row: OnPlane, version: ModelVersion | None, progress: Progress = silent, *, stored: Stored | None = None
) -> dict[str, Annotation]:
    """Return the remaining proposals of the whole image, by id: the model's, and those that were imported."""
    if row.complete:
        return {}
    return still_open(row, found(row, version, progress) if version else {}, stored)


def proposals_in(row: OnPlane, version: ModelVersion | None, box: shapely.Polygon) -> list[Annotation]:
    """Return the remaining proposals whose centroid lies in a box. The model runs only on tiles near it."""
    if row.complete:
        return []
    proposed: dict[str, Annotation] = {}
    if version:
        margin = models.load_for(row, version).suited_to(pixels.open_image(row)).margin
        tiles = predictions.plan(row, version, box.buffer(margin))
        proposed = classed(row, version, [predictions.piece(row, version, tile) for tile in tiles])
    near = {id: each for id, each in proposed.items() if box.intersects(each.geometry.envelope)}
    return [each for each in still_open(row, near).values() if box.covers(each.geometry.centroid)]


def result(
    row: OnPlane,
    version: ModelVersion | None,
    progress: Progress = silent,
    *,
    with_proposals: bool = True,
    with_thresholds: bool = True,
    stored: Stored | None = None,
) -> dict[str, Annotation]:
    """Remaining proposals, then outlines, regions and checks, with the objects in label order."""
    regions, stored = ("excluded", "complete", "check"), annotations.load(row) if stored is None else stored
    reviewed = {id: each for id, each in stored.items() if each.is_outline or each.kind in regions}
    remaining = proposals(row, version, progress, stored=stored) if with_proposals else {}
    shapes = remaining | classifying.predicted(row, version, reviewed)
    return classifying.ruled(row, shapes) if with_thresholds else shapes


def in_view(
    row: OnPlane, view: shapely.Polygon, seconds: float, *, ahead: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Return a `ProposalsOut` of what is ready within `seconds`: other fields, and proposals as JSON."""
    version = models.current(row.project_id)
    if version is None:
        fields = {"model_id": None, "revision": row.revision, "pending": 0, "omitted": 0}
        return fields, _as_json(row, still_open(row, {}))
    visible = predictions.plan(row, version, view)
    wanted = _as_many_as_can_be_shown(row, version, visible)
    pieces = predictions.wait_for_tiles(row, version, wanted, seconds, ahead=ahead)
    heartbeat()
    row = images.get_plane(row.id, row.plane)  # The user may have worked on during the wait.
    if not ahead:
        predictions.note_viewed(row)
    shown = _as_json(row, still_open(row, classed(row, version, pieces)))
    finished = sum(not piece.is_draft for piece in pieces)
    counts = {"pending": len(wanted) - finished, "omitted": len(visible) - len(wanted)}
    return {"model_id": version.id, "revision": row.revision, **counts}, shown


def classes_in_view(row: OnPlane, model_id: int | None, view: shapely.Polygon) -> FoundClassesOut:
    """Return the classes of the proposals that are ready, and of the outlines. No tile is waited for."""
    version = db.session.get(ModelVersion, model_id or 0)
    if version is None or version.project_id != row.project_id:
        version = models.current(row.project_id)
    proposed: dict[str, Annotation] = {}
    if version:
        wanted = _as_many_as_can_be_shown(row, version, predictions.plan(row, version, view))
        wanted.sort(key=lambda tile: (tile[0].start, tile[1].start))  # as they are measured for the tables
        proposed = classed(row, version, predictions.ready_pieces(row, version, wanted))
    catalogue = classes.of(row.project_id)
    ids, ruled, obstacle = catalogue.ids, dict[str, Annotation](), None
    stored = annotations.load(row)
    settled = result(row, version, with_proposals=False, with_thresholds=False, stored=stored)
    rules: dict[str | None, int] = {each.name: each.id for each in catalogue.live if each.threshold}
    if rules:
        proposed = still_open(row, proposed)
        try:
            ruled = classifying.ruled_in_view(row, proposed | settled, view)
        except InputError as error:
            obstacle = str(error)
    found = {}
    for id, each in (proposed | settled).items():
        if each.is_result:
            is_given = each.is_outline and stored.get(id, each).class_name
            own = None if is_given else ids.get(each.class_name or "")
            shown = rules.get(ruled.get(id, each).class_name)
            found[id] = FoundClass(class_id=own, doubt=each.class_doubt, ruled=shown)
    return FoundClassesOut(classes=found, obstacle=obstacle)


def still_open(
    row: OnPlane, proposed: dict[str, Annotation], stored: Stored | None = None
) -> dict[str, Annotation]:
    """Return what is still open of the model's proposals and of the imported ones, which they give way to."""
    stored = annotations.load(row) if stored is None else stored
    settled = [each for each in stored.values() if each.origin != "proposed"]
    imported = remaining(
        {id: each for id, each in stored.items() if each.is_result and not each.is_outline}, settled
    )
    taken = [replace(each, origin="imported") for each in imported.values()]
    return remaining(proposed, settled + taken) | imported


def _as_json(row: OnPlane, proposals: dict[str, Annotation]) -> list[str]:
    ids = classes.of(row.project_id).ids
    shapes = annotations.geojson([proposal.geometry for proposal in proposals.values()])
    return [
        f'{{"id":"{id}","doubt":{"null" if each.doubt is None else round(each.doubt, 4)},'
        f'"class_name":{json.dumps(each.class_name)},"class_id":{ids.get(each.class_name or "", "null")},'
        f'"class_doubt":{json.dumps(each.class_doubt)},"geometry":{shape}}}'
        for (id, each), shape in zip(proposals.items(), shapes, strict=True)
    ]


def _as_many_as_can_be_shown(row: OnPlane, version: ModelVersion, tiles: list[Tile]) -> list[Tile]:
    count = 0
    for taken, tile in enumerate(tiles, 1):
        if predictions.is_ready(row, version, tile):
            count += len(predictions.piece(row, version, tile).proposals)
        if count >= MOST_IN_VIEW:
            return tiles[:taken]
    return tiles
