"""The workspace's files: uploads, which are kept under the hash of their content."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.annotations.json_files import Items
from edgewise.formats.files import digest, scratch

_MEMBERS = TypeAdapter[list[tuple[str, int]]](
    Items[tuple[Annotated[str, Field(min_length=1, max_length=1024)], NonNegativeInt]]
)


@contextmanager
def received(stream: IO[bytes], folder: Path) -> Iterator[Path]:
    """Yield an upload as a scratch file."""
    with scratch(folder) as path:
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file, 2**20)
        yield path


@contextmanager
def received_folder(stream: IO[bytes], members: IO[bytes], folder: Path) -> Iterator[Path]:
    """An uploaded folder as a scratch zip, which is the same for the same files.

    `stream` is its files, one after another. `members` is JSON: [path, size] of each, in order.
    """
    try:
        listed = _MEMBERS.validate_json(members.read(limits.MAX_ANNOTATION_BYTES))
    except ValidationError as error:
        raise InputError("members must be a JSON list of [path, size]") from error
    with scratch(folder) as path:
        with zipfile.ZipFile(path, "w") as zipped:
            for name, size in listed:
                with zipped.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    while size and (piece := stream.read(min(size, 2**20))):
                        size -= member.write(piece)
                if size:
                    raise InputError("the upload is shorter than the list of its files says")
        yield path


def keep(path: Path) -> str:
    """Rename a scratch file to the SHA-256 of its content, which is returned, and flush it to the disk."""
    sha256 = digest(path)
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    if not path.with_name(sha256).exists():
        path.replace(path.with_name(sha256))
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return sha256


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there. Windows keeps a file that someone is reading."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, PermissionError):
            path.unlink()
