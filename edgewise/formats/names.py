"""Matching file names that have passed through other programs and other systems."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath

MASK_TAGS = ("_labels", "_cp_masks", "_masks", "_mask", "_label")
"""What programs add to an image's stem to name its mask."""

_SHOWN = 3
_DEEPEST = 32  # parts of a path that are compared; a name in a file may have any number
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def readable(name: str) -> str:
    """A name that can be written as text. On Linux it may hold bytes that are not UTF-8: Latin-1, say."""
    return name.translate(_STRAY_BYTES)


def folded(name: str) -> str:
    """A name without the differences that Windows and macOS ignore: case, and how accents are encoded."""
    return unicodedata.normalize("NFC", readable(name)).casefold()


def stem(name: str) -> str:
    """The folded name without its folders and its extension, of which `.ome.tif` is one."""
    return folded(PureWindowsPath(name).stem).removesuffix(".ome")


class Names:
    """File names, perhaps with folders, to look others up in."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._by_tail: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, name in enumerate(self.names):
            for tail in _tails(name):
                self._by_tail[tail].append(index)

    def matching(self, name: str) -> list[int]:
        """The indices of the names with this stem that agree best in extension and folders, then in case."""
        best = next(filter(None, map(self._by_tail.get, reversed(_tails(name)))), [])
        exact = PureWindowsPath(name).name
        return [index for index in best if PureWindowsPath(self.names[index]).name == exact] or list(best)

    def summary(self) -> str:
        shown = " or ".join(PureWindowsPath(name).name for name in self.names[:_SHOWN]) or "in the file"
        return shown + (f" (or any of {len(self.names) - _SHOWN} more)" if len(self.names) > _SHOWN else "")


def _tails(name: str) -> list[tuple[str, ...]]:
    """Ever more of a path, from its end: the stem, the file's name, and then one folder after another."""
    parts = stem(name), *map(folded, reversed(PureWindowsPath(name).parts[-_DEEPEST:]))
    return [parts[: length + 1] for length in range(len(parts))]
