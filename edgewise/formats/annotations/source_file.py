"""An annotation file as the readers get it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from edgewise import limits
from edgewise.formats.annotations.json_files import read_json, without_garbage_collection
from edgewise.formats.files import read_head, version_of

T = TypeVar("T")

_BEFORE_TEXT = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte order marks, the zeros of UTF-16, and white space


class Source:
    """A file whose first bytes and whose JSON are each read once, however many formats look at them.

    `mask` says what the objects are if it is a mask, as `mask_values.objects_in` takes it. `companions` are
    the files that were uploaded with it, by name; without them, its folders are searched.
    """

    def __init__(self, path: Path, mask: str = "auto", companions: Mapping[str, Path] | None = None) -> None:
        self.path, self.mask, self._companions = path, mask, companions
        self._parsed: dict[Callable[..., Any], Any] = {}

    @cached_property
    def head(self) -> bytes:
        """The file's first bytes."""
        return read_head(self.path, limits.MAX_ANNOTATION_BYTES)

    @property
    def text_head(self) -> bytes:
        """The head from its first visible character on."""
        return self.head.lstrip(_BEFORE_TEXT)

    @cached_property
    def document(self) -> Any:
        """The content of a JSON file, and None for any other."""
        with without_garbage_collection():
            return read_json(self.path) if self.text_head.startswith((b"{", b"[")) else None

    def parsed(self, parse: Callable[["Source"], T]) -> T:
        """`parse(self)`, worked out once: a file for many images is asked for each in turn."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def side_files(self, names: Sequence[str]) -> dict[str, Path]:
        """The files with these names that came with this one, or lie in its folder or the two above."""
        if self._companions is not None:
            return {name: self._companions[name] for name in names if name in self._companions}
        found = (folder / name for folder in self.path.absolute().parents[:3] for name in names)
        return {str(path): path for path in found if path.is_file()}

    def has_keys(self, *keys: str) -> bool:
        """Whether this is a JSON object with all of these keys."""
        return isinstance(self.document, dict) and all(key in self.document for key in keys)

    def opens_with_key(self, *keys: str) -> bool:
        """Whether one of these JSON keys comes early in the file, which is told without parsing it."""
        with self.path.open("rb") as file:
            start = file.read(1024)
        return any(re.search(rb'"%s"\s*:' % key.encode(), start) for key in keys)


_latest_dataset: dict[tuple[object, ...], Source] = {}


def open_source(path: Path, mask: str = "auto", companions: Mapping[str, Path] | None = None) -> Source:
    """The `Source` of a file. The one that was last kept serves for as long as its file is unchanged."""
    return _latest_dataset.get(version_of(path)) or Source(path, mask, companions)


def keep(source: Source) -> None:
    """Keep a file for many images, so that it is parsed once and not for each of them."""
    _latest_dataset.clear()
    _latest_dataset[version_of(source.path)] = source
