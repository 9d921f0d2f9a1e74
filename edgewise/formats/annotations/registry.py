"""The table of annotation formats. Reading, writing, pairing and the page all go by it."""

from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats.annotations import (
    cellpose,
    coco,
    cvat,
    geojson,
    imagej,
    label_studio,
    labelme,
    masks,
    via,
    yolo,
)
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.source_file import Source, keep

_TABLE = (
    label_studio.FORMAT,
    via.FORMAT,
    geojson.FORMAT,
    imagej.FORMAT,
    labelme.FORMAT,
    masks.FORMAT,
    coco.FORMAT,
    cvat.FORMAT,
    yolo.FORMAT,
    cellpose.FORMAT,
)

FORMATS = {format.name: format for format in _TABLE}
"""Every format by name, in the order in which they are tried on a file's content."""

ENDINGS = (
    *(ending for format in _TABLE for ending in format.endings),
    *(ending for format in _TABLE for ending in format.fallbacks if ending not in masks.EXTENSIONS),
    *masks.EXTENSIONS,
)
"""What may follow an image's stem in the name of its annotations, the most telling first."""

LISTING_EXTENSIONS = tuple(
    {Path("a" + ending).suffix for format in _TABLE if format.images_in for ending in format.endings}
)
"""The extensions of files that may name their images inside."""

SIDE_FILES = frozenset(name for format in _TABLE for name in format.side_files)
"""The names of files that are for no image, but that a format looks for beside its own."""

_COMMON_ENDINGS = {
    ending: format for format in (cvat.FORMAT, yolo.FORMAT) for ending in (*format.endings, *format.fallbacks)
}


def is_foreign(name: str, path: Path) -> bool:
    """Whether a file only ends as annotations may, like the text that a microscope saves with an image."""
    ending = max(filter(name.lower().endswith, ENDINGS), key=len, default="")
    format = _COMMON_ENDINGS.get(ending)
    try:
        return format is not None and not format.recognises(Source(path))
    except (InputError, OSError):  # such as an empty one
        return True


def recognise(source: Source) -> Format | None:
    """The format that a file's content is in."""
    format = next((format for format in _TABLE if format.recognises(source)), None)
    if format and format.holds_many:
        keep(source)
    return format


def format_of(source: Source) -> Format:
    """The format that a file's content is in. Unlike `recognise`, it refuses a file in none."""
    if format := recognise(source):
        return format
    if source.document is None and b'"' in source.head and b"{" in source.head:
        raise InputError("not valid JSON at line 1: remove the comment or other text before the first {")
    raise InputError(f"not annotations that Edgewise reads: {', '.join(each.label for each in _TABLE)}")
