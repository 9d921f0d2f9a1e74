"""The cache on disk: tiles, proposals and measurements, which outlast the server but not an upgrade."""

import hashlib
import os
import re
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import edgewise
from edgewise.formats.files import PARTIAL, replacing
from edgewise.runtime.cache import KeyedLock

from . import files

BUDGET = 5 * 2**30
"""The bytes that a workspace's entries hold together."""

_VERSION_FOLDER = "[0-9a-f]{12}|tiles|models|measurements"  # The last three are those of 0.1.0.
_AFTER_TRIMMING = 0.8  # Of the budget. Trimming lists every entry, so it should be rare.


@cache
def code_version() -> str:
    """Return a digest of the Python sources. The version number would miss an upgrade between releases."""
    digest = hashlib.sha256()
    for package in Path(edgewise.__file__).parent, Path(__file__).parent:
        for source in sorted(package.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


class DiskCache:
    """Files below `folder`, which is this code's own. Any of them may be deleted at any time."""

    def __init__(self, root: Path) -> None:
        self.folder = root / code_version()
        self._making, self._counting = KeyedLock(), threading.Lock()
        self._room = 0  # What may be written before the entries are counted again.

    def get(self, path: Path, make: Callable[[], bytes]) -> bytes:
        """Return the bytes of an entry, made if it is missing. A disk that takes no more costs only speed.

        Entries are not flushed to the disk, so each ends in a checksum, in case a power cut has torn it.
        """
        with self._making(path):
            if (data := _read(path)) is not None:
                return data
            data = make()
            with suppress(OSError), replacing(path) as partial:
                partial.write_bytes(data + b" " + _checksum(data))
        with self._counting:
            self._room -= len(data)
            if self._room < 0:
                self._room = BUDGET - self._trim()
        return data

    def drop_other_versions(self) -> None:
        """Remove what other versions of the code have cached."""
        for folder in self.folder.parent.glob("*"):
            if folder != self.folder and re.fullmatch(_VERSION_FOLDER, folder.name):
                files.remove(folder)

    def _trim(self) -> int:
        """If the entries are over the budget, remove the large and long unused. Returns the bytes left."""
        entries = {}
        for folder, _, names in os.walk(self.folder):
            for name in names:
                if PARTIAL not in name:
                    with suppress(OSError):
                        entries[Path(folder, name)] = Path(folder, name).stat()
        total, now = sum(entry.st_size for entry in entries.values()), time.time()
        if total > BUDGET:
            waste = {path: entry.st_size * (now - entry.st_mtime) for path, entry in entries.items()}
            for path in sorted(entries, key=waste.__getitem__, reverse=True):
                if total <= _AFTER_TRIMMING * BUDGET:
                    break
                with suppress(OSError):
                    files.remove(path)
                total -= entries[path].st_size
        return total


def _read(path: Path) -> bytes | None:
    """An entry's bytes, if it is there and whole. Its time then says that it was used."""
    try:
        data, _, checksum = path.read_bytes().rpartition(b" ")
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    return data if checksum == _checksum(data) else None


def _checksum(data: bytes) -> bytes:
    return b"%d" % zlib.crc32(data)
