"""Zeiss CZI. czifile finds the tiles and the metadata, and imagecodecs decodes the tiles that are needed."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.images import microscopes
from edgewise.formats.images.lazy_arrays import Mapped, Mosaic, Tile
from edgewise.formats.images.pixel_layout import Stored
from edgewise.formats.images.pyramids import Pyramid
from edgewise.image import Array
from edgewise.runtime.cache import Cache

_RAW, _JPEG, _LZW, _LOSSLESS_JPEG, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER = range(7)
_SCENE_AXES = "SBVR"  # scene, acquisition block, view and rotation
_CHANNEL_AXES = "CIH"  # channel, illumination and phase
_SPARSEST = 200  # pixels of a scene for each that its tiles hold
_KEPT_TILES = 64


@dataclass(frozen=True)
class _Block:
    """One stored tile: its start along each axis, its (rows, cols, samples), and where its bytes are."""

    start: dict[str, int]
    shape: tuple[int, int, int]
    is_reduced: bool
    dtype: np.dtype
    compression: int
    offset: int
    size: int

    def place(self, axes: str) -> tuple[int, ...]:
        return tuple(self.start.get(axis, 0) for axis in axes)


def _read(path: Path) -> Iterator[Stored]:
    import czifile

    # Given an open file, czifile does not look for others beside it.
    with path.open("rb") as file, czifile.CziFile(file) as czi:
        if not czi.header.directory_position or czi.header.file_part:
            raise InputError("the CZI file is unfinished, or is one part of several: save it again in ZEN")
        blocks = [_block(each) for each in czi.subblocks()]
        metadata = ElementTree.fromstring((czi.header.metadata_position and czi.metadata()) or "<none/>")
    if any(not 0 < block.size <= path.stat().st_size - block.offset for block in blocks):
        raise InputError("the CZI file is cut short or damaged")
    scenes = defaultdict(list)
    for block in sorted(blocks, key=lambda block: block.start["M"]):
        if not block.is_reduced:
            scenes[block.place(_SCENE_AXES)].append(block)
    dimensions = "Metadata/Information/Image/Dimensions"
    names = {each.get("Index"): each.get("Name", "") for each in metadata.iterfind(f"{dimensions}/S//Scene")}
    channels = [each.get("Name", "") for each in metadata.iterfind(f"{dimensions}/Channels/Channel")]
    x, y, z = (_number(metadata, f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "XYZ")
    interval = _number(metadata, f"{dimensions}/T/Positions/Interval/Increment")
    for place, its_blocks in sorted(scenes.items()):
        mosaic = _mosaic(path, its_blocks)
        ((values, axes),) = microscopes.by_position(mosaic, "TZCYXS")
        present = sorted({block.start.get("C", 0) for block in its_blocks})
        yield Stored(
            values,
            axes,
            is_rgb="C" not in axes and "S" in axes,
            pixel_size=microscopes.pixel_size((x, "m"), (y or x, "m"), "µm"),
            channel_names=microscopes.sample_names(
                [name for index, name in enumerate(channels) if index in present], mosaic.shape[-1]
            ),
            z_spacing=microscopes.micrometres((z, "m")),
            time_step=microscopes.seconds((interval, "s")),
            scene_name=names.get(str(place[0]), ""),
        )


def _number(metadata: ElementTree.Element, path: str) -> float:
    return float(metadata.findtext(path) or 0)


def _block(segment: Any) -> _Block:
    """A tile's facts. The czifile for Python 3.11 has `axes`; later ones `dims` and `scene_index`."""
    entry = segment.directory_entry
    axes = (entry.dims if hasattr(entry, "dims") else entry.axes)[:-1]
    start, sizes = (dict(zip(axes, each, strict=False)) for each in (entry.start, entry.shape))
    start |= {"S": getattr(entry, "scene_index", start.get("S", 0)), "M": entry.mosaic_index or 0}
    shape = sizes["Y"], sizes["X"], entry.shape[-1]
    if min(shape) < 1 or math.prod(entry.shape) != math.prod(shape) or entry.file_part:
        raise InputError("the CZI file is damaged, or is not stored by plane: export it as OME-TIFF in ZEN")
    is_reduced = entry.stored_shape != entry.shape
    dtype, compression = np.dtype(entry.dtype).base, int(entry.compression)
    return _Block(start, shape, is_reduced, dtype, compression, segment.data_offset, segment.data_size)


