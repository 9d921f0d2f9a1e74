"""Turn a correcting stroke into a change set. Nothing is written here."""

from contextlib import suppress

import shapely
from shapely import LineString, Point
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.reviewing import edits
from edgewise.reviewing.redraw import redraw
from webapp.schemas.review import CorrectionIn, CorrectionOut
from webapp.services import annotations, history, projects, snapping, strokes
from webapp.tables import ImageRow

_GRAZED = 0.03
"""A neighbouring proposal that changes by less than this share stays a proposal: nobody looked at it."""


def correct(row: ImageRow, request: CorrectionIn) -> CorrectionOut:
    """Apply a tool to the outlines and proposals under its stroke. Proposals that change become outlines."""
    revisions, frame = annotations.revisions(row), (row.height, row.width)
    seen = {p.id: geometry.clean_polygon(strokes.shape_of(p.geometry), frame) for p in request.proposals}
    objects = {key: Annotation(area, origin="proposed") for key, area in seen.items() if not area.is_empty}
    objects |= {key: a for key, a in annotations.load(row).items() if a.is_outline and key in revisions}
    try:
        changed = _replacements(row, request, objects)
    except InputError as error:
        return CorrectionOut(change=None, consumed=[], reason=str(error))

    created, updated, deleted, consumed = [], [], [], []
    for rank, (key, pieces) in enumerate(changed.items()):
        old = objects[key]
        pieces = [geometry.clean_polygon(piece, frame) for piece in pieces]
        drawn = [{"geometry": mapping(piece), "origin": "edited"} for piece in pieces if not piece.is_empty]
        if old.origin != "proposed":
            reference = {"id": key, "revision": revisions[key]}
            updated += [reference | piece for piece in drawn[:1]]
            deleted += [] if drawn else [reference]
            drawn = drawn[1:]
        elif request.tool == "redraw" and rank and _grazed(old.geometry, pieces):
            continue
        else:
            consumed.append(key)
        created += [{"id": history.new_id(), "class_name": old.class_name} | piece for piece in drawn]
    edit = {"label": request.tool.capitalize(), "created": created, "updated": updated, "deleted": deleted}
    return CorrectionOut(change={"id": history.new_id()} | edit, consumed=consumed, reason=None)


def _replacements(
    row: ImageRow, request: CorrectionIn, objects: dict[str, Annotation]
) -> dict[str, list[BaseGeometry]]:
    stroke = LineString(request.stroke) if len(request.stroke) > 1 else Point(request.stroke[0])
    keys = _near(objects, stroke)
    shapes = [objects[key].geometry for key in keys]
    preferred = keys.index(request.selected) if request.selected in keys else None

    def apply(line: BaseGeometry) -> dict[str, list[BaseGeometry]]:
        changed = _apply(request.tool, shapes, line, preferred, (row.height, row.width))
        return {keys[index]: pieces for index, pieces in changed.items()}

    if request.snap and request.tool != "merge" and stroke.length > 0:
        with suppress(InputError):  # if the boundary leads elsewhere, what was drawn still counts
            return apply(_snapped(row, request))
    return apply(stroke)


def _near(objects: dict[str, Annotation], stroke: BaseGeometry) -> list[str]:
    """The objects round the stroke, and their neighbours."""
    tree = shapely.STRtree([a.geometry for a in objects.values()])
    touched = tree.geometries[tree.query(stroke.envelope.buffer(8))]
    keys = list(objects)
    return [
        keys[i] for i in sorted(tree.query(shapely.GeometryCollection([stroke, *touched]).envelope.buffer(2)))
    ]


def _snapped(row: ImageRow, request: CorrectionIn) -> BaseGeometry:
    plane = row.plane if row.planes > 1 else None
    piece = Annotation(LineString(request.stroke), kind="boundary", plane=plane, zoom=request.zoom)
    return snapping.snap(row, piece, snapping.snapper(projects.get(row.project_id))).outline.geometry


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
    return shapely.union_all(pieces).symmetric_difference(old).area < _GRAZED * old.area
