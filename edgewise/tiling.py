"""Segment an image of any size, one window at a time.

The image is cut into tiles, and the model looks at each with a margin round it. Neighbouring windows see
the same objects where they overlap, and each object belongs to the one tile that holds the centre of its
bounding box. So tiles can be worked on in any order and anywhere. They depend only on the model and the
image's shape, never on the machine.
"""

import logging
import math
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any, Protocol, Self

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.classes import ObjectClass
from edgewise.geometry.regions import boxes_of
from edgewise.image import Image
from edgewise.objects.segmentation import Segmentation
from edgewise.runtime.progress import Progress, silent
from edgewise.runtime.workers import Workers, local_workers

Tile = tuple[slice, slice]
"""Rows and columns, with their starts and stops inside the image."""

LARGE_PIXELS = 64_000_000

_WORKING_SIDE = 2048  # The model's maps cost memory by the working pixel,
_IMAGE_SIDE = 3072  # and the raw values and labels by the image pixel.
_MOST_WINDOW = 1.5  # Memory allows a window this many times the area of a full tile with four margins.
_CHUNK = (1024, 1024)
_TILES_AT_ONCE = 2  # The model spreads each tile over the cores, so more would only cost memory.

_log = logging.getLogger(__name__)


class Segmenter(Protocol):
    """What tiling asks of a `Model`."""

    @property
    def finest_downscale(self) -> float:
        """Image pixels per working pixel."""

    @property
    def margin(self) -> int:
        """The pixels that a window needs round its objects."""

    @property
    def quick(self) -> bool:
        """Whether this is a quick model."""

    @property
    def classes(self) -> Sequence[ObjectClass]:
        """Those that its objects may have."""

    @property
    def inner(self) -> "Segmenter | None":
        """The model of the objects inside its own."""

    def classify(self, image: Image, annotations: Sequence[Annotation]) -> list[Annotation]:
        """The proposals with their classes."""

    def suited_to(self, image: Image) -> Self:
        """The model at the image's magnification."""

    def find(self, image: Image, rows: slice, cols: slice) -> Segmentation:
        """The objects in one window."""


def plan(model: Segmenter, shape: tuple[int, int]) -> list[Tile]:
    """Even tiles that cover an image, row by row. A small image is one tile.

    The model must be `suited_to` the image.
    """
    side = _full_side(model)
    if model.quick and max(shape) > side:  # Someone is waiting for the part in view.
        side //= 2
    # Round large objects most of the work would go into the margins, so tiles grow as memory allows.
    side = max(side, model.margin * (4 if math.prod(shape) <= LARGE_PIXELS else 2))
    edges = [np.linspace(0, n, math.ceil(n / side) + 1).astype(int).tolist() for n in shape]
    return [(slice(*rows), slice(*cols)) for rows, cols in product(*map(pairwise, edges))]


def segment(model: Segmenter, image: Image, *, progress: Progress = silent) -> np.ndarray:
    """The model's (H, W) int32 labels, numbered 1..n."""
    labels = np.zeros(image.shape, np.int32)
    for _ in segment_tiles(model, image, labels, classed=False, progress=progress):
        pass
    return labels


def segment_tile(model: Segmenter, image: Image, tile: Tile) -> Segmentation:
    """Return the objects that belong to a tile. Its `proposals` end with the objects inside those."""
    model = model.suited_to(image)
    found = _own_objects(model, image, tile)
    if model.inner is None or not found.count:
        return found
    outer, inside = found.proposals(), next(each.inside for each in model.classes if each.inside)
    parents = shapely.STRtree([each.geometry for each in outer])
    left, top, right, bottom = shapely.total_bounds(parents.geometries)
    low, high = np.floor([top, left]).astype(int), np.ceil([bottom, right]).astype(int)
    inner: list[Annotation] = []
    for part in plan(model.inner, tuple(high - low)):
        rows, cols = (slice(*ends) for ends in (_corners(part) + low).T.tolist())
        inner += _own_objects(model.inner, image, (rows, cols)).proposals()
    middles = shapely.point_on_surface(np.fromiter((each.geometry for each in inner), object))
    children = np.unique(parents.query(middles, "within")[0]).tolist()
    return replace(found, annotations=outer + [replace(inner[index], inside=inside) for index in children])


