"""How tracings snap, for the grid layer and the inspector. It is worked out again, not stored."""

from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry import mapping

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.geometry import to_xy
from edgewise.image import display
from edgewise.image.scaled_window import bilinear
from edgewise.snapping.strokes import Snapped

from ...errors import NotFound
from ...schemas.overlays import GridOut, GridsOut, InspectionOut
from ...state import memory
from ...tables import OnPlane
from ..imaging import pixels
from . import annotations, snapping

_MOST_GRIDS = 60
_BAND_WINDOW = 1024  # The band of a larger tracing is shown from a thinned image.


def in_view(row: OnPlane, view: shapely.Polygon) -> GridsOut:
    """Return the grids of the latest snapped tracings in view."""
    snapped = [
        (id, revision, each)
        for id, (revision, each) in annotations.load_revised(row).items()
        if each.origin == "snapped" and each.tracing and each.geometry.intersects(view)
    ]

    def grid(id: str, revision: int, annotation: Annotation) -> GridOut:
        key = row.id, id, revision
        return memory().snapping_grids.get(key, lambda: _grid(id, revision, snapping.snap(row, annotation)))

    shown = [grid(*each) for each in snapped[-_MOST_GRIDS:]]
    return GridsOut(grids=shown, omitted=len(snapped) - len(shown))


def inspect(row: OnPlane, id: str, band: float | None) -> InspectionOut:
    """Return what snapping sees along one tracing, and where it would put the outline."""
    state = annotations.states(row, [id]).get(id)
    if state is None:
        raise NotFound(f"there is no annotation {id} on {row.name}")
    annotation = annotations.annotation_of(state)
    if annotation.kind not in ("object", "boundary"):
        raise InputError("only outlines and pieces of boundary are snapped")
    snapped = snapping.snap(row, replace(annotation, band=band or annotation.band))
    return InspectionOut(
        **dict(_grid(id, state["revision"], snapped)),
        outline=mapping(snapped.outline.geometry),
        curve=to_xy(snapped.curve).round(2).tolist(),
        confidence=np.round(snapped.confidence, 3).tolist(),
        path=np.round(snapped.path, 2).tolist(),
        before=_colors(row, snapped.grid),
        after=_colors(row, snapped.corrected_grid),
        homogeneity=snapped.homogeneity,
        band=snapped.band,
    )


def _grid(id: str, revision: int, snapped: Snapped) -> GridOut:
    grid, moved = (to_xy(g[:, [0, -1]]).round(2).tolist() for g in (snapped.grid, snapped.corrected_grid))
    closed, samples = snapped.closed, snapped.grid.shape[1]
    return GridOut(id=id, revision=revision, closed=closed, grid=grid, corrected_grid=moved, samples=samples)


def _colors(row: OnPlane, grid: np.ndarray) -> list:
    """The image as it is displayed, under an (N, K, 2) grid."""
    grid = grid.clip(0, (row.height - 1, row.width - 1))
    first, last = grid.min(axis=(0, 1)).astype(int), grid.max(axis=(0, 1)).astype(int)
    step = 1 << (int(max(last - first)) // _BAND_WINDOW).bit_length()
    rows, cols = (slice(start, stop + 2 * step, step) for start, stop in zip(first, last, strict=True))
    shown = display.render(pixels.open_image(row), rows, cols, pixels.display_of(row))
    return bilinear(shown.astype(np.float32), (grid - first) / step).round().astype(np.uint8).tolist()
