"""Pixel sizes that Edgewise 0.1 stored. It took a dpi for a calibration, and missed microscopes' own tags."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sqlalchemy import func, select
from tifffile import RESUNIT, TiffFile

from edgewise.errors import InputError
from edgewise.formats.files import read_head
from edgewise.formats.images.reading import read_image
from edgewise.formats.images.tiff import TIFF

from ...database import db, writing
from ...tables import ImageRow
from . import pixels

_LENGTH_OF_RESOLUTION_UNIT = {"mm": 25.4, "cm": 1}  # Inches were stored as millimetres.


def renew_workspace() -> None:
    """Read the calibration of each such image again, once. A pixel size that the user has set stays."""
    unrenewed = select(ImageRow).where(func.json_type(ImageRow.info, "$.data_bar").is_(None))
    for row in db.session.scalars(unrenewed).all():
        with suppress(InputError, OSError):  # A file that is missing may be back at the next start.
            stated = _stated(pixels.path_of(row.at(None)), row.axes)
            with writing():
                if row.pixel_size == row.info["pixel_size"]:
                    row.pixel_size = stated["pixel_size"]
                row.info = row.info | stated


def renew_archived(row: ImageRow, path: Path) -> None:
    """Give an image of a first-version archive its file's pixel size, unless the user had set another."""
    if row.pixel_size is None or _is_resolution(row.pixel_size, path):
        row.pixel_size = row.info["pixel_size"]


def _stated(path: Path, axes: str | None) -> dict[str, Any]:
    if not TIFF.recognises(read_head(path)):
        return {"pixel_size": None, "data_bar": 0}
    image = read_image(path, axes=axes)
    return {"pixel_size": image.pixel_size and asdict(image.pixel_size), "data_bar": image.data_bar}


def _is_resolution(size: dict[str, Any], path: Path) -> bool:
    """Whether a size is, to the last digit, what a TIFF's resolution tags come to."""
    length = _LENGTH_OF_RESOLUTION_UNIT.get(size["unit"])
    if not length or not TIFF.recognises(read_head(path)):
        return False
    with TiffFile(path) as tiff:
        page = tiff.pages.first
        has_unit = page.resolutionunit != RESUNIT.NONE or (tiff.imagej_metadata or {}).get("unit") == "inch"
        return has_unit and {size["x"], size["y"]} == {length / each for each in page.resolution if each}
