"""Answers that do not go through a schema: files, pictures and bulk JSON."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from apiflask import FileSchema
from flask import Response, jsonify, request, send_file

FILE = FileSchema(type="string", format="binary")

_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)  # on Windows


def file_name(text: str) -> str:
    """Return text as a name that any system can give a file, and that leads to no other folder."""
    name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", text).strip(". ")
    name = name.encode()[-200:].decode(errors="ignore") or "unnamed"
    return f"_{name}" if _DEVICE.match(name) else name


def download(source: Path | IO[bytes], name: str) -> Response:
    """Return a response that the browser saves under this name."""
    return send_file(source, as_attachment=True, download_name=file_name(name))


def picture(data: bytes, mimetype: str, *, key: str | None = None) -> Response:
    """Return a picture, which the browser may keep for good if its address ends in ?v=`key`."""
    response = Response(data, mimetype=mimetype)
    if key is not None and request.args.get("v") == key:
        response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
    return response


def bulk(fields: dict[str, Any], **lists: Iterable[str]) -> Response:
    """Return a JSON object of `fields`, and of lists whose items are JSON already: no vertex is visited."""
    response = jsonify(fields)
    joined = "".join(f'"{name}":[{",".join(items)}],' for name, items in lists.items())
    response.data = b"{" + joined.encode() + response.data[1:]
    return response
