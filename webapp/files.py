"""Writing files so that a kill leaves either the whole file or none."""

import hashlib
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from webapp.state import alone

PARTIAL = ".partial"
"""In the name of a file that is still being written."""


@contextmanager
def scratch(folder: Path, suffix: str = "") -> Iterator[Path]:
    """A free name in `folder`. Whatever is left under it is removed afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{secrets.token_hex(8)}{PARTIAL}{suffix}"
    try:
        yield path
    finally:
        remove(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole. A missing folder is made."""
    with scratch(path.parent) as partial:
        yield partial
        partial.replace(path)


def cached(path: Path, make: Callable[[], bytes]) -> bytes:
    """The bytes of a cache entry, made if it is missing. A disk that takes no more costs only speed.

    The cache is not flushed to the disk, so each file ends in a checksum, in case a power cut has torn it.
    """
    with alone(path):
        with suppress(OSError):
            data, _, checksum = path.read_bytes().rpartition(b" ")
            if checksum == _checksum(data):
                return data
        data = make()
        with suppress(OSError), replacing(path) as partial:
            partial.write_bytes(data + b" " + _checksum(data))
        return data


def _checksum(data: bytes) -> bytes:
    return b"%d" % zlib.crc32(data)


@contextmanager
def received(stream: IO[bytes], folder: Path) -> Iterator[Path]:
    """An upload as a scratch file."""
    with scratch(folder) as path:
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file, 2**20)
        yield path


def keep(path: Path) -> str:
    """Rename a scratch file to the SHA-256 of its content, which is returned, and flush it to the disk."""
    with path.open("r+b") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        os.fsync(file.fileno())
    if not path.with_name(digest).exists():
        path.replace(path.with_name(digest))
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return digest


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
