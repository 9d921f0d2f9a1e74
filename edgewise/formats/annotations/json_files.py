"""JSON files: reading, checking and writing, for the formats that are JSON."""

import gc
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import whole_characters

_Item = TypeVar("_Item")
Items = Annotated[list[_Item], Field(fail_fast=True)]
"""A list that is checked only up to its first fault: an error for each of millions would fill the memory."""


class Record(BaseModel):
    """Part of another program's file. Fields that we do not use are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def check(cls, data: object, where: str) -> Self:
        """`data` as a validated record. A refusal names the place and the cause."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"]))[:80]
            cause = f"{field}: {fault['msg']}" if field else fault["msg"]
            raise InputError(f"{where} is not valid: {cause}") from error


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector.

    A parsed file is a list for each vertex, which Python would search for cycles again and again.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def read_json(path: Path) -> Any:
    """A JSON file's content. One that is too large or damaged is refused with the cause."""
    data = path.read_bytes()
    limits.check_json(data)
    try:
        text = data.decode(json.detect_encoding(data))
        if re.search(r"\\u[dD][89a-fA-F]", text):
            text = whole_characters(json.dumps(json.loads(text), ensure_ascii=False))
        return json.loads(text)
    except UnicodeDecodeError as error:
        raise InputError("the text is not UTF-8: save it again as UTF-8") from error
    except json.JSONDecodeError as error:
        if "}" not in error.doc[error.pos :]:
            raise InputError("the JSON is cut short") from error
        raise InputError(
            f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError("the JSON is nested too deeply, or holds a number that is too long") from error


def write_json(path: Path, fields: dict[str, Any], **lists: Iterable[object]) -> None:
    """Write an object of `fields` and long `lists`. Those are streamed in turn, one item to a line.

    The text is ASCII, as pycocotools and LabelMe read a file in the system's encoding.
    """
    with path.open("wb") as file:
        file.write(to_json(fields, ensure_ascii=True)[:-1])
        for name, items in lists.items():
            file.write(b',\n"%s":[' % name.encode())
            for index, item in enumerate(items):
                file.write((b",\n" if index else b"\n") + to_json(item, ensure_ascii=True))
            file.write(b"\n]")
        file.write(b"}\n")
