"""TIFF in all its kinds: plain, BigTIFF, ImageJ, OME and pyramids."""

import math
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPageSeries

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.images import tiff_metadata, tiff_scenes
from edgewise.formats.images.lazy_arrays import Selected
from edgewise.formats.images.pillow_formats import read_picture
from edgewise.formats.images.pixel_layout import TURNS, ImageFormat, Scene, Stored, check_pixels
from edgewise.formats.images.tiff_windows import decoding_tiff, windowed
from edgewise.image import Array

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DECODED_AT_ONCE_BYTES = 64 * 2**20
_FEW_CHANNELS = 8
_RAMP_TURNS = 4  # times that red, green or blue may turn between rising and falling, however few the colours
_LUMA = 0.299, 0.587, 0.114
_CUT_SHORT = "the TIFF file is cut short or damaged"


def read_tiff(path: Path, indices: bool = False, scene: int | None = None) -> Stored:
    """A scene of a TIFF file, or its largest series. A small one is decoded at once, a large one by window.

    With `indices`, no palette is looked up: in a mask the indices are the labels.
    """
    with decoding_tiff(), _open(path) as tiff:
        scenes = tiff_scenes.scenes_in(tiff)
        series, position = (tiff_scenes.largest(tiff), {}) if scene is None else scenes[scene]
        page = series.keyframe
        check_pixels(page.imagewidth, page.imagelength, limits.MAX_PIXELS)
        kept = [axis for axis in range(series.ndim) if axis not in position]
        shape = tuple(series.shape[axis] for axis in kept)
        axes, guessed = _name_axes("".join(series.axes[axis] for axis in kept), shape)
        planes = math.prod(n for axis, n in zip(axes, shape, strict=True) if axis in "TZ")
        limits.check(planes, limits.MAX_PLANES, "planes")
        _check_whole(tiff, series)
        if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
            raise InputError("this is a camera's raw file: develop it into a TIFF or a JPEG first")
        if series.dtype.kind not in "buif" or not series.size:
            raise InputError(f"{series.shape} values of type {series.dtype} are not an image")
        pixel_size = tiff_metadata.pixel_size(tiff, series)
        jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        subsampled = (
            page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.APERIO_JP2000_YCBC
        )
        if page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB) or (subsampled and not jpeg):
            with path.open("rb") as file:
                return replace(read_picture(file, "TIFF"), pixel_size=pixel_size)

        first_extra = page.samplesperpixel - len(page.extrasamples)
        extras = enumerate(page.extrasamples, first_extra)
        orientation = page.tags.valueof("Orientation", 1)
        values = (position and windowed(path, series)) or _values(path, series)
        if (
            not indices
            and isinstance(values, np.ndarray)
            and (greys := _picture_palette(tiff, series)) is not None
        ):
            values = greys[values]
        return Stored(
            Selected(values, position) if position else values,
            axes,
            axes_guessed=guessed,
            alpha=tuple(index for index, extra in extras if index > 0 and extra != EXTRASAMPLE.UNSPECIFIED),
            is_rgb=page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and first_extra == 3,
            inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
            lossy=jpeg,
            orientation=int(orientation) if orientation in TURNS else 1,
            pixel_size=pixel_size,
            channel_names=tiff_metadata.channel_names(tiff, series),
            data_bar=tiff_metadata.data_bar(tiff, series, values),
            z_spacing=tiff_metadata.z_spacing(tiff, series),
            time_step=tiff_metadata.time_step(tiff, series),
            scene_name=series.name if len(scenes) > 1 else "",
            scenes=len(scenes),
        )


def _scenes(path: Path) -> list[Scene]:
    with decoding_tiff(), _open(path) as tiff:
        count = len(tiff_scenes.scenes_in(tiff))
    return [partial(read_tiff, path, scene=scene) for scene in range(count)]


TIFF = ImageFormat(
    "TIFF",
    (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".svs", ".qptiff", ".ndpi", ".scn", ".bif", ".lsm", ".stk"),
    lambda head: head.startswith(_SIGNATURES),
    read_tiff,
    _scenes,
)


