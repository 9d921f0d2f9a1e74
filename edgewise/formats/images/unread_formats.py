"""Image formats that Edgewise knows but does not read, each with a way to convert it."""

from pathlib import PurePath
from typing import NamedTuple


class _Unread(NamedTuple):
    name: str
    suffixes: str
    way: str
    signatures: tuple[bytes, ...] = ()


_FIJI = "open it in Fiji with Bio-Formats and save it as TIFF, or run bfconvert to make an OME-TIFF"
_QUPATH = "open it in QuPath and export it as OME-TIFF"
_HYPERSPY = "export it as TIFF in the microscope's program, or with HyperSpy"
_EDITOR = "save it as PNG or TIFF in an image editor, such as GIMP"

_TABLE = (
    _Unread("Zeiss AxioVision", ".zvi", _FIJI),
    _Unread("an early Nikon ND2", ".nd2", _FIJI),
    _Unread("a part of a Leica project", ".lof .xlef .xlif .lei .lifext", "save the project as LIF in LAS X"),
    _Unread("Olympus FluoView", ".oib .oif .oir", _FIJI, (b"OLYMPUSRAWFORMAT",)),
    _Unread("Olympus cellSens", ".vsi .ets", _QUPATH),
    _Unread("3DHistech MIRAX", ".mrxs", _QUPATH),
    _Unread("Imaris", ".ims", _FIJI),
    _Unread("DeltaVision", ".dv .r3d", _FIJI),
    _Unread("Gatan DM5", ".dm5", "save it as DM4 in DigitalMicrograph"),
    _Unread("Velox or EMD", ".emd", _HYPERSPY),
    _Unread("FEI TIA", ".emi .ser", _HYPERSPY),
    _Unread("Bruker Esprit", ".bcf", _HYPERSPY),
    _Unread("DICOM", ".dcm", _FIJI),
    _Unread("NIfTI", ".nii", _FIJI),
    _Unread("NRRD", ".nrrd", _FIJI, (b"NRRD000",)),
    _Unread("ICS", ".ics", _FIJI),
    _Unread("FITS", ".fit .fits", _FIJI, (b"SIMPLE  =",)),
    _Unread("HDF5", ".h5 .hdf5", "open it in Fiji with the HDF5 plugin and save it as TIFF", (b"\x89HDF",)),
    _Unread("JPEG 2000", ".jp2 .j2k", _FIJI, (b"\0\0\0\x0cjP  ",)),
    _Unread("JPEG XL", ".jxl", _EDITOR, (b"\0\0\0\x0cJXL ",)),
    _Unread("AVIF", ".avif", _EDITOR),
    _Unread("Netpbm", ".pbm .pgm .pnm .ppm", _EDITOR),
    _Unread("Targa", ".tga", _EDITOR),
    _Unread("Photoshop", ".psd", _EDITOR, (b"8BPS",)),
    _Unread("OpenEXR", ".exr", _EDITOR, (b"v/1\x01",)),
    _Unread(
        "a camera's raw file",
        ".raw .cr2 .cr3 .nef .arw .dng .orf .raf .rw2",
        "develop it into a TIFF, as darktable does",
    ),
    _Unread("a video", ".avi .mp4 .mov", "save its frames as pictures: ffmpeg -i VIDEO frame%04d.png"),
)

SUFFIXES = frozenset(suffix for format in _TABLE for suffix in format.suffixes.split())
"""The suffixes of such images, so that a run which leaves them out does not pass for whole."""


def refusal(name: str, head: bytes) -> str | None:
    """What a file is and how to convert it, by its name and first bytes. None if it is unknown."""
    suffix = PurePath(name).suffix.lower()
    by_suffix = (format for format in _TABLE if suffix in format.suffixes.split())
    by_content = (format for format in _TABLE if head.startswith(format.signatures))
    if format := next(by_suffix, None) or next(by_content, None):
        return f"this is {format.name}, which Edgewise does not read: {format.way}"
    return None
