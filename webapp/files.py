"""The workspace's files: uploads, which are kept under the hash of their content."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edgewise.formats.files import digest, scratch


@contextmanager
def received(stream: IO[bytes], folder: Path) -> Iterator[Path]:
    """Yield an upload as a scratch file."""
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
