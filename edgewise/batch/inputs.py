"""From the files and folders that a user names to opened images, each with a name for its outputs."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats import names
from edgewise.formats.images import IMAGE_SUFFIXES, read_image
from edgewise.image import Image, PixelSize

VIEW_TAGS = ("_overlay", "_boundaries")
"""What is added to an image's stem to name a picture of its results."""


@dataclass(frozen=True)
class Reader:
    """How to open images: the choices of `read_image`, and a pixel size that overrules the file's."""

    plane: int = 0
    axes: str | None = None
    pixel_size: PixelSize | None = None

    def read(self, path: Path) -> Image:
        image = read_image(path, plane=self.plane, axes=self.axes)
        return replace(image, pixel_size=self.pixel_size) if self.pixel_size else image


def find_images(paths: Iterable[Path], *, skip: Sequence[Path] = ()) -> dict[str, Path]:
    """The named files, and the images in the named folders at any depth, by unique stem.

    A folder's hidden files and its subfolders in `skip` are left out, as are the companions of other images,
    such as a_labels.tif where there is an a.png.
    """
    named = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - a link keeps its own name
    listed = {file for path in named if path.is_dir() for file in list_images(path, skip=skip)}
    stems = {names.stem(file.name) for file in listed}
    wanted = [file for file in listed if described_stem(file) not in stems]
    # Where images share a stem, their companions are named after the unique ones.
    stems = {names.stem(stem + file.suffix) for stem, file in _by_unique_stem(wanted).items()}
    wanted = [file for file in wanted if described_stem(file) not in stems]
    files = {*wanted, *(path for path in named if not path.is_dir())}
    if not files:
        raise InputError(f"there are no images in {', '.join(map(str, named))}")
    return _by_unique_stem(files)


def table_names(images: Mapping[str, Path]) -> dict[str, str]:
    """What tables call each image: its file's name, with the folders that tell it from its namesakes."""
    folders = _own_folders(images.values(), lambda file: file.name)
    return {stem: "/".join([*folders[file], file.name]) for stem, file in images.items()}


def list_images(folder: Path, *, skip: Sequence[Path] = ()) -> Iterator[Path]:
    """Every visible file with an image's suffix, in a folder and those under it."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            leads_back = folder.resolve().is_relative_to(path.resolve())
            if not leads_back and path.resolve() not in map(Path.resolve, skip):
                yield from list_images(path, skip=skip)
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path


def described_stem(path: Path) -> str | None:
    """The `names.stem` of the image that this would be a companion of: "a" for A_labels.tif."""
    stem = names.stem(path.name)
    tag = next(filter(stem.endswith, (*names.MASK_TAGS, *VIEW_TAGS)), None)
    return tag and names.stem(stem.removesuffix(tag) + path.suffix)


def _by_unique_stem(files: Iterable[Path]) -> dict[str, Path]:
    """Tell files of one stem apart by folder and suffix. Case does not count, as on Windows and macOS."""
    files = sorted(files, key=lambda file: (file.parent.as_posix(), file.name))
    folders = _own_folders(files, _folded_stem)
    anywhere = Counter(map(_folded_stem, files))
    beside = Counter((file.parent, _folded_stem(file)) for file in files)
    taken = {stem for stem, sharing in anywhere.items() if sharing == 1}
    stems = {}
    for file in files:
        stem = file.stem
        if anywhere[_folded_stem(file)] > 1:
            parts = [*folders[file], file.stem]
            if beside[file.parent, _folded_stem(file)] > 1:
                parts.append(file.suffix[1:])
            candidates = ("_".join([*parts, str(n)] if n > 1 else parts) for n in count(1))
            stem = next(name for name in candidates if name.casefold() not in taken)
            taken.add(stem.casefold())
        stems[stem] = file
    return stems


def _folded_stem(file: Path) -> str:
    return file.stem.casefold()


def _own_folders(files: Iterable[Path], name_of: Callable[[Path], str]) -> dict[Path, tuple[str, ...]]:
    """Each file's folders below the one that holds all of its namesakes, whatever their drives."""
    namesakes = defaultdict[str, dict[Path, Path]](dict)
    for file in files:
        namesakes[name_of(file)][file] = file.relative_to(file.anchor).parent
    own: dict[Path, tuple[str, ...]] = {}
    for folders in namesakes.values():
        common = os.path.commonpath(list(folders.values()))
        own |= {file: folder.relative_to(common).parts for file, folder in folders.items()}
    return own
