"""The click tool: the outlines that a prompt may mean, with SAM made ready round it in the background."""

from functools import partial

import numpy as np
import shapely
from shapely.geometry import mapping

from edgewise.annotations import Annotation
from edgewise.editing.click_to_outline import pick
from edgewise.editing.clicking.prompt import Prompt
from edgewise.editing.clicking.sam_prompts import SamPyramid
from edgewise.editing.clicking.surroundings import Scene
from edgewise.editing.remaining_proposals import remaining
from edgewise.errors import InputError
from edgewise.geometry import clean_polygon
from edgewise.pretrained import weights

from ...scheduler import EMBEDDING
from ...schemas.review import PickIn, PickOut
from ...state import scheduler
from ...tables import OnPlane
from .. import models, projects
from ..annotating import annotations, strokes
from . import map_caches, predictions

_AHEAD = 6  # typical diameters round the pointer, in which SAM is made ready
_VERSIONS_BEHIND = 2


def object_at(row: OnPlane, request: PickIn) -> PickOut:
    """Return the outlines that clicks or a box would give, or why they would give none."""
    stored, is_pending = _on_level(annotations.load(row), inner=request.inner), False
    taken = [
        a.geometry
        for id, a in stored.items()
        if id != request.replaces and (a.is_outline or a.kind == "excluded")
    ]
    try:
        prompt, map_cache = (
            _prompt_of(row, request),
            map_caches.of(row, models.current(row.project_id), inner=request.inner),
        )
        near = shapely.box(*prompt.bounds).buffer(2 * Scene(map_cache, zoom=request.zoom).reach)
        scene = Scene(
            map_cache,
            taken,
            _proposals_in(row, near, list(stored.values()), inner=request.inner),
            request.zoom,
        )
        sam = None
        if projects.settings_of(projects.get(row.project_id)).wants_sam and weights.is_here():
            sam = SamPyramid.of(scene.stretched, scene.size)
            is_pending = _prepare(row, sam, prompt.bounds, _AHEAD * scene.size)
        first, *others = map(mapping, pick(scene, prompt, sam))
    except InputError as error:
        return PickOut(geometry=None, alternatives=[], reason=str(error), pending=False)
    return PickOut.model_validate(
        {"geometry": first, "alternatives": others, "reason": None, "pending": is_pending}
    )


def _on_level(shapes: dict[str, Annotation], *, inner: bool) -> dict[str, Annotation]:
    return {id: each for id, each in shapes.items() if each.kind != "object" or bool(each.inside) == inner}


def _prompt_of(row: OnPlane, request: PickIn) -> Prompt:
    said = {(click.x, click.y): click.inside for click in request.clicks}  # The last word on a spot counts.
    inside, outside = (tuple(xy for xy in said if said[xy] == wanted) for wanted in (True, False))
    if request.outline is None:
        if not (inside or request.box):
            raise InputError("Click inside the object, or drag a box round it.")
        return Prompt(inside, outside, request.box and _within(row, request.box))
    outline = clean_polygon(strokes.shape_of(request.outline), (row.height, row.width))
    if not (outline and request.clicks):
        raise InputError("To change an outline, click on the part to add or to take away.")
    return Prompt(inside, outside, outline=outline, latest=(request.clicks[-1].x, request.clicks[-1].y))


def _within(row: OnPlane, box: tuple[float, ...]) -> tuple[float, float, float, float]:
    (left, top), (right, bottom) = (
        np.sort(np.reshape(box, (2, 2)), axis=0).clip(0, (row.width, row.height)).tolist()
    )
    if min(right - left, bottom - top) < 2:
        raise InputError("Drag from one corner of the object to the opposite one.")
    return left, top, right, bottom


def _proposals_in(
    row: OnPlane, area: shapely.Polygon, settled: list[Annotation], *, inner: bool
) -> list[Annotation]:
    """Those that are on show: the page keeps the last model's until the new one has run."""
    current = models.current(row.project_id)
    if current is None or not area.intersects(shapely.box(0, 0, row.width, row.height)):
        return []
    earlier = [each for each in models.listing(projects.get(row.project_id)) if each.id < current.id]
    for version in (current, *earlier[:_VERSIONS_BEHIND]):
        if pieces := predictions.ready_pieces(row, version, predictions.plan(row, version, area)):
            found = [each for piece in pieces for each in _on_level(piece.proposals, inner=inner).values()]
            near = {str(index): each for index, each in enumerate(_meeting(found, area))}
            return list(remaining(near, _meeting(settled, area)).values())
    return []


def _meeting(shapes: list[Annotation], area: shapely.Polygon) -> list[Annotation]:
    return [shapes[index] for index in shapely.STRtree([each.geometry for each in shapes]).query(area)]


def _prepare(row: OnPlane, sam: SamPyramid, bounds: np.ndarray, ahead: float) -> bool:
    """Queue the embeddings round a prompt, its own first. Returns whether any of those is missing."""
    own = sam.missing(bounds)
    for mosaic, tile in reversed(own + sam.missing(bounds + np.repeat([-ahead, ahead], 2))):
        scheduler().submit(EMBEDDING, (row.id, row.plane, *mosaic.key, tile), partial(mosaic.encoded, tile))
    return bool(own)
