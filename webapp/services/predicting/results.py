"""An image's result: its reviewed outlines, plus the proposals that remain."""

import json
from dataclasses import replace
from typing import Any

import shapely

from edgewise.annotations import Annotation
from edgewise.editing.remaining_proposals import remaining
from edgewise.runtime.progress import Progress, heartbeat, silent
from edgewise.tiling import Tile

from ...tables import ModelVersion, OnPlane
from .. import images, models
from ..annotating import annotations
from . import predictions

MOST_IN_VIEW = 20_000
"""Once a view of a large image has this many proposals, its outer parts are left out."""
_UNKNOWN_DOUBT = 0.5

Stored = dict[str, Annotation]
"""A plane's annotations, where they are to be those of an earlier moment."""


def found(row: OnPlane, version: ModelVersion, progress: Progress = silent) -> dict[str, Annotation]:
    """Return all that a model proposes, whatever has been reviewed, in the order of its labels."""
    tiles, proposed = predictions.plan(row, version), dict[str, Annotation]()
    for done, tile in enumerate(tiles):
        progress(done / len(tiles))
        proposed |= predictions.piece(row, version, tile).proposals
    return proposed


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
    return _remaining(row, found(row, version, progress) if version else {}, stored)


def result(
    row: OnPlane,
    version: ModelVersion | None,
    progress: Progress = silent,
    *,
    with_proposals: bool = True,
    stored: Stored | None = None,
) -> dict[str, Annotation]:
    """Remaining proposals, then outlines, regions and checks, with the objects in label order."""
    regions, stored = ("excluded", "complete", "check"), annotations.load(row) if stored is None else stored
    reviewed = {id: each for id, each in stored.items() if each.is_outline or each.kind in regions}
    return (proposals(row, version, progress, stored=stored) if with_proposals else {}) | reviewed


def in_view(
    row: OnPlane, view: shapely.Polygon, seconds: float, *, ahead: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """Return a `ProposalsOut` of what is ready within `seconds`: other fields, and proposals as JSON."""
    version = models.current(row.project_id)
    if version is None:
        return {"model_id": None, "revision": row.revision, "pending": 0, "omitted": 0}, _as_json(
            _remaining(row, {})
        )
    visible = predictions.plan(row, version, view)
    wanted = _as_many_as_can_be_shown(row, version, visible)
    pieces = predictions.wait_for_tiles(row, version, wanted, seconds, ahead=ahead)
    heartbeat()
    row = images.get_plane(row.id, row.plane)  # The user may have worked on during the wait.
    if not ahead:
        predictions.note_viewed(row)
    proposed = {id: proposal for piece in pieces for id, proposal in piece.proposals.items()}
    finished = sum(not piece.is_draft for piece in pieces)
    counts = {"pending": len(wanted) - finished, "omitted": len(visible) - len(wanted)}
    return {"model_id": version.id, "revision": row.revision, **counts}, _as_json(_remaining(row, proposed))


def _remaining(
    row: OnPlane, proposed: dict[str, Annotation], stored: Stored | None = None
) -> dict[str, Annotation]:
    """What is still open of the model's proposals and of the imported ones, which they give way to."""
    stored = annotations.load(row) if stored is None else stored
    settled = [each for each in stored.values() if each.origin != "proposed"]
    imported = remaining(
        {id: each for id, each in stored.items() if each.is_result and not each.is_outline}, settled
    )
    taken = [replace(each, origin="imported") for each in imported.values()]
    return remaining(proposed, settled + taken) | imported


def _as_json(proposals: dict[str, Annotation]) -> list[str]:
    shapes = annotations.geojson([proposal.geometry for proposal in proposals.values()])
    return [
        f'{{"id":"{id}","doubt":{_UNKNOWN_DOUBT if each.doubt is None else each.doubt:.4f},'
        f'"class_name":{json.dumps(each.class_name)},"geometry":{shape}}}'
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
