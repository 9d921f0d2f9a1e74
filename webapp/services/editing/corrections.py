"""Turn a correcting stroke into a change set. Nothing is written here."""

from contextlib import suppress
from dataclasses import replace

import shapely
from shapely import LineString, Point
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.editing import split_merge
from edgewise.editing.redraw import redraw
from edgewise.editing.remaining_proposals import remaining
from edgewise.errors import InputError

from ...schemas.review import CorrectionIn, CorrectionOut
from ...tables import OnPlane
from .. import classes
from ..annotating import annotations, history, snapping, strokes

_GRAZED = 0.03
"""A neighbouring proposal that changes by less than this share stays a proposal: nobody looked at it."""


def correct(row: OnPlane, request: CorrectionIn) -> CorrectionOut:
    """Apply a tool to the outlines and proposals under its stroke. Proposals that change become outlines."""
    if request.id and history.find(row, request.id):
        return CorrectionOut(change={"id": request.id, "created": []}, consumed=[], reason=None)
    revised, size = annotations.load_revised(row), (row.height, row.width)
    outlines = {id: each for id, (_, each) in revised.items() if each.is_outline}
    catalogue = classes.of(row.project_id)
    objects = _seen_proposals(request, list(outlines.values()), size, catalogue) | outlines
    selected = objects.get(request.selected or "")
    is_inner = bool(selected.inside) if selected else request.class_id in catalogue.inner
    objects = {id: each for id, each in objects.items() if bool(each.inside) == is_inner}
    try:
        changed = _replacements(row, request, objects)
    except InputError as error:
        return CorrectionOut(change=None, consumed=[], reason=str(error))

    neighbours = list(changed)[1:] if request.tool == "redraw" else []
    merged = [objects[id] for id in changed] if request.tool == "merge" else []
    merged_class = next((each.class_name for each in merged if each.class_name), None)
    created, updated, deleted, consumed = [], [], [], []
    for id, pieces in changed.items():
        old = objects[id]
        name = old.class_name or merged_class
        fields = {"origin": "edited", "class_name": name, "class_id": catalogue.id_of(name)}
        pieces = [geometry.clean_polygon(piece, size) for piece in pieces]
        drawn = [{"geometry": mapping(piece), **fields} for piece in pieces if not piece.is_empty]
        if old.origin == "proposed":
            if id in neighbours and _grazed(old.geometry, pieces):
                continue
            consumed.append(id)
        elif drawn:
            first = drawn.pop(0)
            if name == old.class_name:  # Its stored class stays, even one that has been merged.
                del first["class_name"], first["class_id"]
            updated.append({"id": id, "revision": revised[id][0]} | first)
        else:
            deleted.append({"id": id, "revision": revised[id][0]})
        created += [{"id": history.new_id()} | piece for piece in drawn]
    edit = {"label": request.tool.capitalize(), "created": created, "updated": updated, "deleted": deleted}
    return CorrectionOut(change={"id": request.id or history.new_id()} | edit, consumed=consumed, reason=None)


def _seen_proposals(
    request: CorrectionIn, outlines: list[Annotation], size: tuple[int, int], catalogue: classes.Catalogue
) -> dict[str, Annotation]:
    """The proposals as the user saw them, less what an outline or a highlighted one has taken."""
    seen: dict[str, Annotation] = {}
    for highlighted in True, False:
        proposed = {
            each.id: Annotation(area, origin="proposed", **catalogue.marks(each.class_id))
            for each in request.proposals
            if each.highlighted == highlighted
            and not (area := geometry.clean_polygon(strokes.shape_of(each.geometry), size)).is_empty
        }
        above = [replace(each, origin="accepted") for each in seen.values()]
        seen |= remaining(proposed, outlines + above)
    return seen


def _replacements(
    row: OnPlane, request: CorrectionIn, objects: dict[str, Annotation]
) -> dict[str, list[BaseGeometry]]:
    stroke = LineString(request.stroke) if len(request.stroke) > 1 else Point(request.stroke[0])
    ids = _near(objects, stroke)
    shapes = [objects[id].geometry for id in ids]
    preferred = ids.index(request.selected) if request.selected in ids else None

    def apply(line: BaseGeometry) -> dict[str, list[BaseGeometry]]:
        changed = _apply(request.tool, shapes, line, preferred, (row.height, row.width))
        return {ids[index]: pieces for index, pieces in changed.items()}

    if request.snap and request.tool != "merge" and stroke.length > 0:
        with suppress(InputError):  # if the boundary leads elsewhere, what was drawn still counts
            return apply(_snapped(row, request, next((objects[id].inside for id in ids), None)))
    return apply(stroke)


def _near(objects: dict[str, Annotation], stroke: BaseGeometry) -> list[str]:
    """The objects round the stroke, and their neighbours."""
    tree = shapely.STRtree([a.geometry for a in objects.values()])
    touched = tree.geometries[tree.query(stroke.envelope.buffer(8))]
    around = shapely.GeometryCollection([stroke, *touched]).envelope.buffer(2)
    ids = list(objects)
    return [ids[index] for index in sorted(tree.query(around))]


def _snapped(row: OnPlane, request: CorrectionIn, inside: str | None) -> BaseGeometry:
    line, plane = LineString(request.stroke), row.annotation_plane
    piece = Annotation(line, "boundary", plane=plane, zoom=request.zoom, inside=inside)
    return snapping.snap(row, piece).outline.geometry


def _apply(
    tool: str, shapes: list[BaseGeometry], stroke: BaseGeometry, preferred: int | None, size: tuple[int, int]
) -> split_merge.Replacements:
    if stroke.length == 0:
        if tool == "hole":
            return split_merge.fill_hole(shapes, stroke.centroid)
        raise InputError(f"Drag to {tool}: a click is not enough.")
    if tool == "hole":
        return split_merge.cut_hole(shapes, geometry.clean_polygon(stroke, size))
    if tool == "redraw":
        return redraw(shapes, stroke, preferred=preferred)
    return split_merge.split(shapes, stroke) if tool == "split" else split_merge.merge(shapes, stroke)


def _grazed(old: BaseGeometry, pieces: list[BaseGeometry]) -> bool:
    return shapely.union_all(pieces).symmetric_difference(old).area < _GRAZED * old.area
