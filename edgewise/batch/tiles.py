"""Segment an image of any size, one window at a time.

The image is cut into tiles. The model looks at each with a margin round it, and an object belongs to the
tile that holds the centre of its bounding box. Two windows can see one object a little differently, so a
tile also claims what is just outside it, and where two claim the same object the earlier tile keeps it.
The tiles depend only on the model and the image's shape, never on the machine.
"""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.batch.workers import Workers, local_workers
from edgewise.image import Image
from edgewise.progress import Progress, silent

if TYPE_CHECKING:
    from edgewise.model import Model

Tile = tuple[slice, slice]
"""Rows and columns, with their starts and stops inside the image."""

TILES_AT_ONCE = 2
"""On one machine. The model spreads each tile over the cores, so more would only cost memory."""

_WORKING_SIDE = 2048  # The model's maps cost memory by the working pixel,
_IMAGE_SIDE = 4096  # and the raw values and labels by the image pixel.
_SLACK = 1 / 8  # How far outside itself a tile claims objects, as a share of the margin.
_WIDENINGS = (1, 2, 4)  # Margins to try, in turn, while the window cuts one of the tile's objects.


@dataclass(frozen=True)
class Claim:
    """A tile's objects: labels numbered 1..n in a window of the image, and their (n,) doubts."""

    window: Tile
    labels: np.ndarray
    doubt: np.ndarray

    def keep(self, wanted: np.ndarray) -> "Claim":
        """Only the objects marked in an (n,) mask, numbered afresh."""
        numbers = np.r_[0, np.cumsum(wanted) * wanted].astype(np.min_scalar_type(len(wanted)))
        return Claim(self.window, numbers[self.labels], self.doubt[wanted])

    def proposals(self) -> list[Annotation]:
        rows, cols = self.window
        shapes = geometry.vectorize(self.labels, origin=(rows.start, cols.start), smooth=True)
        return [
            Annotation(shapes[n], origin="proposed", doubt=float(self.doubt[n - 1])) for n in sorted(shapes)
        ]


def plan(model: "Model", shape: tuple[int, int]) -> list[Tile]:
    """Even tiles that cover an image, row by row. A small image is one tile."""
    side = max(min(int(_WORKING_SIDE * model.step), _IMAGE_SIDE), 2 * model.margin)
    edges = [np.linspace(0, n, -(-n // side) + 1).astype(int).tolist() for n in shape]
    return [(slice(*rows), slice(*cols)) for rows, cols in product(*map(pairwise, edges))]


def segment(model: "Model", image: Image, *, progress: Progress = silent) -> np.ndarray:
    """The model's (H, W) int32 labels, numbered 1..n."""
    labels = np.zeros(image.shape, np.int32)
    paint(claims(model, image, progress=progress), labels)
    return labels


def propose(model: "Model", image: Image, *, progress: Progress = silent) -> list[Annotation]:
    """The objects of `segment`, in the order of their labels, as proposals."""
    return [proposal for found in claims(model, image, progress=progress) for proposal in found.proposals()]


def propose_area(model: "Model", image: Image, area: Tile) -> list[Annotation]:
    """Proposals for the objects centred in one area, to show while `propose` works on a large image."""
    return claim(model, image, area).proposals()


def paint(found: Iterable[Claim], labels: Any) -> None:
    """Write disjoint claims, numbered on from each other, into zeros: a numpy or a zarr array."""
    count = 0
    for each in found:
        window = labels[each.window]
        np.add(each.labels, np.int32(count), out=window, where=each.labels > 0)
        labels[each.window] = window
        count += len(each.doubt)


def claims(
    model: "Model", image: Image, *, workers: Workers | None = None, progress: Progress = silent
) -> Iterator[Claim]:
    """Every object once, tile by tile, with no pixel in two claims."""
    tiles = plan(model, image.shape)
    progress(0)
    if len(tiles) == 1:
        yield claim(model, image, tiles[0])
        progress(1)
        return
    _ = image.sample  # Read once here, and not again by every worker.
    neighbours: list[Claim] = []
    with nullcontext(workers) if workers else local_workers(TILES_AT_ONCE) as running:
        for index, future in enumerate(running.run(partial(claim, model, image), tiles)):
            top = tiles[index][0].start - _WIDENINGS[-1] * model.margin
            neighbours = [earlier for earlier in neighbours if earlier.window[0].stop > top]
            found = _without(future.result(), neighbours)
            neighbours.append(replace(found, labels=found.labels > 0))
            yield found
            progress((index + 1) / len(tiles))


def claim(model: "Model", image: Image, tile: Tile) -> Claim:
    """The objects centred in a tile, whole unless they reach over four margins beyond it."""
    low, high = _corners(tile)
    slack = _SLACK * model.margin
    for widening in _WIDENINGS:
        start = np.maximum(low - widening * model.margin, 0)
        stop = np.minimum(high + widening * model.margin, image.shape)
        window = _window(start, stop)
        finding = model.find(image, *window)
        if window == tile:
            return Claim(window, finding.labels, finding.doubt)
        boxes = (
            np.reshape([_corners(box) for box in ndimage.find_objects(finding.labels)], (-1, 2, 2)) + start
        )
        centres = boxes.mean(axis=1)
        owned = ((centres >= low - slack) & (centres <= high + slack)).all(axis=1)
        cut = ((boxes[:, 0] == start) & (start > 0)) | ((boxes[:, 1] == stop) & (stop < image.shape))
        if not cut[owned].any():
            break
    return Claim(window, finding.labels, finding.doubt).keep(owned)


def _without(found: Claim, earlier: list[Claim]) -> Claim:
    """Drop the objects that are mostly in earlier claims, and trim the others to the pixels left."""
    start, stop = _corners(found.window)
    taken = np.zeros(found.labels.shape, bool)
    for other in earlier:
        other_start, other_stop = _corners(other.window)
        low, high = np.maximum(start, other_start), np.minimum(stop, other_stop)
        if (low < high).all():
            taken[_window(low - start, high - start)] |= other.labels[
                _window(low - other_start, high - other_start)
            ]
    bins = len(found.doubt) + 1
    lost, area = (
        np.bincount(found.labels[taken], minlength=bins),
        np.bincount(found.labels.ravel(), minlength=bins),
    )
    return replace(found, labels=found.labels * ~taken).keep((2 * lost < area)[1:])


def _corners(window: Tile) -> np.ndarray:
    """(2, 2): the first (row, col), and the one after the last."""
    rows, cols = window
    return np.array([[rows.start, cols.start], [rows.stop, cols.stop]])


def _window(start: np.ndarray, stop: np.ndarray) -> Tile:
    return slice(int(start[0]), int(stop[0])), slice(int(start[1]), int(stop[1]))
