"""What all readers and writers share: refusals that name the file, and writes that are all or nothing."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgewise import limits
from edgewise.errors import InputError

StrPath = str | os.PathLike[str]

PARTIAL = ".partial"
"""In the name of a file that is still being written."""


@contextmanager
def refusing_as(name: str) -> Iterator[None]:
    """Put a file's name before each refusal, and refuse a file that the system cannot read."""
    try:
        yield
    except InputError as error:
        raise InputError(" ".join(f"{name}: {error}".splitlines())) from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from error


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Refuse whatever a library fails to decode: on bad bytes they raise errors of every type."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"the reader of the {what} is missing: install Edgewise again ({error})") from error
    except Exception as error:
        # Raw bytes say nothing to a user, and a path may be the server's own.
        detail = "" if not str(error) or {"/", "\\"} & set(str(error)) else f" ({error})"
        raise InputError(f"the {what} is cut short or damaged{detail}") from error


def whole_characters(text: object) -> str:
    """The text with "\ufffd" for each half of a character, which an escape can state but UTF-8 cannot."""
    return str(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_head(path: Path, limit: int = limits.MAX_IMAGE_BYTES) -> bytes:
    """The first bytes of a file, which tell its format. An empty one, or one above `limit`, is refused."""
    with path.open("rb") as file:
        limits.check(os.fstat(file.fileno()).st_size, limit, "bytes in the file")
        head = file.read(256)
    if not head:
        raise InputError("the file is empty")
    return head


def version_of(path: Path) -> tuple[object, ...]:
    """A key that changes when a file does, or when a folder's own files do."""
    statuses = [each.stat() for each in (path, *(sorted(path.iterdir()) if path.is_dir() else ()))]
    return path.absolute(), *((each.st_ino, each.st_size, each.st_mtime_ns) for each in statuses)


def digest(path: Path) -> str:
    """The SHA-256 of a file's content, or of all in a folder, in hexadecimal."""
    if path.is_dir():
        members = [(each.name, digest(each)) for each in sorted(path.iterdir())]
        return hashlib.sha256(ascii(members).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def scratch(folder: Path, suffix: str = "") -> Iterator[Path]:
    """A free name in `folder`, which is made if need be. A file left under it is removed afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{secrets.token_hex(8)}{PARTIAL}{suffix}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A scratch file to write to, which takes the place of `path` only if all goes well."""
    with scratch(Path(path).parent) as partial:
        yield partial
        partial.replace(path)
