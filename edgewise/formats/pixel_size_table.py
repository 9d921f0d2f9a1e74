"""A table of pixel sizes, one row for each image, as people type it and spreadsheets save it."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats.files import refusing_as
from edgewise.image import PixelSize
from edgewise.units import METRES, PIXELS, named_unit, typed_number

_NEEDED = ("image", "pixel_width", "unit")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_GUARD = re.compile(r"(?:^|(?<=[;\t\r\n]))'")  # Our own tables keep a name from running as a formula so.


def read_scales(path: Path) -> dict[str, PixelSize | None]:
    """Pixel sizes by image name, from the columns image, pixel_width, unit and, if there, pixel_height.

    So images.csv will do. The unit "px" stands for no scale. Lines above the header are passed over.
    """
    scales: dict[str, PixelSize | None] = {}
    with refusing_as(path.name):
        try:
            lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        except UnicodeDecodeError as error:
            raise InputError("the text is not UTF-8: save it again as CSV UTF-8") from error
        start, delimiter, header = _find_header(lines)
        rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in ([cell.strip() for cell in row] for row in rows):
                if not any(cells) or _column_names(cells) == header:
                    continue
                if any(cells[len(header) :]):
                    raise InputError(
                        "it has more cells than the header: is there a comma in a number or a name?"
                    )
                row = dict(zip(header, cells + [""] * len(header), strict=False))
                name, size = _GUARD.sub("", row["image"]).replace("\\", "/"), _size(row, delimiter)
                if scales.setdefault(name, size) != size:
                    raise InputError(f"{name} has two sizes: to tell namesakes apart, add their folders")
        except (InputError, csv.Error) as error:
            raise InputError(f"row {start + rows.line_num}: {error}") from error
        if not scales:
            raise InputError("the table has no rows: give each image's name, pixel width and unit")
    return scales


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The index of the line that names the columns, the delimiter that it uses, and the names."""
    readings = [
        (index, delimiter, _column_names(line.replace('"', "").split(delimiter)))
        for index, line in enumerate(lines[:_TITLE_LINES] or [""])
        for delimiter in _DELIMITERS
    ]
    index, delimiter, header = max(readings, key=lambda reading: len({*_NEEDED} & {*reading[2]}))
    for name in (*_NEEDED, "pixel_height"):
        if name in _NEEDED and name not in header:
            raise InputError(f"the table has no column {name}: it needs image, pixel_width and unit")
        if header.count(name) > 1:
            raise InputError(f"the table has two columns named {name}: remove one")
    return index, delimiter, _column_names(next(csv.reader([lines[index]], delimiter=delimiter)))


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"pixel[\s_-]*", "pixel_", cell.strip().strip('"').casefold()) for cell in cells]


def _size(row: Mapping[str, str], delimiter: str) -> PixelSize | None:
    if not row["image"]:
        raise InputError("it names no image")
    unit = named_unit(row["unit"])
    if unit == PIXELS:
        return None
    if not row["pixel_width"]:
        raise InputError(f"{row['image']} has no pixel_width: give one, or the unit px for none")
    sides = row["pixel_width"], row.get("pixel_height") or row["pixel_width"]
    # Spreadsheets part columns with semicolons where the comma is decimal.
    x, y = (typed_number(side.replace(",", ".") if delimiter == ";" else side) for side in sides)
    if min(x, y) <= 0:
        raise InputError(f"the pixel size of {row['image']} must be above 0")
    if unit not in METRES:
        raise InputError(f"the unit of {row['image']} is {unit!r}: use one of {', '.join(METRES)} or px")
    return PixelSize(x, y, unit)
