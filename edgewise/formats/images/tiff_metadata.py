"""Pixel size, data bar and channel names, wherever the kinds of TIFF keep them."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import RESUNIT, TiffFile, TiffPageSeries

from edgewise import limits
from edgewise.formats.files import whole_characters
from edgewise.formats.images.microscopes import micrometres, seconds
from edgewise.image import Array, PixelSize
from edgewise.units import METRES, PIXELS, named_unit, tidied

_METRIC_TAGS = {RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: "µm"}
_MM_PER_INCH = 25.4
# Screens and cameras write a dpi in this range when nothing was calibrated, and printers the round ones.
_SCREEN_DPI = (50, 400)
_ROUND_DPI = (1, 72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200, 2400)
_ZEISS_WIDTH = 1024  # Zeiss's "pixel size" is for an image of this width, whatever was stored.
_FLAT = 0.97  # of a row of the caption's frame; the scan shows at its ends
_THICKEST_FRAME = 4  # pixels


def pixel_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """The size of a stored pixel, or None if the file states none, or only a dpi."""
    for source in _ome_size, _aperio_size, _fei_size, _zeiss_size, _lsm_size, _imagej_size, _tagged_size:
        with suppress(ValueError, TypeError, LookupError, ZeroDivisionError):
            size = source(tiff, series)
            sides = (size.x, size.y) if size and size.unit != PIXELS else (0,)
            if all(limits.MIN_STEP <= side <= limits.MAX_STEP for side in sides):
                return size
    return None


def data_bar(tiff: TiffFile, series: TiffPageSeries, values: Array) -> int:
    """The number of last rows that hold an FEI or a Zeiss microscope's caption."""
    if tiff.is_sem and series.axes in ("YX", "YXS"):
        return _framed_bar(values)
    fei, height = _fei_tag(tiff, series), series.keyframe.imagelength
    scanned = fei.get("Image", {}).get("ResolutionY")
    rows = height - scanned if isinstance(scanned, int) else fei.get("PrivateFei", {}).get("DatabarHeight")
    return rows if isinstance(rows, int) and 0 < rows < height else 0


