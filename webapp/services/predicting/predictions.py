"""What a model finds in an image, piece by piece. It is all cache, keyed by the pixels and the model."""

import io
import operator
from concurrent.futures import Future
from concurrent.futures import wait as wait_for
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from edgewise import tiling
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.objects.prediction import Prediction, keeping_predictions
from edgewise.objects.segmentation import Segmentation
from edgewise.objects.upsampling import bands
from edgewise.runtime.threads import parallel_map

from ...errors import NotFound
from ...scheduler import NEIGHBOURS, NEXT_IMAGE, REFINING, VIEWED_IMAGE, Lane
from ...state import SHAPE_BYTES, memory, scheduler
from ...tables import ImageRow, ModelVersion, OnPlane
from ...workspace import workspace
from .. import images, models, projects
from ..imaging import pixels
from . import map_caches

PREFETCH_DELAY = 1.0
_PAINTING_SECONDS = 0.05
_QUEUED_TILES = 3  # so that the lane has work while the page draws the last answer


@dataclass(frozen=True)
class Piece:
    """One tile of the model's plan: its proposals by id, and the N pixels of its thinned boundaries.

    Attributes
    ----------
    points : (N, 2) ndarray of uint16
        Row and column in the tile.
    strength, direction : (N,) ndarray of uint8
        0 to 255 stand for 0 to 1, and for half a turn.
    is_draft
        Whether it is our own learner's answer, shown until SAM has refined it.
    """

    tile: tiling.Tile
    proposals: dict[str, Annotation]
    points: np.ndarray
    strength: np.ndarray
    direction: np.ndarray
    is_draft: bool

    @property
    def nbytes(self) -> int:
        """Return about how much memory this takes."""
        return 6 * len(self.points) + SHAPE_BYTES * (len(self.proposals) + 1)


def plan(row: OnPlane, version: ModelVersion, view: shapely.Polygon | None = None) -> list[tiling.Tile]:
    """Return all tiles in the order of their labels, or a large image's that are in view, middle first."""
    every = tiling.plan(
        models.load_for(row, version).suited_to(pixels.open_image(row)), (row.height, row.width)
    )
    if view is None or len(every) == 1:
        return every
    boxes = [shapely.box(cols.start, rows.start, cols.stop, rows.stop) for rows, cols in every]
    view = view.intersection(shapely.box(0, 0, row.width, row.height))
    visible = [index for index, box in enumerate(boxes) if box.intersects(view)]
    return [every[index] for index in sorted(visible, key=lambda index: boxes[index].distance(view.centroid))]


def piece(row: OnPlane, version: ModelVersion, tile: tiling.Tile, *, draft: bool = False) -> Piece:
    """Return what a model finds in one tile: from the cache, or else worked out in this thread."""
    path = _path(row, version, tile, draft)

    def read() -> Piece:
        data = workspace().disk_cache.get(path, partial(_find, row, version, tile, draft))
        return _unpack(data, version, tile, draft)

    return memory().predictions.get((path, version.id), read)


def is_ready(row: OnPlane, version: ModelVersion, tile: tiling.Tile, *, draft: bool = False) -> bool:
    """Return whether a tile is in the cache."""
    path = _path(row, version, tile, draft)
    return (path, version.id) in memory().predictions or path.exists()


def wait_for_tiles(
    row: OnPlane, version: ModelVersion, wanted: list[tiling.Tile], seconds: float, *, ahead: bool = False
) -> list[Piece]:
    """Return the wanted pieces that are ready, after waiting for one more. All drafts come before SAM."""
    unfinished = [tile for tile in wanted if not is_ready(row, version, tile)]
    missing = [tile for tile in unfinished if not is_ready(row, version, tile, draft=True)]
    if missing or (unfinished and not ahead):
        lane, tiles = (NEIGHBOURS if ahead else VIEWED_IMAGE, missing) if missing else (REFINING, unfinished)
        queued = tiles[: _QUEUED_TILES if lane is VIEWED_IMAGE else 1]
        *_, first = (_start(lane, row, version, tile) for tile in reversed(queued))  # The newest goes first.
        for future in wait_for([first], seconds).done:
            future.result()
    return ready_pieces(row, version, wanted)


def ready_pieces(row: OnPlane, version: ModelVersion, wanted: list[tiling.Tile]) -> list[Piece]:
    """Return those of the wanted pieces that are in the cache: finished, or else as drafts."""
    ready = []
    for tile in wanted:
        draft = not is_ready(row, version, tile)
        if not draft or is_ready(row, version, tile, draft=True):
            ready.append(piece(row, version, tile, draft=draft))
    return ready


def anticipate(project_id: int, seconds: float) -> None:
    """Run a new model on the small image last in view, before the page asks. Waits `seconds` at most."""
    version = models.current(project_id)
    if version is None or project_id not in memory().last_viewed:
        return
    with suppress(NotFound, InputError):  # It has been deleted since, or has other axes.
        row = images.get_plane(*memory().last_viewed[project_id])
        if not row.complete and len(whole := plan(row, version)) == 1:
            wait_for([_start(VIEWED_IMAGE, row, version, whole[0])], seconds)


