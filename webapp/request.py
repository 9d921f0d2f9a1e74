"""How much a request may bring, and where its files are put until a route reads them."""

import io
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NoReturn, cast

import flask
from apiflask import HTTPError
from werkzeug.formparser import FormDataParser

from edgewise import limits
from edgewise.errors import InputError

MAX_JSON_BYTES = 32 * 2**20
MAX_FILES = 5000

_IN_MEMORY_BYTES = 2**19


class Request(flask.Request):
    max_form_parts = MAX_FILES

    @property  # type: ignore[misc]
    def max_content_length(self) -> int:  # type: ignore[override]
        """Return the largest body allowed. Uploads go to disk, so they may be far larger than JSON."""
        return limits.MAX_IMAGE_BYTES if self.mimetype == "multipart/form-data" else MAX_JSON_BYTES

    def get_json(self, *args: Any, **kwargs: Any) -> Any:
        """Return the parsed body, once it is known to be within the limits."""
        if self.mimetype == "multipart/form-data":
            raise InputError("this route takes JSON, not a file")
        limits.check_json(self.get_data())
        return super().get_json(*args, **kwargs)

    def on_json_loading_failed(self, e: ValueError | None) -> NoReturn:
        """Refuse a body that is not JSON, and say why."""
        raise HTTPError(400, f"The body is not valid JSON: {e}")

    def make_form_data_parser(self) -> FormDataParser:
        """Return a parser that puts all files in one spool: a process may have as few as 256 open."""
        parser = super().make_form_data_parser()
        parser.stream_factory = lambda *_, **__: cast(IO[bytes], _Part(self._spool))
        return parser

    @cached_property
    def _spool(self) -> IO[bytes]:
        return SpooledTemporaryFile(_IN_MEMORY_BYTES)


class _Part(io.RawIOBase):
    """One of the files that lie end to end in a spool. All are written, in turn, before any is read."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._start = spool, spool.tell()
        self._size = self._position = 0

    def write(self, data: Any) -> int:
        self._size += len(data)
        return self._spool.write(data)

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        self._position = position + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._spool.seek(self._start + self._position)
        data = self._spool.read(min(len(buffer), self._size - self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        """The request closes all of its files together, at its end."""
        self._spool.close()
