"""What each annotation format says of itself. Its module has one as `FORMAT`, which `registry.py` lists."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgewise.annotations import Annotation
from edgewise.formats import file_names
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.annotations.vertices import Shapes
from edgewise.image import Image


@dataclass(frozen=True)
class Format:
    """One annotation format.

    Attributes
    ----------
    name, label
        What options and routes call it, and what people do.
    recognises
        Whether a file's content is in this format.
    endings, fallbacks
        What may follow an image's stem in the name of such a file, in lower case. Of several files for one
        image, the first ending in the table wins, and after all of those the first fallback.
    images_in
        The names of the images that a file says it is for. With `holds_many`, it may be for several.
    write, suffix
        The writer, and what follows the image's stem in the name of an export. None if it is only read.
    output_endings
        The endings of an output's name that choose this format. The longest one that fits wins.
    holds_lines, holds_planes
        Whether an export keeps strokes, and the shapes on all planes of a stack.
    side_files
        The names of files that serve all of a folder's annotations, such as a list of classes.
    """

    name: str
    label: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Image], Shapes]
    endings: tuple[str, ...]
    fallbacks: tuple[str, ...] = ()
    images_in: Callable[[Source], file_names.Names] | None = None
    holds_many: bool = False
    write: Callable[[Path, Sequence[Annotation], Image], None] | None = None
    suffix: str | None = None
    output_endings: tuple[str, ...] = ()
    holds_lines: bool = False
    holds_planes: bool = False
    side_files: tuple[str, ...] = ()