def _framed_bar(values: Array) -> int:
    """Zeiss paints its caption over the scan, and no tag says where: find the top of its frame.

    That is a row of one tone from side to side, just above another such row of a very different tone.
    """
    height = values.shape[0]
    lowest = values[(slice(height - height // 4, height), *[slice(None)] * (len(values.shape) - 1))]
    rows = np.atleast_3d(lowest)[..., 0].astype(np.float32)
    tones = np.median(rows, axis=1)
    is_flat = np.mean(rows == tones[:, None], axis=1) > _FLAT
    contrast = rows.max(initial=0) / 2
    for top in np.flatnonzero(is_flat).tolist():
        below = slice(top + 1, top + 1 + _THICKEST_FRAME)
        if (is_flat[below] & (np.abs(tones[below] - tones[top]) > contrast)).any():
            return len(rows) - top
    return 0


def z_spacing(tiff: TiffFile, series: TiffPageSeries) -> float | None:
    """The distance between planes in µm, if OME, LSM or ImageJ metadata states one."""
    with suppress(ValueError, TypeError, LookupError):
        if (pixels := _ome_pixels(tiff, series)) is not None:
            return micrometres((float(pixels.attrib["PhysicalSizeZ"]), pixels.get("PhysicalSizeZUnit", "µm")))
        if tiff.lsm_metadata:
            return micrometres((tiff.lsm_metadata["VoxelSizeZ"], "m"))
        described = tiff.imagej_metadata or {}
        return micrometres(
            (float(described["spacing"]), _unescaped(described.get("zunit") or described["unit"]))
        )
    return None


def time_step(tiff: TiffFile, series: TiffPageSeries) -> float | None:
    """The seconds between time points, if OME, LSM or ImageJ metadata states them."""
    with suppress(ValueError, TypeError, LookupError, ZeroDivisionError):
        if (pixels := _ome_pixels(tiff, series)) is not None:
            if float(pixels.get("TimeIncrement", 0)):
                return seconds((float(pixels.attrib["TimeIncrement"]), pixels.get("TimeIncrementUnit", "s")))
            planes = pixels.findall("{*}Plane[@TheZ='0'][@TheC='0'][@DeltaT]")
            times = sorted(float(plane.attrib["DeltaT"]) for plane in planes)
            return seconds(((times[-1] - times[0]) / (len(times) - 1), planes[0].get("DeltaTUnit", "s")))
        if tiff.lsm_metadata:
            return seconds((tiff.lsm_metadata["TimeIntervall"], "s"))
        described = tiff.imagej_metadata or {}
        return seconds((float(described["finterval"]), _unescaped(described.get("tunit", "s"))))
    return None


def channel_names(tiff: TiffFile, series: TiffPageSeries) -> tuple[str, ...]:
    """The names that OME or ImageJ gives the channels, if any."""
    if series.kind == "ome" and (pixels := _ome_pixels(tiff, series)) is not None:
        return tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    labels = (tiff.imagej_metadata or {}).get("Labels", ())
    channels = dict(zip(series.axes, series.shape, strict=True)).get("C", 0)
    return tuple(label.partition("\n")[0] for label in labels[:channels])


def check_stated_sizes(tiff: TiffFile) -> None:
    """Refuse OME metadata that states too much: tifffile makes room for each page that it speaks of."""
    root, pages = _ome_root(tiff), 0.0
    for pixels in root.iterfind(".//{*}Pixels"):
        x, y, z, c, t = (abs(int(pixels.get(f"Size{axis}", 1))) for axis in "XYZCT")
        limits.check(z * t, limits.MAX_PLANES, "planes")
        counts = (each.get("PlaneCount", each.get("NumPlanes", 1)) for each in pixels.iterfind("{*}TiffData"))
        pages += max(z * t * c * max(x * y / tiff.pages.first.size, 1), sum(abs(int(n)) for n in counts))
    limits.check(pages, limits.MAX_PLANES * limits.MAX_CHANNELS, "planes and channels")
    for along in root.iterfind(".//{*}Modulo/*[@Start][@End]"):
        span = float(along.attrib["End"]) - float(along.attrib["Start"])
        limits.check(span / float(along.get("Step", 1)), limits.MAX_PLANES, "planes")


def _ome_pixels(tiff: TiffFile, series: TiffPageSeries) -> ElementTree.Element | None:
    """The description of a series: of those with its width, the one in its place."""
    width = series.keyframe.imagewidth
    described = _ome_root(tiff).findall(f".//{{*}}Pixels[@SizeX='{width}']")
    alike = [id(each) for each in tiff.series if each.keyframe.imagewidth == width]
    return described[min(alike.index(id(series)), len(described) - 1)] if described else None


def _ome_root(tiff: TiffFile) -> ElementTree.Element:
    """The OME metadata. Empty if there is none that can be read: tifffile passes over that too."""
    return _parsed(tiff.ome_metadata or "")


@lru_cache(1)  # Each scene of a plate asks for it several times.
def _parsed(xml: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return ElementTree.Element("OME")


def _ome_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    if (pixels := _ome_pixels(tiff, series)) is None:
        return None
    x = float(pixels.attrib["PhysicalSizeX"]), pixels.get("PhysicalSizeXUnit", "µm")
    if "PhysicalSizeY" not in pixels.attrib:
        return _in_one_unit(*x, *x)
    return _in_one_unit(*x, float(pixels.attrib["PhysicalSizeY"]), pixels.get("PhysicalSizeYUnit", "µm"))


def _aperio_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    stated = tiff.is_svs and re.search(r"\bMPP = (\d+[.,]?\d*)", series.keyframe.description)
    if not stated:
        return None
    side = float(stated[1].replace(",", "."))
    return PixelSize(side, side, "µm")


def _fei_tag(tiff: TiffFile, series: TiffPageSeries) -> dict[str, Any]:
    """FEI's metadata. Empty if another program has changed the image's width and left the tag as it was."""
    fei, width = tiff.fei_metadata or {}, series.keyframe.imagewidth
    return fei if fei.get("Image", {}).get("ResolutionX", width) == width else {}


def _fei_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize:
    scan = _fei_tag(tiff, series)["Scan"]
    return _from_metres(scan["PixelWidth"], scan.get("PixelHeight", scan["PixelWidth"]))


def _zeiss_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize:
    tag, shrinkage = tiff.sem_metadata or {}, _ZEISS_WIDTH / series.keyframe.imagewidth
    _, side, unit = tag.get("ap_image_pixel_size") or tag["ap_pixel_size"]
    side, unit = side * (1 if "ap_image_pixel_size" in tag else shrinkage), named_unit(unit)
    # The named values have four digits. The fourth unnamed one is the pixel size in metres, with seven.
    exact = sum(tag.get("", ())[3:4]) * shrinkage / METRES[unit]
    side = tidied(exact) if math.isclose(exact, side, rel_tol=1e-3) else side
    return PixelSize(side, side, unit)


def _lsm_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize:
    tag = tiff.lsm_metadata or {}
    return _from_metres(tag["VoxelSizeX"], tag["VoxelSizeY"])


def _imagej_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """From the resolution tags, which count pixels per unit, and the units in ImageJ's description."""
    described, page = tiff.imagej_metadata or {}, series.keyframe
    if "XResolution" not in page.tags:
        return None
    unit, y_unit = (_unescaped(described.get(key, described["unit"])) for key in ("unit", "yunit"))
    across, down = page.resolution
    size = _in_one_unit(1 / across, unit, 1 / down, y_unit)
    # ImageJ takes the dpi of a file that it opens for a calibration, and saves it as one.
    if size.unit == "in":
        is_dpi = across == 1 or (across % 1 == 0 and across >= _SCREEN_DPI[0])
        return None if is_dpi else PixelSize(size.x * _MM_PER_INCH, size.y * _MM_PER_INCH, "mm")
    return None if size.unit == "cm" and _is_round(_dpi(size)) else size


def _tagged_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """From metric resolution tags alone, which some microscopes write, unless they are a converted dpi."""
    page = series.keyframe
    if "XResolution" not in page.tags or "unit" in (tiff.imagej_metadata or {}):
        return None
    across, down = page.resolution
    size = PixelSize(1 / across, 1 / down, _METRIC_TAGS[RESUNIT(page.resolutionunit)])
    is_dpi = _SCREEN_DPI[0] <= _dpi(size) <= _SCREEN_DPI[1] or _is_round(_dpi(size))
    return None if size.unit == "cm" and (is_dpi or across == 1) else size


def _dpi(size: PixelSize) -> float:
    return METRES["in"] / METRES[size.unit] / size.x


def _is_round(dpi: float) -> bool:
    return any(abs(dpi - nominal) < 0.05 for nominal in _ROUND_DPI)


def _in_one_unit(x: float, x_unit: str, y: float, y_unit: str) -> PixelSize:
    x_unit, y_unit = named_unit(x_unit), named_unit(y_unit)
    return PixelSize(x, y if y_unit == x_unit else tidied(y * METRES[y_unit] / METRES[x_unit]), x_unit)


def _from_metres(x: float, y: float) -> PixelSize:
    return PixelSize(tidied(x / METRES["µm"]), tidied(y / METRES["µm"]), "µm")


def _unescaped(written: object) -> str:
    """Text with its \\u escapes undone, in which ImageJ writes each character beyond ASCII."""
    return whole_characters(re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(written)))
