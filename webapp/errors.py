"""Every failure as one plain line, and as one shape of JSON."""

import errno
import logging
import sqlite3
from typing import Any

from apiflask import APIFlask, HTTPError
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm.exc import ObjectDeletedError, StaleDataError

from edgewise.errors import InputError
from edgewise.formats.annotations.mask_values import UnclearMask
from edgewise.formats.files import whole_characters

log = logging.getLogger(__name__)

_FULL = "The disk is full. Nothing saved is lost: free some space and try again."
_READ_ONLY = "The workspace cannot be written to. Nothing saved is lost: check its permissions and try again."
_STORAGE_BY_ERRNO = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EFBIG: _FULL,
    errno.EROFS: _READ_ONLY,
    errno.EACCES: _READ_ONLY,
}
_STORAGE_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "The disk failed or is full. Nothing saved is lost: check it and try again.",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
}


class NotFound(InputError):
    """What was asked for is not there, or is in the bin."""


class Conflict(InputError):
    """An edit was based on a state that has changed since."""

    def __init__(self, message: str, ids: list[str] | None = None) -> None:
        super().__init__(message)
        self.ids = ids or []


def storage_trouble(error: BaseException | None) -> str | None:
    """Return what to tell the user if the disk is to blame."""
    if isinstance(error, DBAPIError):
        error = error.orig
    if isinstance(error, sqlite3.OperationalError):
        return _STORAGE_BY_SQLITE_CODE.get(error.sqlite_errorcode & 0xFF)
    return _STORAGE_BY_ERRNO.get(error.errno or 0) if isinstance(error, OSError) else None


def explain(error: Exception) -> tuple[int, str]:
    """Return an HTTP status and a line for the user. What nobody foresaw goes only to the log."""
    if isinstance(error, InputError):
        return {NotFound: 404, Conflict: 409}.get(type(error), 422), whole_characters(str(error))
    if isinstance(error, ObjectDeletedError | StaleDataError):
        return 404, "An image or a model that this needed was deleted meanwhile. Try again."
    if trouble := storage_trouble(error):
        return 507, trouble
    if isinstance(error, MemoryError):
        return 507, "There is not enough memory for this. Nothing saved is lost."
    log.error("Unexpected error", exc_info=error)
    return 500, "Edgewise ran into an unexpected error. Nothing saved is lost; its terminal has the details."


def answer_errors(app: APIFlask) -> None:
    """Make the app answer every error with JSON of one shape."""
    app.error_processor(_http_error)
    app.register_error_handler(Exception, _other_error)


def _http_error(error: HTTPError) -> tuple[dict[str, Any], int, Any]:
    message, detail = error.message, error.detail
    if error.status_code == 413:
        message = "This request is larger than Edgewise accepts."
    elif detail:
        (by_field,) = detail.values()  # under the part of the request that was checked, such as "json"
        field, problems = next(iter(by_field.items()))
        # Edgewise's own checks raise whole sentences, to which pydantic adds a prefix.
        own = problems[0].removeprefix("Value error, ")
        message = f"{field}: {own}" if own == problems[0] else own
    return {"message": message, "detail": detail}, error.status_code, error.headers


def _other_error(error: Exception) -> tuple[dict[str, Any], int]:
    status, message = explain(error)
    detail: dict[str, Any] = {"conflicts": error.ids} if isinstance(error, Conflict) else {}
    if isinstance(unclear := error.__cause__, UnclearMask):  # The error itself adds the file's name.
        detail = {
            "question": f"{message.removesuffix(str(unclear))}{unclear.cause}.",
            "choices": unclear.choices,
        }
    return {"message": message, "detail": detail}, status
