"""MRC, from electron microscopes. mrcfile reads the header, and the rows stay in the order of the file."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgewise.formats.images import microscopes
from edgewise.formats.images.lazy_arrays import Mapped
from edgewise.formats.images.pixel_layout import Stored

_USUAL_AXES = np.array([1, 2, 3], "<i4").tobytes()
# In the header's spare bytes. The lowest bit after it says that bytes are signed.
_IMOD_STAMP = slice(40, 44)


def _read(path: Path) -> Iterator[Stored]:
    from mrcfile.mrcfile import MrcFile
    from mrcfile.utils import data_dtype_from_header

    class Header(MrcFile):
        def _read_extended_header(self) -> None:
            """Leave it unread: room would be made for whatever length a damaged file states."""

    # Many microscopes leave out fields that the standard of 2014 asks for.
    with warnings.catch_warnings(action="ignore"), Header(path, permissive=True, header_only=True) as file:
        header, voxel, is_volume = file.header, file.voxel_size, file.header.ispg != 0
    dtype, spare = data_dtype_from_header(header), header.extra2.tobytes()
    if dtype == np.int8 and spare[_IMOD_STAMP] == b"IMOD" and not spare[_IMOD_STAMP.stop] & 1:
        dtype = np.dtype(np.uint8)
    shape = int(header.nz), int(header.ny), int(header.nx)
    ((values, axes),) = microscopes.by_position(
        Mapped(path, header.nbytes + int(header.nsymbt), shape, dtype), "ZYX"
    )
    sides = {number: float(f"{float(voxel[axis]):.7g}") for number, axis in enumerate("xyz", 1)}
    x, y, z = (
        (sides.get(int(header[field]), sides[n]), "Å") for n, field in enumerate(("mapc", "mapr", "maps"), 1)
    )
    is_calibrated = x[0] != 1  # What programs write when they know no size.
    yield Stored(
        values,
        axes,
        pixel_size=microscopes.pixel_size(x, y) if is_calibrated else None,
        z_spacing=microscopes.micrometres(z) if is_calibrated and is_volume else None,
    )


def _recognises(head: bytes) -> bool:
    """Whether this is an MRC header. Older ones lack the word MAP, but have a mode and the axes."""
    has_mode = head[13:16] == bytes(3) or head[12:15] == bytes(3)
    return has_mode and (head[208:211] == b"MAP" or head[64:76] == _USUAL_AXES)


MRC = microscopes.microscope_format("MRC", (".mrc", ".mrcs"), _recognises, _read)
