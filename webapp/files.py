"""The workspace's files: cache entries, and uploads that are kept under the hash of their content."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from edgewise.formats.files import digest, replacing, scratch
from webapp.state import alone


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
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