def _own_objects(model: Segmenter, image: Image, tile: Tile) -> Segmentation:
    """The objects that belong to a tile, in a window round it. The model is suited to the image.

    Each side of the window that cuts an object moves twice as far out, for as long as memory allows.
    An object that is cut even then scores 0, and is true in the column `cut`.
    """
    low, high = _corners(tile)
    margin = max(model.margin, max(high - low) // 12)  # A large tile can afford more, and then seldom widens.
    most_pixels = _MOST_WINDOW * (max(_full_side(model), *(high - low)) + 8 * margin) ** 2
    reach = np.full((2, 2), margin)

    def widened() -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(low - reach[0], 0), np.minimum(high + reach[1], image.shape)

    while True:
        start, stop = widened()
        window = slice(int(start[0]), int(stop[0])), slice(int(start[1]), int(stop[1]))
        segmentation = model.find(image, *window)
        if window == tile:
            return segmentation
        boxes = boxes_of(segmentation.labels)[1:].reshape(-1, 2, 2) + start
        centres = boxes.mean(axis=1)
        owned = ((low <= centres) & (centres < high)).all(axis=1)
        cut = (boxes == [start, stop]) & [start > 0, stop < image.shape]
        # Even a neighbour's object matters: seen in part, it may have swallowed one of this tile's.
        reaching = ((boxes[:, 1] > low + margin / 4) & (boxes[:, 0] < high - margin / 4)).all(axis=1)
        cutting = cut[owned | reaching].any(axis=0)
        reach[cutting] *= 2
        if not cutting.any() or np.ptp(widened(), axis=0).prod() > most_pixels:
            break
    is_cut = cut.any(axis=(1, 2))
    table = segmentation.table | {"score": segmentation.table["score"] * ~is_cut, "cut": is_cut}
    return replace(segmentation, table=table).select(owned, np.min_scalar_type(len(owned)))


def segment_tiles(
    model: Segmenter,
    image: Image,
    labels: Any,
    ridges: Any = None,
    *,
    classed: bool = True,
    workers: Workers | None = None,
    progress: Progress = silent,
) -> Generator[Segmentation]:
    """Yield the objects of each tile of `plan`, in its order. Closing it stops the tiles that are under way.

    On the way they are painted into `labels`, numbered on from each other, and the thin boundaries into
    `ridges`. Both are planes of `zeros`. Unless `classed` is false, the proposals have their learned classes
    and include the inner objects.
    """
    model = model.suited_to(image)
    tiles, count = plan(model, image.shape), 0
    progress(0)
    _ = image.sample  # Read once here, and not again by every worker.
    with nullcontext(workers) if workers else local_workers(_TILES_AT_ONCE) as running:
        work = partial(_work, model, image, ridges is not None, classed and bool(model.classes))
        for index, future in enumerate(running.run(work, tiles)):
            found, strength = future.result()
            if np.any(found.table.get("cut")):
                x, y = _corners(tiles[index]).mean(axis=0)[::-1]
                _log.warning(
                    "%s: An object near x = %d, y = %d is too large to be seen whole.", image.name, x, y
                )
            window = labels[found.window]
            np.add(found.labels, np.int32(count), out=window, where=found.labels > 0)
            labels[found.window] = window
            count += found.count
            if ridges is not None:
                ridges[tiles[index]] = strength
            yield found
            progress((index + 1) / len(tiles))


def zeros(shape: tuple[int, int], dtype: type[np.integer]) -> Any:
    """A plane to paint tiles into. A large one is held compressed, in about a fiftieth of the memory."""
    if shape[0] * shape[1] <= LARGE_PIXELS:
        return np.zeros(shape, dtype)
    import zarr

    return zarr.zeros(shape, chunks=_CHUNK, dtype=dtype)


def _work(
    model: Segmenter, image: Image, ridges: bool, classed: bool, tile: Tile
) -> tuple[Segmentation, np.ndarray | None]:
    """A tile's objects and, if wanted, its thin boundaries. The maps are too large to be sent back."""
    found = (segment_tile if classed else _own_objects)(model, image, tile)
    if classed:
        found = replace(found, annotations=model.classify(image, found.proposals()))
    strength = found.prediction.ridges(*tile) if ridges and found.prediction else None
    return replace(found, prediction=None), strength


def _full_side(model: Segmenter) -> int:
    return min(int(_WORKING_SIDE * model.finest_downscale), _IMAGE_SIDE)


def _corners(window: Tile) -> np.ndarray:
    """(2, 2): the first (row, col), and the one after the last."""
    rows, cols = window
    return np.array([[rows.start, cols.start], [rows.stop, cols.stop]])
