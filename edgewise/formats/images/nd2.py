"""Nikon ND2, read frame by frame with the nd2 package."""

import math
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.images import microscopes
from edgewise.formats.images.lazy_arrays import Mosaic, Tile
from edgewise.formats.images.pixel_layout import Stored
from edgewise.runtime.cache import Cache

_LETTERS = {"TimeLoop": "T", "NETimeLoop": "T", "XYPosLoop": microscopes.POSITION, "ZStackLoop": "Z"}
_BEST_DEFLATE = 1032  # No data shrinks by more.
_KEPT_FRAMES = 4


def _read(path: Path) -> Iterator[Stored]:
    from nd2 import ND2File

    with ND2File(path) as file:
        frames = _Frames(file, path)
        loops = [loop for loop in file.experiment if loop.count]
        counts = _acquired([loop.count for loop in loops], file.attributes.sequenceCount)
        by_letter = {_LETTERS.get(loop.type): loop.parameters for loop in loops}
        channels = file.metadata.channels or []
        voxel = file.voxel_size()
        is_calibrated = bool(channels) and channels[0].volume.axesCalibrated[0]
        time_step = _time_step(file, loops, counts)
    height, width, _, samples = frames.shape

    def tiles_of(place: tuple[int, ...]) -> list[Tile]:
        index = int(np.ravel_multi_index(place, counts)) if counts else 0
        return [Tile(range(height), range(width), partial(frames.read, index))]

    whole = Mosaic(
        path, (*counts, height, width, frames.shape[2], min(samples, 3)), frames.dtype, len(counts), tiles_of
    )
    letters = "".join(_LETTERS.get(loop.type, "Z") for loop in loops) + "YXCS"
    names = dict(
        enumerate(point.name for point in getattr(by_letter.get(microscopes.POSITION), "points", ()))
    )
    size = microscopes.pixel_size((voxel.x, "µm"), (voxel.y, "µm")) if is_calibrated else None
    for position, (values, axes) in enumerate(microscopes.by_position(whole, letters)):
        yield Stored(
            values,
            axes,
            is_rgb="C" not in axes and samples >= 3,
            pixel_size=size,
            channel_names=microscopes.sample_names([each.channel.name for each in channels], samples),
            z_spacing=microscopes.micrometres((getattr(by_letter.get("Z"), "stepUm", 0), "µm")),
            time_step=time_step,
            scene_name=names.get(position) or "",
        )


def _acquired(counts: list[int], frames: int) -> list[int]:
    """The lengths of the loops. Of a run that was stopped early, only the whole rounds count."""
    rounds = frames // math.prod(counts[1:])
    if rounds < 1:
        raise InputError("the ND2 file is cut short or damaged: it lacks frames")
    return [min(counts[0], rounds), *counts[1:]] if counts else []


def _time_step(file: Any, loops: list[Any], counts: list[int]) -> float | None:
    """The mean time between time points, as recorded. The planned one may be 0: "no delay"."""
    axis = next((axis for axis, loop in enumerate(loops) if _LETTERS.get(loop.type) == "T"), None)
    if axis is None or counts[axis] < 2:
        return None
    steps = counts[axis] - 1
    try:
        first, last = (
            file.frame_metadata(index).channels[0].time.relativeTimeMs
            for index in (0, steps * math.prod(counts[axis + 1 :]))
        )
    except LookupError:
        first = last = 0
    planned = getattr(loops[axis].parameters, "periodMs", 0)
    return microscopes.seconds(((last - first) / steps or planned, "ms"))


class _Frames:
    """A file's frames, each (rows, cols, channels, samples). The file is open only while one is read."""

    def __init__(self, file: Any, path: Path) -> None:
        stated = file.attributes
        self.shape = stated.heightPx, stated.widthPx, stated.channelCount or 1, file.components_per_channel
        self.dtype = file.dtype
        self._file, self._lock = file, threading.Lock()
        self._is_packed = stated.compressionType is not None
        self._unpacked = Cache[np.ndarray](most=_KEPT_FRAMES)
        if stated.compressionType == "lossy":
            raise InputError("the ND2 file has lossy compression: export it as TIFF in NIS-Elements")
        size = max(math.prod(self.shape) * self.dtype.itemsize, stated.heightPx * stated.widthBytes)
        if size * stated.sequenceCount > path.stat().st_size * (_BEST_DEFLATE if self._is_packed else 1):
            raise InputError("the ND2 file is cut short or damaged: it lacks pixels")
        if self._is_packed:
            limits.check(size, limits.MAX_UNPACKED_BYTES, "bytes in one frame")

    def read(self, index: int, rows: slice, cols: slice) -> np.ndarray:
        if self._is_packed:
            return self._unpacked.get(index, partial(self._copy, index, slice(None), slice(None)))[rows, cols]
        return self._copy(index, rows, cols)

    def _copy(self, index: int, rows: slice, cols: slice) -> np.ndarray:
        """A copy, as a frame points into a mapping that ends with the file. Colours are stored BGR."""
        height, width, channels, samples = self.shape
        with self._lock, self._file:
            frame = self._file.read_frame(index).reshape(channels, height, width, samples)
            return frame.transpose(1, 2, 0, 3)[rows, cols, :, 2::-1].copy()


ND2 = microscopes.microscope_format("ND2", (".nd2",), lambda head: head.startswith(b"\xda\xce\xbe\n"), _read)
