"""Zips of annotation files, such as the browser's export of all images."""

import shutil
import zipfile
from pathlib import Path, PurePosixPath

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import file_kinds, imagej, registry
from edgewise.formats.files import decoding, read_head


def unpack(path: Path, folder: Path) -> dict[str, Path] | None:
    """Put a zip's annotation files into `folder`, and give each by its name in the zip.

    None if the file is no zip, or is one of ImageJ ROIs. No name in the zip becomes a path.
    """
    if not read_head(path).startswith(imagej.ZIP_SIGNATURE):
        return None
    with decoding("zip file"), zipfile.ZipFile(path) as zipped:
        visible = [entry for entry in zipped.infolist() if _is_visible(entry)]
        if any(entry.filename == "project.json" for entry in visible):
            raise InputError("this is a whole project: import it from the list of projects")
        if any(file_names.folded(entry.filename).endswith(".roi") for entry in visible):
            return None
        entries = [
            entry
            for entry in visible
            if file_names.folded(entry.filename).endswith((*registry.ENDINGS, *registry.SIDE_FILES))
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


def _is_visible(entry: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(entry.filename)
    return not entry.is_dir() and not name.name.startswith(".") and "__MACOSX" not in name.parts
