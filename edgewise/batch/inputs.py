"""From the files and folders that a user names to opened images, each with a name for its outputs."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations.file_kinds import companions
from edgewise.formats.files import read_head
from edgewise.formats.images import unread_formats
from edgewise.formats.images.ome_zarr import is_zarr
from edgewise.formats.images.reading import (
    IMAGE_SUFFIXES,
    MICROSCOPE_SUFFIXES,
    is_image,
    read_image,
    scene_numbers,
)
from edgewise.formats.images.scenes import scene_name
from edgewise.image import Image, PixelSize
from edgewise.linking.page_axis import Pages
from edgewise.wording import listed

_OWN_SUFFIXES = (".csv", ".html", ".json", ".geojson", ".roi", ".edgewise", ".edgewise-project")
_NAMED_IN_A_NOTE = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reader:
    """How to open images: the choices of `read_image`, and a pixel size that overrules the file's.

    `mask` says what the objects are in their masks, as `read_annotations` takes it. With
    `whole_stacks`, no plane was chosen. `pages`, `z_spacing` in µm and `time_step` in seconds overrule what
    a stack's file says.
    """

    plane: int = 0
    axes: str | None = None
    pixel_size: PixelSize | None = None
    mask: str = "auto"
    whole_stacks: bool = False
    pages: Pages | None = None
    z_spacing: float | None = None
    time_step: float | None = None

    def read(self, path: Path, scene: int | None = None) -> Image:
        """The image at `path`, opened with these choices."""
        return self.overruled(read_image(path, plane=self.plane, axes=self.axes, scene=scene))

    def overruled(self, image: Image) -> Image:
        """An image with as much of its calibration replaced as these choices give."""
        return replace(
            image,
            pixel_size=self.pixel_size or image.pixel_size,
            z_spacing=self.z_spacing or image.z_spacing,
            time_step=self.time_step or image.time_step,
        )


def find_images(paths: Iterable[Path], *, skip: Sequence[Path] = ()) -> dict[str, Path]:
    """The named files, and the images in the named folders at any depth, by unique stem.

    A folder's hidden files and its subfolders in `skip` are left out, as are the companions of other images,
    such as a_labels.tif where there is an a.png. A file that seems to be an image is taken whether or not it
    can be read. Other files are named in the log, unless they are annotations or results. A file with
    several scenes gives a path for each, by `scene_name`.
    """
    named = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - a link keeps its own name
    folders = [path for path in named if _is_folder(path)]
    found = _images_among({file for folder in folders for file in _visible_files(folder, skip)})
    wanted = [scene for file in _without_companions(found) for scene in _scenes(file)]
    wanted = _without_companions(wanted)
    # Where images share a stem, their companions are named after the unique ones.
    wanted = _without_companions(
        wanted, [stem + file.suffix for stem, file in by_unique_stem(wanted).items() if stem != file.stem]
    )
    files = {*wanted, *(scene for path in named if not _is_folder(path) for scene in _scenes(path))}
    if not files:
        raise InputError(f"there are no images in {', '.join(map(str, named))}")
    return by_unique_stem(files)


def table_names(images: Mapping[str, Path]) -> dict[str, str]:
    """What tables call each image: its file's name, with the folders that tell it from its namesakes."""
    folders = _own_folders(images.values(), lambda file: file.name)
    return {stem: "/".join([*folders[file], file.name]) for stem, file in images.items()}


def list_images(folder: Path) -> Iterator[Path]:
    """Every visible file with an image's suffix, in a folder and those under it."""
    return (path for path in _visible_files(folder, ()) if path.suffix.lower() in IMAGE_SUFFIXES)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def _scenes(file: Path) -> list[Path]:
    """A path for each image in a file. One that cannot be read is refused later, when its turn comes."""
    try:
        numbers = scene_numbers(file) if file.is_file() or file.is_dir() else [None]
    except InputError:
        return [file]
    paths = [file if scene is None else file.with_name(scene_name(file.name, scene)) for scene in numbers]
    if taken := next((path for path in paths if path != file and path.exists()), None):
        raise InputError(f"{taken} has the name of a scene of {file.name}: rename one of the two files")
    return paths


def _without_companions(files: Iterable[Path], also: Iterable[str] = ()) -> list[Path]:
    by_name = {file.as_posix(): file for file in files}
    left_out = companions(by_name, also)
    return [file for name, file in by_name.items() if name not in left_out]


def _visible_files(folder: Path, skip: Sequence[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("__MACOSX", "Thumbs.db", "desktop.ini"):
            continue
        if not _is_folder(path):
            yield path
            continue
        leads_back = folder.resolve().is_relative_to(path.resolve())
        if not leads_back and path.resolve() not in map(Path.resolve, skip):
            yield from _visible_files(path, skip)


def _images_among(files: set[Path]) -> set[Path]:
    """Those that are images by suffix or content. An a.czi beside an a.tif is taken for the same image."""
    images = {file for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    exports = {_place(file) for file in images if file.suffix.lower() not in MICROSCOPE_SUFFIXES}
    images -= {
        file for file in images if file.suffix.lower() in MICROSCOPE_SUFFIXES and _place(file) in exports
    }
    stems = {file_names.stem(file.name) for file in images}
    passed_over = []
    for file in sorted(files - images):
        stem = file_names.stem(file.name)
        if file.suffix.lower() in _OWN_SUFFIXES:
            continue
        if _seems_an_image(file):
            if _place(file) not in exports and stem not in stems and file_names.stem(stem) not in stems:
                images.add(file)
                continue
        elif any(stem.rsplit("_", tags)[0] in stems for tags in range(3)):  # such as a_cp_outlines.txt
            continue
        passed_over.append(file_names.readable(file.name))
    if passed_over:
        _log.warning(
            "Passed over, as no image or as another copy of one: %s", listed(passed_over, _NAMED_IN_A_NOTE)
        )
    return images


def _place(file: Path) -> tuple[Path, str]:
    """A file's folder and stem. An export may keep its original's suffix, as a.czi.tif does."""
    stem = file_names.stem(file.name)
    return file.parent, file_names.stem(stem) if stem.endswith(MICROSCOPE_SUFFIXES) else stem


def _seems_an_image(file: Path) -> bool:
    if file.suffix.lower() in (*unread_formats.SUFFIXES, *MICROSCOPE_SUFFIXES) or is_zarr(file):
        return True
    with suppress(InputError, OSError):
        head = read_head(file) if file.is_file() else b""
        return b"\0" in head and is_image(head)  # A text may begin with "BM" too.
    return False


def by_unique_stem(files: Iterable[Path]) -> dict[str, Path]:
    """The files by stems made unique with folder and suffix. Case does not count, as on Windows and macOS."""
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
