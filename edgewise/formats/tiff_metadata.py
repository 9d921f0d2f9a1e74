"""Pixel size and channel names, wherever the kinds of TIFF keep them."""

import math
import re
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPageSeries

from edgewise.image import PixelSize
from edgewise.measuring.units import METRES, named_unit

_TAGGED_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "µm",
}
_IMAGEJ_ESCAPES = {r"\u00b5m": "µm", r"\u00c5": "Å"}
_MM_PER_INCH = 25.4
# What screens, printers and cameras write when nothing was calibrated.
_NOMINAL_DPI = (1, 72, 96, 100, 120, 144, 150, 180, 240, 300, 350)


def pixel_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """The size of a stored pixel, or None if the file states none or only a nominal dpi."""
    try:
        size = _described_size(tiff, series) or _tagged_size(tiff, series)
    except (ValueError, KeyError, ZeroDivisionError):
        return None
    return size if size and 0 < size.x < math.inf and 0 < size.y < math.inf else None


def channel_names(tiff: TiffFile, series: TiffPageSeries) -> tuple[str, ...]:
    if (pixels := _ome_pixels(tiff, series)) is not None:
        return tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    labels = (tiff.imagej_metadata or {}).get("Labels", ())
    return tuple(label.partition("\n")[0] for label in labels[: series.sizes.get("channel", 0)])


def _ome_pixels(tiff: TiffFile, series: TiffPageSeries) -> ElementTree.Element | None:
    if series.kind != "ome" or not tiff.ome_metadata:
        return None
    width = series.keyframe.imagewidth
    return ElementTree.fromstring(tiff.ome_metadata).find(f".//{{*}}Pixels[@SizeX='{width}']")


def _described_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """From OME's XML or an Aperio slide's description."""
    pixels = _ome_pixels(tiff, series)
    if pixels is not None and "PhysicalSizeX" in pixels.attrib:
        x = float(pixels.attrib["PhysicalSizeX"])
        y = float(pixels.get("PhysicalSizeY", x))
        unit = _unit(pixels.get("PhysicalSizeXUnit", "µm"))
        y_unit = _unit(pixels.get("PhysicalSizeYUnit", unit))
        if y_unit != unit:
            y *= METRES[y_unit] / METRES[unit]
        return None if unit == "pixel" else PixelSize(x, y, unit)
    if tiff.is_svs and (stated := re.search(r"\bMPP = ([\d.]+)", series.keyframe.description)):
        return PixelSize(float(stated[1]), float(stated[1]), "µm")
    return None


def _tagged_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """From the resolution tags, which count pixels per unit. ImageJ names the unit in its description."""
    page = series.keyframe
    if "XResolution" not in page.tags:
        return None
    described = (tiff.imagej_metadata or {}).get("unit")
    unit = _unit(str(described)) if described else _TAGGED_UNITS.get(RESUNIT(page.resolutionunit), "pixel")
    across, down = page.resolution
    dpi = {"inch": across, "cm": across * _MM_PER_INCH / 10}.get(unit, 0)
    if unit in ("pixel", "pixels") or any(abs(dpi - nominal) < 0.05 for nominal in _NOMINAL_DPI):
        return None
    if unit == "inch":
        return PixelSize(_MM_PER_INCH / across, _MM_PER_INCH / down, "mm")
    return PixelSize(1 / across, 1 / down, unit)


def _unit(written: str) -> str:
    return _IMAGEJ_ESCAPES.get(written.lower()) or named_unit(written)
