"""Matching file names that have passed through other programs and other systems."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath

from edgewise.errors import InputError

_MASK_WORDS = ("labels", "cp_masks", "masks", "mask", "label", "segmentation", "seg", "gt", "truth")

MASK_TAGS = tuple(separator + word for separator in "_-" for word in _MASK_WORDS)
"""What programs add to an image's stem to name its mask."""

INNER_TAG = "_inner_labels"
"""What is added for the mask of the objects that lie inside others."""

_MASK_FOLDER = re.compile(r"(.+[ _-])?(masks?|labels?|(ground)?truths?|gt|seg|segmentations?|annotations?)")
_PLANE_TAG = re.compile(r"(.+)_plane([0-9]{1,6}|max)")
_IMAGE_WORD = re.compile(r"[_-](image|img|raw|original)$|^(image|img)[_-]")
_MASK_WORD_FIRST = re.compile(rf"^({'|'.join(_MASK_WORDS)})[_-](.+)(\.\w+)$")
# Label Studio puts eight hexadecimal digits first, which a date must not be taken for. Roboflow appends more.
_RENAMED = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)(.+)|(.+?)(?:_[a-z]{3,4})?\.rf\.\w+")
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
    return folded(PureWindowsPath(name).stem).removesuffix(".zarr").removesuffix(".ome")


def loose_stem(name: str) -> str:
    """The `stem` with its spaces and punctuation made alike. Names that match have the same."""
    return _letters(stem(name))


def subject(stem: str) -> str:
    """A folded stem without a word that only says it is the image: "a" for a_image, whose mask is a_mask."""
    return _IMAGE_WORD.sub("", stem, count=1)


def with_tag_last(name: str) -> str:
    """A folded file name, with mask_a.png turned into a_mask.png."""
    return _MASK_WORD_FIRST.sub(r"\2_\1\3", name)


def is_hidden(path: str) -> bool:
    """Whether a member of a zip is a hidden file, or among those that macOS adds."""
    parts = PureWindowsPath(path).parts
    return not parts or parts[-1].startswith(".") or "__MACOSX" in parts


def is_mask_folder(name: str) -> bool:
    """Whether a folder is named as those that hold the masks of the images in another."""
    return bool(_MASK_FOLDER.fullmatch(folded(name)))


def plane_name(plane: int) -> str:
    """A plane as --plane takes it: its number, or "max" for the projection."""
    return "max" if plane < 0 else str(plane)


def plane_tag(plane: int) -> str:
    """What follows a stack's stem in the name of a file that holds one plane of it."""
    return f"_plane{plane_name(plane)}"


def split_plane(stem: str) -> tuple[str, int | None]:
    """A folded stem without its `plane_tag`, and the plane that this names."""
    if tagged := _PLANE_TAG.fullmatch(stem):
        return tagged[1], -1 if tagged[2] == "max" else int(tagged[2])
    return stem, None


def agreement(first: str, second: str) -> tuple[int, bool]:
    """How much of two paths' ends is the same, and whether the files' names agree even in case."""
    shared = len(set(_tails(first)) & set(_tails(second)))
    return shared, PureWindowsPath(first).name == PureWindowsPath(second).name


class Names:
    """File names, perhaps with folders, to look others up in."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._by_tail: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_original: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self.names):
            if renamed := _RENAMED.fullmatch(stem(name)):
                self._by_original[_letters(renamed[1] or renamed[2])].append(index)
            for tail in _tails(name):
                self._by_tail[tail].append(index)

    @property
    def loose_stems(self) -> list[str]:
        """The `loose_stem` of every name that can match one of these."""
        return sorted({*map(loose_stem, self.names), *self._by_original})

    def matching(self, name: str) -> list[int]:
        """The indices of the names with this stem that agree best in extension and folders, then in case.

        Failing those, of the names that a labelling service has made of this one.
        """
        best = next(filter(None, map(self._by_tail.get, reversed(_tails(name)))), [])
        best = best or self._by_original.get(loose_stem(name), [])
        path = PureWindowsPath(name)
        best = [index for index in best if PureWindowsPath(self.names[index]) == path] or best
        return [index for index in best if PureWindowsPath(self.names[index]).name == path.name] or list(best)

    def only(self, name: str) -> int:
        """The index of the one name that matches an image's. None, or several, are refused."""
        found = self.matching(name)
        if not found:
            raise InputError(f"there is no image named {self.summary()}: the image is {name}")
        if len(found) > 1:
            raise InputError(f"{len(found)} of its images could be {name}, so it is not clear which is")
        return found[0]

    def summary(self) -> str:
        """The first few names, for a message."""
        shown = " or ".join(PureWindowsPath(name).name for name in self.names[:_SHOWN]) or "in the file"
        return shown + (f" (or any of {len(self.names) - _SHOWN} more)" if len(self.names) > _SHOWN else "")


def _letters(stem: str) -> str:
    """A stem with its spaces and punctuation made alike, as services replace those."""
    return re.sub(r"[\W_]+", "_", stem).strip("_")


def _tails(name: str) -> list[tuple[str, ...]]:
    """Ever more of a path, from its end: the stem, the file's name, and then one folder after another."""
    parts = stem(name), *map(folded, reversed(PureWindowsPath(name).parts[-_DEEPEST:]))
    return [parts[: length + 1] for length in range(len(parts))]
