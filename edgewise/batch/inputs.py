"""From the files and folders that a user names to opened images, each with a name for its outputs."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    namesakes = defaultdict(list)
    for file in images.values():
        namesakes[file.name].append(file)
    return {
        stem: Path(*_own_folders(file, namesakes[file.name]), file.name).as_posix()
        for stem, file in images.items()
    }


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
    sharing = defaultdict(list)
    for file in files:
        sharing[file.stem.casefold()].append(file)
    taken = {stem for stem, group in sharing.items() if len(group) == 1}
    stems = {}
    for file in files:
        others = sharing[file.stem.casefold()]
        stem = file.stem
        if len(others) > 1:
            parts = [*_own_folders(file, others), file.stem]
            if sum(other.parent == file.parent for other in others) > 1:
                parts.append(file.suffix[1:])
            candidates = ("_".join([*parts, str(n)] if n > 1 else parts) for n in count(1))
            stem = next(name for name in candidates if name.casefold() not in taken)
            taken.add(stem.casefold())
        stems[stem] = file
    return stems


def _own_folders(file: Path, group: Sequence[Path]) -> tuple[str, ...]:
    """A file's folders below the one that holds all of its group, whatever their drives."""
    common = os.path.commonpath([each.relative_to(each.anchor).parent for each in group])
    return file.relative_to(file.anchor).parent.relative_to(common).parts
