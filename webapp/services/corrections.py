"""Turn a correcting stroke into a change set. Nothing is written here."""

from typing import Any
from uuid import uuid4

import shapely
from shapely import LineString, Point
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.reviewing import edits
from edgewise.reviewing.redraw import redraw
from webapp.schemas.review import CorrectionIn, CorrectionOut
from webapp.services import annotations, pixels, projects, snapping
from webapp.tables import ImageRow

_GRAZED = 0.03
"""A neighbouring proposal that changes by less than this share has not been looked at, and stays a proposal."""


def correct(row: ImageRow, request: CorrectionIn) -> CorrectionOut:
    """Apply a tool to the outlines and proposals under its stroke. Proposals that change become outlines."""
    try:
        return CorrectionOut(change=_change_set(row, request), reason=None)
    except InputError as error:
        return CorrectionOut(change=None, reason=str(error))


def _change_set(row: ImageRow, request: CorrectionIn) -> dict[str, Any]:
    revisions = annotations.revisions(row)
    known = annotations.load(row)
    frame = row.height, row.width
    seen = {p.id: geometry.clean_polygon(shape(p.geometry.model_dump()), frame) for p in request.proposals}
    objects = {key: Annotation(area, origin="proposed") for key, area in seen.items() if not area.is_empty}
    objects |= {key: a for key, a in known.items() if a.is_outline and key in revisions}
    stroke = LineString(request.stroke) if len(request.stroke) > 1 else Point(request.stroke[0])
    keys = _near(objects, stroke)
    shapes = [objects[key].geometry for key in keys]
    preferred = keys.index(request.selected) if request.selected in keys else None
    excluded = [a.geometry for a in known.values() if a.kind == "excluded"]

    if request.snap and request.tool != "merge" and stroke.length > 0:
        try:
            changed = _apply(request.tool, shapes, _snapped(row, request, excluded), preferred, frame)
        except InputError:  # the boundary leads elsewhere; what was drawn still counts
            changed = _apply(request.tool, shapes, stroke, preferred, frame)
    else:
        changed = _apply(request.tool, shapes, stroke, preferred, frame)

    created, updated, deleted = [], [], []
    for rank, (index, pieces) in enumerate(changed.items()):
        key, old = keys[index], objects[keys[index]]
        pieces = [geometry.clean_polygon(piece, frame) for piece in pieces]
        drawn = [{"geometry": mapping(piece), "origin": "edited"} for piece in pieces if not piece.is_empty]
        if old.origin != "proposed":
            reference = {"id": key, "revision": revisions[key]}
            updated += [reference | piece for piece in drawn[:1]]
            deleted += [] if drawn else [reference]
            drawn = drawn[1:]
        elif request.tool == "redraw" and rank and _grazed(old.geometry, pieces):
            continue
        created += [{"id": uuid4().hex, "class_name": old.class_name} | piece for piece in drawn]
    label = request.tool.capitalize()
    return {"id": uuid4().hex, "label": label, "created": created, "updated": updated, "deleted": deleted}


def _near(objects: dict[str, Annotation], stroke: BaseGeometry) -> list[str]:
    """The objects round the stroke, and their neighbours."""
    tree = shapely.STRtree([a.geometry for a in objects.values()])
    touched = tree.geometries[tree.query(stroke.envelope.buffer(8))]
    keys = list(objects)
    return [
        keys[i] for i in sorted(tree.query(shapely.GeometryCollection([stroke, *touched]).envelope.buffer(2)))
    ]


def _snapped(row: ImageRow, request: CorrectionIn, excluded: list[BaseGeometry]) -> BaseGeometry:
    piece = Annotation(LineString(request.stroke), kind="boundary", zoom=request.zoom)
    snapper = snapping.snapper(projects.get(row.project_id))
    return snapper.snap(pixels.open_image(row), piece, excluded).outline.geometry


def _apply(
    tool: str, shapes: list[BaseGeometry], stroke: BaseGeometry, preferred: int | None, frame: tuple[int, int]
) -> edits.Replacements:
    if stroke.length == 0:
        if tool == "hole":
            return edits.fill_hole(shapes, stroke.centroid)
        raise InputError(f"Drag to {tool}: a click is not enough.")
    if tool == "hole":
        return edits.cut_hole(shapes, geometry.clean_polygon(stroke, frame))
    if tool == "redraw":
        return redraw(shapes, stroke, preferred=preferred)
    return edits.split(shapes, stroke) if tool == "split" else edits.merge(shapes, stroke)


def _grazed(old: BaseGeometry, pieces: list[BaseGeometry]) -> bool:
    return shapely.union_all([shapely.Polygon(), *pieces]).symmetric_difference(old).area < _GRAZED * old.area
