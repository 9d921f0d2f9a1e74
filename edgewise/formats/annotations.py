"""Annotations in and out, in every format."""

from edgewise.formats.pairing import AnnotationFolder, images_for
from edgewise.formats.reading import Imported, import_annotations, read_annotations
from edgewise.formats.writing import SUFFIXES, write_annotations

__all__ = [
    "SUFFIXES",
    "AnnotationFolder",
    "Imported",
    "images_for",
    "import_annotations",
    "read_annotations",
    "write_annotations",
]
