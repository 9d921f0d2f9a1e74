"""What all readers and writers share: refusals that name the file, and writes that are all or nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgewise import limits
from edgewise.errors import InputError

StrPath = str | os.PathLike[str]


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
    except Exception as error:
        raise InputError(f"the {what} is cut short or damaged ({error})") from error


def read_head(path: Path, limit: int = limits.MAX_IMAGE_BYTES) -> bytes:
    """The first bytes of a file, which tell its format. An empty one, or one above `limit`, is refused."""
    with path.open("rb") as file:
        limits.check(os.fstat(file.fileno()).st_size, limit, "bytes in the file")
        head = file.read(256)
    if not head:
        raise InputError("the file is empty")
    return head


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` only if all goes well."""
    partial = Path(path).with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