def _open(path: Path) -> TiffFile:
    """Open only this file, whichever others its metadata names."""
    _check_no_loop(path)
    with TiffFile(path, _multifile=False) as tiff:
        pages = len(tiff.pages)
        # The last page of a whole file points to no further one.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if not pages or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
            raise InputError(_CUT_SHORT)
        tiff_metadata.check_stated_sizes(tiff)
        # A stack that tifffile wrote page by page comes back as one series for each page.
        page_by_page = tiff.is_shaped and len(tiff.series) == pages > 1
    return TiffFile(path, _multifile=False, is_shaped=False if page_by_page else None)


def _check_no_loop(path: Path) -> None:
    """Refuse pages that point to each other in a loop: tifffile follows one of over 100 for ever."""
    # Of these three kinds, it would read all pages on opening.
    with TiffFile(path, is_lsm=False, is_ndpi=False, is_scanimage=False) as tiff:
        file, layout = tiff.filehandle, tiff.tiff

        def number(size: int) -> int:
            return int.from_bytes(file.read(size), "little" if tiff.byteorder == "<" else "big")

        offset, seen = tiff.pages.first.offset if tiff.pages else 0, set()
        while 0 < offset < file.size:
            if offset in seen:
                raise InputError("the TIFF file is damaged: its pages run in a loop")
            seen.add(offset)
            file.seek(offset)
            file.seek(number(layout.tagnosize) * layout.tagsize, os.SEEK_CUR)
            offset = number(layout.offsetsize)


def _check_whole(tiff: TiffFile, series: TiffPageSeries) -> None:
    """Refuse a cut file, of which tifffile would return the planes that are left."""
    if series.dataoffset is not None:
        end = series.dataoffset + series.nbytes
    elif any(page is None for page in series):
        raise InputError("the TIFF file is cut short, or some of its planes are in other files")
    else:
        end = max(
            max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) for page in series if page
        )
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    found = series.size // (series.keyframe.imagewidth * series.keyframe.imagelength)
    if end > tiff.filehandle.size or found < promised:
        raise InputError(_CUT_SHORT)


def _values(path: Path, series: TiffPageSeries) -> Array:
    if series.nbytes > _DECODED_AT_ONCE_BYTES and (lazy := windowed(path, series)):
        return lazy
    limits.check(series.nbytes, limits.MAX_UNPACKED_BYTES, "bytes to unpack at once")
    limits.check(math.prod(series.keyframe.chunks), limits.MAX_DECODED_PIXELS, "pixels in one tile")
    return series.asarray(maxworkers=1).reshape(series.shape)


def _picture_palette(tiff: TiffFile, series: TiffPageSeries) -> np.ndarray | None:
    """Each index's brightness, if the palette is a picture's list of colours.

    A microscope's palette is a smooth ramp that only tints the values, and there the indices are the data.
    """
    page = series.keyframe
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or series.dtype != np.uint8:
        return None
    if tiff.is_imagej or tiff.is_ome or tiff.is_sem:
        return None
    colours = page.colormap.T / (257 if page.colormap.max() > 255 else 1)
    slopes = [np.sign(steps[steps != 0]) for steps in np.diff(colours, axis=0).T]
    is_ramp = all(np.count_nonzero(np.diff(each)) <= max(len(each) / 5, _RAMP_TURNS) for each in slopes)
    return None if is_ramp else np.round(colours @ _LUMA).astype(np.uint8)


def _name_axes(axes: str, shape: tuple[int, ...]) -> tuple[str, bool]:
    """Give each axis one of our letters, and say whether that took a guess."""
    unknown = [index for index, axis in enumerate(axes) if axis not in "TZCYXS"]
    if not unknown:
        return axes, False
    # An (H, W, C) array saved from Python without a word about its axes.
    if "S" not in axes and shape[-1] <= _FEW_CHANNELS < min(shape[-3:-1]):
        return "Z" * (len(axes) - 3) + "YXC", True
    letters = ["Z" if index in unknown else axis for index, axis in enumerate(axes)]
    shortest = min(unknown, key=shape.__getitem__)
    if len(unknown) > 1 and shape[shortest] <= _FEW_CHANNELS and not {"C", "S"} & set(axes):
        letters[shortest] = "C"
    if letters.count("Z") == 2 and "T" not in letters:
        letters[letters.index("Z")] = "T"
    return "".join(letters), True
