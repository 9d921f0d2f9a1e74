"""Segment every plane of a stack, and link the objects."""

import io
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgewise import tiling
from edgewise.errors import InputError
from edgewise.formats.files import replacing
from edgewise.image import Image
from edgewise.linking.page_axis import Pages, with_pages
from edgewise.linking.sections import PlaneObjects
from edgewise.linking.stack import LinkedStack, link_stack
from edgewise.measuring.thresholds import ruled_annotations
from edgewise.model import Model
from edgewise.runtime.progress import Progress, part_of, silent
from edgewise.runtime.workers import Workers, local_workers

_PROBED = 0.25, 0.5, 0.75  # of the way through the planes


def segment_stack(
    model: Model,
    image: Image | np.ndarray,
    *,
    pages: Pages | None = None,
    progress: Progress = silent,
) -> LinkedStack:
    """The objects of a whole stack: one number for each object through z, or each track through time.

    Parameters
    ----------
    model : Model
    image : Image, or (planes, H, W) or (planes, H, W, C) ndarray
    pages : "z", "time" or "separate", optional
        What the planes are. By default what the file says, or else what they look like.
    progress : callable, optional
        Called with the share that is done, from 0 to 1.

    Examples
    --------
    >>> from edgewise import synthetic
    >>> pixels, truth = synthetic.cells((128, 128))
    >>> model = edgewise.train([pixels], [synthetic.rough_tracings(truth, 4)], quick=True)
    >>> frames = np.stack([np.roll(pixels, 2 * t, axis=1) for t in range(3)])
    >>> edgewise.segment_stack(model, frames, pages="time").to_array().shape
    (3, 128, 128)
    """
    image = with_pages(_as_stack(image), pages)
    found = FoundPlanes(image.planes)
    found.fill(model, image, related=pages != "separate", progress=part_of(progress, 0, 0.95))
    return link_stack(image, found, pages=pages, progress=part_of(progress, 0.95, 1))


def suited_to_stack(model: Model, image: Image) -> Model:
    """Return the model at one scale for all of a stack's planes: the median of those of three."""
    planes = sorted({int(share * image.planes) for share in _PROBED})
    suited = [replace(model.suited_to(image.at_plane(plane)), probe=None) for plane in planes]
    return sorted(suited, key=lambda each: each.downscale)[len(suited) // 2]


class FoundPlanes(Sequence[PlaneObjects]):
    """What a model found on each plane, kept on disk: in `folder`, or else in a temporary one.

    Planes that are in the folder already are not found again, so it must serve one model and image only.
    """

    def __init__(self, count: int, folder: Path | None = None) -> None:
        if folder is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="edgewise-")
            folder = Path(self._temporary.name)
        self._files = [folder / f"{plane}.npz" for plane in range(count)]

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, plane: Any) -> Any:
        with np.load(self._files[plane]) as stored:
            scores = stored["scores"]
            return PlaneObjects(stored["labels"], scores, np.zeros(len(scores), bool), stored.get("classes"))

    def boundaries(self, plane: int) -> np.ndarray:
        """Return a plane's thin boundaries, if `fill` was asked for them."""
        with np.load(self._files[plane]) as stored:
            return stored["boundaries"]

    def fill(
        self,
        model: Model,
        image: Image,
        *,
        related: bool = True,
        boundaries: bool = False,
        workers: Workers | None = None,
        progress: Progress = silent,
    ) -> None:
        """Segment the planes that are missing, one on each worker. `related` ones share their scale."""
        if image.height * image.width > tiling.LARGE_PIXELS:
            raise InputError(
                f"planes of more than {tiling.LARGE_PIXELS:,} pixels are too large to link: choose one plane"
            )
        missing = [plane for plane, file in enumerate(self._files) if not file.exists()]
        progress(1 - len(missing) / len(self))
        if missing and related:
            model = suited_to_stack(model, image)
        with nullcontext(workers) if workers else local_workers() as running:
            futures = running.run(partial(_find, model, image, boundaries), missing)
            for done, (plane, future) in enumerate(zip(missing, futures, strict=True), 1):
                with replacing(self._files[plane]) as unfinished:
                    unfinished.write_bytes(future.result())
                progress(1 - (len(missing) - done) / len(self))


def _find(model: Model, image: Image, with_boundaries: bool, plane: int) -> bytes:
    """One plane's arrays, packed where they were made."""
    labels, arrays = np.zeros(image.shape, np.int32), {}
    if with_boundaries:
        arrays["boundaries"] = np.zeros(image.shape, np.uint8)
    # A copy, so that what is remembered of the plane goes with it.
    opened = replace(image, plane=plane)
    with local_workers(1) as one:
        outer = replace(model, inner=None)  # Objects that lie inside others are not linked.
        tiles = tiling.segment_tiles(outer, opened, labels, arrays.get("boundaries"), workers=one)
        found = list(tiles)
    arrays["scores"] = np.concatenate([tile.table["score"] for tile in found])
    if model.classes:
        objects = ruled_annotations(
            opened, [each for tile in found for each in tile.proposals()], model.classes
        )
        arrays["classes"] = np.array([each.class_name or "" for each in objects], str)
    arrays["labels"] = labels.astype(np.min_scalar_type(len(arrays["scores"])))
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


def _as_stack(image: Image | np.ndarray) -> Image:
    if isinstance(image, Image):
        return image
    pixels = np.asarray(image)
    if pixels.ndim not in (3, 4) or pixels.size == 0 or pixels.dtype.kind not in "buif":
        raise InputError(
            f"a stack is numbers of shape (planes, H, W) or (planes, H, W, C), got {pixels.shape}"
        )
    pixels = pixels.reshape(*pixels.shape[:3], -1)
    is_rgb = pixels.shape[3] == 3 and pixels.dtype == np.uint8
    return Image(pixels, is_rgb=is_rgb, axes="ZYXC", axes_guessed=True)
