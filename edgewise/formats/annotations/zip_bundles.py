"""Zips of annotation files, such as the browser's export of all images."""

import shutil
import zipfile
from pathlib import Path

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.annotations import file_kinds, imagej, registry
from edgewise.formats.file_names import folded, is_hidden
from edgewise.formats.files import decoding, read_head


def unpack(path: Path, folder: Path) -> dict[str, Path] | None:
    """Put a zip's annotation files into `folder`, and give each by its name in the zip.

    None if the file is no zip, or is one of ImageJ ROIs. No name in the zip becomes a path.
    """
    if not read_head(path).startswith(imagej.ZIP_SIGNATURE):
        return None
    with decoding("zip file"), zipfile.ZipFile(path) as zipped:
        visible = [each for each in zipped.infolist() if not (each.is_dir() or is_hidden(each.filename))]
        if any(entry.filename == "project.json" for entry in visible):
            raise InputError("this is a whole project: import it from the list of projects")
        if any(folded(entry.filename).endswith(".roi") for entry in visible):
            return None
        entries = [
            entry
            for entry in visible
            if folded(entry.filename).endswith((*registry.ENDINGS, *registry.SIDE_FILES))
            and not file_kinds.is_view(entry.filename)
        ]
        if not entries:
            if any(file_kinds.is_view(entry.filename) for entry in visible):
                raise InputError("overlays and boundary maps are only pictures: import labels or outlines")
            return None
        limits.check(len(entries), limits.MAX_OBJECTS, "files in the zip")
        limits.check(sum(entry.file_size for entry in entries), limits.MAX_UNPACKED_BYTES, "unpacked bytes")
        unpacked = {}
        for number, entry in enumerate(entries):
            unpacked[entry.filename] = folder / f"{path.name}-{number}"
            with zipped.open(entry) as packed, unpacked[entry.filename].open("wb") as file:
                shutil.copyfileobj(packed, file)
    return unpacked
