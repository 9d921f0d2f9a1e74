"""Gatan DigitalMicrograph's DM3 and DM4, whose tags Nion Swift's reader parses."""

import io
import math
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from edgewise.errors import InputError
from edgewise.formats.images import microscopes
from edgewise.formats.images.lazy_arrays import Mapped
from edgewise.formats.images.pixel_layout import Stored

_SIGNED, _FLOATS = {9: "i1", 1: "i2", 7: "i4", 39: "i8"}, {2: "f4", 12: "f8"}  # by Gatan's numbers
_DTYPES = _SIGNED | _FLOATS | {6: "u1", 14: "u1", 10: "u2", 11: "u4", 40: "u8"}
_BGRA = 23

_parsing = threading.Lock()  # The parser keeps the file's version in its module.


@dataclass(frozen=True)
class _Extent:
    """Where the values of an array tag lie."""

    offset: int
    size: int


class _WholeReads(io.BufferedReader):
    """A file that refuses to be read past its end, before any memory is spent on it."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._size = path.stat().st_size

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > self._size - self.tell():
            raise InputError("the DM file is cut short or damaged")
        return super().read(size)


def _read(path: Path) -> Iterator[Stored]:
    tags = _tags(path)
    thumbnails = {each["ImageIndex"] for each in tags.get("Thumbnails", ())}
    for index, image in enumerate(tags["ImageList"]):
        if index not in thumbnails and len(image["ImageData"]["Dimensions"]) > 1:
            yield _stored(path, image["ImageData"], _text(path, image.get("Name")))


def load_parser() -> ModuleType:
    """Nion's parser, which moved after the last release for Python 3.11."""
    return import_module(("nion.io" if find_spec("nion.io") else "nionswift_plugin") + ".DM_IO.parse_dm3")


def _tags(path: Path) -> dict[str, Any]:
    """The tree of tags. An array is only its `_Extent`: the parser would load every pixel."""
    parser = load_parser()
    readers, array = parser.dm_read_types, parser.TAG_TYPE_ARRAY

    def skip_array(file: Any) -> tuple[Any, int]:
        start = file.tell()
        kind, count = parser.get_from_file(file, f">2{parser.size_type}")
        if not (code := parser.get_structchar_for_dmtype(kind)):
            file.seek(start)
            return read_array(file)
        extent = _Extent(file.tell(), count * struct.calcsize(code))
        file.seek(extent.size, io.SEEK_CUR)
        return extent, 2  # the numbers in an array's header

    with _parsing, _WholeReads(path) as file:
        read_array, readers[array] = readers[array], skip_array
        try:
            return parser.dm_read_header(file)
        finally:
            readers[array] = read_array


def _text(path: Path, tag: Any) -> str:
    if not isinstance(tag, _Extent):
        return tag or ""
    with _WholeReads(path) as file:
        file.seek(tag.offset)
        return file.read(tag.size).decode("utf-16-le")


def _stored(path: Path, data: dict[str, Any], name: str) -> Stored:
    shape, kind, extent = tuple(reversed(data["Dimensions"])), data["DataType"], data["Data"]
    if kind != _BGRA and kind not in _DTYPES:
        raise InputError("its values are complex, as a Fourier transform's are: save their modulus instead")
    calibrations = data.get("Calibrations", {}).get("Dimension", ())
    steps = [(float(f"{each['Scale']:.7g}"), _text(path, each.get("Units"))) for each in calibrations]
    x, y, across_planes, *_ = *steps, None, None, None
    time_step = microscopes.seconds(across_planes)
    letters = ("T" if time_step else "Z") * (len(shape) - 2) + "YX"
    dtype = np.dtype("<" + _DTYPES.get(kind, "u4"))
    if math.prod(shape) * dtype.itemsize != extent.size:
        raise InputError("the DM file is damaged: its pixels do not fit its size")
    if kind == _BGRA:
        strides = [4 * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        whole = Mapped(path, extent.offset + 2, (*shape, 3), np.dtype("u1"), (*strides, -1))
    else:
        whole = Mapped(path, extent.offset, (*shape, 1), dtype)
    ((values, axes),) = microscopes.by_position(whole, letters + "S")
    return Stored(
        values,
        axes,
        is_rgb=kind == _BGRA,
        pixel_size=microscopes.pixel_size(x, y),
        z_spacing=microscopes.micrometres(across_planes),
        time_step=time_step,
        scene_name=name,
    )


def _recognises(head: bytes) -> bool:
    """Whether the version, 3 or 4, is followed by a length and the mark of little-endian values."""
    return head.startswith((b"\0\0\0\3", b"\0\0\0\4")) and head[4 * head[3] - 4 :].startswith(b"\0\0\0\1")


DM = microscopes.microscope_format("DM3/DM4", (".dm3", ".dm4"), _recognises, _read)