def note_viewed(row: OnPlane) -> None:
    """Remember the image in view, and queue its neighbours for the user's next pause.

    For a user who has just stepped here from a neighbour, the image beyond is begun at once.
    """
    before, _ = memory().last_viewed.get(row.project_id, (row.id, row.plane))
    memory().last_viewed[row.project_id] = row.id, row.plane
    if before != row.id:
        scheduler().submit(NEXT_IMAGE, row.project_id, partial(_step_on, before, row.id), _PAINTING_SECONDS)
    scheduler().submit(NEIGHBOURS, row.project_id, partial(_prefetch, row.id), delay=PREFETCH_DELAY)


def _step_on(before: int, image_id: int) -> None:
    neighbours = _neighbours(image_id)
    if neighbours.pop(before, None):
        for row in neighbours.values():
            if (version := models.current(row.project_id)) and len(whole := plan(row, version)) == 1:
                piece(row, version, whole[0], draft=_waits_for_sam(row, version, whole[0]))


def _prefetch(image_id: int) -> None:
    for row in _neighbours(image_id).values():
        version = models.current(row.project_id)
        is_busy = any(map(scheduler().is_busy, (VIEWED_IMAGE, REFINING)))
        if version and not is_busy and len(whole := plan(row, version)) == 1:
            piece(row, version, whole[0])


def _neighbours(image_id: int) -> dict[int, ImageRow]:
    """The images after and before one in the list, by id."""
    row = images.get(image_id)
    rows = images.listing(projects.get(row.project_id))
    place = rows.index(row)
    return {each.id: each for each in (*rows[place + 1 : place + 2], *rows[max(place - 1, 0) : place])}


def _start(lane: Lane, row: OnPlane, version: ModelVersion, tile: tiling.Tile) -> Future[None]:
    prepare = partial(_prepare, row.id, row.plane, version.id, tile, lane is not REFINING)
    return scheduler().join(lane, (_path(row, version, tile, False), version.id), prepare)


def _prepare(image_id: int, plane: int, version_id: int, tile: tiling.Tile, may_draft: bool) -> None:
    row = images.get_plane(image_id, plane)
    version = models.current(row.project_id)
    if version and version.id == version_id:
        with keeping_predictions(memory().kept_maps):
            piece(row, version, tile, draft=may_draft and _waits_for_sam(row, version, tile))


def _waits_for_sam(row: OnPlane, version: ModelVersion, tile: tiling.Tile) -> bool:
    return models.load_for(row, version).waits_for_sam(pixels.open_image(row), *tile)


def _path(row: OnPlane, version: ModelVersion, tile: tiling.Tile, draft: bool) -> Path:
    name = f"{pixels.key(row)}-{tile[0].start}-{tile[1].start}-{'draft' if draft else 'objects'}"
    return models.cache_of(version) / (f"{name}-of-stack.npz" if row.shares_scale else f"{name}.npz")


def _find(row: OnPlane, version: ModelVersion, tile: tiling.Tile, draft: bool) -> bytes:
    model, image = models.load_for(row, version), pixels.open_image(row)
    found = tiling.segment_tile(
        replace(model.suited_to(image), partner=None) if draft else model, image, tile
    )
    assert found.prediction
    if found.labels.shape == (row.height, row.width):
        map_caches.keep(row, version, found.prediction)
    packing = partial(_packed_proposals, found), partial(_packed_ridges, found.prediction, tile)
    proposals, ridges = parallel_map(operator.call, packing)
    np.savez(data := io.BytesIO(), allow_pickle=False, **proposals, **ridges)
    return data.getvalue()


def _packed_proposals(found: Segmentation) -> dict[str, np.ndarray]:
    proposals = found.proposals()
    shapes = shapely.to_wkb(np.fromiter((each.geometry for each in proposals), object)).tolist()
    return {
        "shapes": np.frombuffer(b"".join(shapes), np.uint8),
        "ends": np.cumsum([0, *map(len, shapes)]),
        "doubt": np.array([each.doubt for each in proposals], float),
        "inside": np.array([each.inside or "" for each in proposals], str),
    }


def _packed_ridges(prediction: Prediction, tile: tiling.Tile) -> dict[str, np.ndarray]:
    strength = prediction.ridges(*tile)
    width = strength.shape[1]
    at = np.concatenate([np.flatnonzero(strength[band] > 0) + band.start * width for band in bands(strength)])
    rows, cols = np.divmod(at, width)
    angle = prediction.angle_at(rows + tile[0].start, cols + tile[1].start)
    return {
        "points": np.c_[rows, cols].astype(np.uint16),
        "strength": strength.take(at),
        "direction": (angle % np.pi * (255 / np.pi)).astype(np.uint8),
    }


def _unpack(data: bytes, version: ModelVersion, tile: tiling.Tile, draft: bool) -> Piece:
    arrays = np.load(io.BytesIO(data))
    joined, ends = arrays["shapes"].tobytes(), arrays["ends"].tolist()
    outlines = shapely.from_wkb([joined[start:end] for start, end in pairwise(ends)])
    found = zip(outlines, arrays["doubt"].tolist(), arrays["inside"].tolist(), strict=True)
    prefix = f"{'d' if draft else 'p'}{models.cache_of(version).name[:8]}-{tile[0].start}-{tile[1].start}"
    proposals = {
        f"{prefix}-{index}": Annotation(outline, origin="proposed", doubt=doubt, inside=inside or None)
        for index, (outline, doubt, inside) in enumerate(found)
    }
    return Piece(tile, proposals, arrays["points"], arrays["strength"], arrays["direction"], draft)
