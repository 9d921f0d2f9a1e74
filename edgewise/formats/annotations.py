"""Annotations in and out, in every format."""

from edgewise.formats.reading import import_annotations, read_annotations
from edgewise.formats.writing import SUFFIXES, write_annotations

__all__ = ["SUFFIXES", "import_annotations", "read_annotations", "write_annotations"]
