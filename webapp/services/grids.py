"""How tracings snap, for the grid layer and the inspector. It is worked out again, not stored."""

from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry import mapping

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.geometry import to_xy
from edgewise.snapping.strokes import Snapped
from webapp.errors import NotFound
from webapp.schemas.overlays import GridOut, GridsOut, InspectionOut
from webapp.services import annotations, projects, snapping
from webapp.state import Recent, per_app
from webapp.tables import ImageRow

_MOST_GRIDS = 60

_grids = per_app(lambda: Recent[GridOut](1000))


def in_view(row: ImageRow, view: shapely.Polygon) -> GridsOut:
    """The grids of the latest snapped tracings in view."""
    revisions = annotations.revisions(row)
    snapped = [
        (id, each)
        for id, each in annotations.load(row).items()
        if each.origin == "snapped" and each.tracing and id in revisions and each.geometry.intersects(view)
    ]

    def grid(id: str, annotation: Annotation) -> GridOut:
        key = (row.id, id, revisions[id])
        return _grids().get(key, lambda: _grid(id, revisions[id], _snap(row, annotation)))

    shown = [grid(*each) for each in snapped[-_MOST_GRIDS:]]
    return GridsOut(grids=shown, omitted=len(snapped) - len(shown))


def inspect(row: ImageRow, id: str, band: float | None) -> InspectionOut:
    state = annotations.states(row, [id]).get(id)
    if state is None:
        raise NotFound(f"there is no annotation {id} on {row.name}")
    annotation = annotations.annotation_of(state)
    if annotation.kind not in ("object", "boundary"):
        raise InputError("only outlines and pieces of boundary are snapped")
    snapped = _snap(row, replace(annotation, band=band or annotation.band))
    return InspectionOut(
        **dict(_grid(id, state["revision"], snapped)),
        outline=mapping(snapped.outline.geometry),
        curve=to_xy(snapped.curve).round(2).tolist(),
        confidence=np.round(snapped.confidence, 3).tolist(),
        path=np.round(snapped.path, 2).tolist(),
        before=_colors(snapped.before),
        after=_colors(snapped.after),
        homogeneity=snapped.homogeneity,
        band=snapped.band,
    )


def _snap(row: ImageRow, annotation: Annotation) -> Snapped:
    return snapping.snap(row, annotation, snapping.snapper(projects.get(row.project_id)))


def _grid(id: str, revision: int, snapped: Snapped) -> GridOut:
    grid, corrected = (
        to_xy(each[:, [0, -1]]).round(2).tolist() for each in (snapped.grid, snapped.corrected_grid)
    )
    return GridOut(
        id=id,
        revision=revision,
        closed=snapped.closed,
        grid=grid,
        corrected_grid=corrected,
        samples=snapped.grid.shape[1],
    )


def _colors(band: np.ndarray) -> list:
    """The first three channels as RGB; one channel is grey, and two are magenta and green."""
    return (np.clip(band[..., np.arange(3) % band.shape[2]], 0, 1) * 255).astype(np.uint8).tolist()