def _mosaic(path: Path, blocks: list[_Block]) -> Array:
    """One scene's tiles as an array with the axes TZCYXS."""
    groups = "T", "Z", _CHANNEL_AXES
    indices = [
        {place: index for index, place in enumerate(sorted({block.place(axes) for block in blocks}))}
        for axes in groups
    ]
    corners = np.array([block.place("YX") for block in blocks])
    corners -= corners.min(axis=0)
    sides = (corners + np.array([block.shape[:2] for block in blocks])).max(axis=0).tolist()
    shape = (*map(len, indices), *sides, min(max(block.shape[2] for block in blocks), 3))
    if math.prod(shape) > _SPARSEST * sum(math.prod(block.shape) for block in blocks):
        raise InputError("the CZI file is damaged: its tiles cover next to nothing of the image")
    decoded, tiles = Cache[np.ndarray](most=_KEPT_TILES), defaultdict(list)

    def read(block: _Block, rows: slice, cols: slice) -> np.ndarray:
        if block.compression == _RAW:
            values = Mapped(path, block.offset, block.shape, block.dtype)[rows, cols, :]
        else:
            values = decoded.get(block.offset, partial(_decode, path, block))[rows, cols]
        is_bgr = block.compression not in (_JPEG, _LOSSLESS_JPEG, _JPEG_XR)
        return values[..., 2::-1] if is_bgr else values[..., :3]

    for block, (top, left) in zip(blocks, corners.tolist(), strict=True):
        _check(block)
        plane = tuple(index[block.place(axes)] for index, axes in zip(indices, groups, strict=True))
        rows, cols = range(top, top + block.shape[0]), range(left, left + block.shape[1])
        tiles[plane].append(Tile(rows, cols, partial(read, block)))
    dtype = np.result_type(*{block.dtype for block in blocks})
    return Pyramid({1: Mosaic(path, shape, dtype, len(groups), lambda plane: tiles.get(plane, ()))}, 3)


def _check(block: _Block) -> None:
    size = math.prod(block.shape) * block.dtype.itemsize
    if not _RAW <= block.compression <= _ZSTD_WITH_HEADER:
        raise InputError("the CZI file has an unknown compression: save it with Zstandard or none in ZEN")
    if block.compression != _RAW:
        limits.check(size, limits.MAX_UNPACKED_BYTES, "bytes in one tile")
    elif size > block.size:
        raise InputError("the CZI file is cut short or damaged: a tile lacks pixels")


def _decode(path: Path, block: _Block) -> np.ndarray:
    with path.open("rb") as file:
        file.seek(block.offset)
        data = file.read(block.size)
    if block.compression in (_JPEG, _LOSSLESS_JPEG, _JPEG_XR):
        decode = imagecodecs.jpegxr_decode if block.compression == _JPEG_XR else imagecodecs.jpeg_decode
        out = np.empty(block.shape if block.shape[2] > 1 else block.shape[:2], block.dtype)
        return decode(data, out=out).reshape(block.shape)
    # The header starts with its length. Its third byte says whether all low bytes come before the high ones.
    header = data[: data[0]] if block.compression == _ZSTD_WITH_HEADER else b""
    unpack = imagecodecs.lzw_decode if block.compression == _LZW else imagecodecs.zstd_decode
    size = math.prod(block.shape) * block.dtype.itemsize
    unpacked = np.frombuffer(unpack(data[len(header) :], out=size), np.uint8)
    if len(header) > 2 and header[2] & 1:
        unpacked = unpacked.reshape(block.dtype.itemsize, -1).T.ravel()
    return unpacked.view(block.dtype).reshape(block.shape)


CZI = microscopes.microscope_format("CZI", (".czi",), lambda head: head.startswith(b"ZISRAWFILE"), _read)
