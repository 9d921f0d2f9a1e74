"""Windows' rule that an open or mapped file cannot be deleted, renamed or replaced, enforced on Linux."""

import errno
import os
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_refused: list[list[str]] = []


@contextmanager
def open_files_locked():
    """Yield the paths that were refused so far. Other systems than Linux keep their own rules."""
    _listen()
    _refused.append(paths := [])
    try:
        yield paths
    finally:
        _refused.pop()


@cache
def _listen():
    if sys.platform == "linux":
        sys.addaudithook(_refuse_if_open)


def _refuse_if_open(event, arguments):
    if _refused and event in ("os.remove", "os.rename"):
        for path in map(os.path.realpath, arguments[: 1 if event == "os.remove" else 2]):
            if os.path.isfile(path) and path in _open_files():  # noqa: PTH113
                _refused[-1].append(path)
                raise PermissionError(errno.EACCES, "The file is being used by another process", path)


def _open_files():
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    paths = {line.split(maxsplit=5)[-1] for line in maps.splitlines()}
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            paths.add(str(descriptor.readlink()))
    return paths
