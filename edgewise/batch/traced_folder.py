"""A folder of images, each with its annotations from another folder."""

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, find_images
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import masks, registry
from edgewise.formats.annotations.file_kinds import described_stem, is_view
from edgewise.formats.annotations.pairing import Ambiguous, images_for, pair, plane_in_name
from edgewise.formats.annotations.reading import read_annotations
from edgewise.formats.annotations.source_file import open_source
from edgewise.formats.files import refusing_as
from edgewise.image import Image
from edgewise.wording import listed

_NAMED_IN_A_NOTE = 10

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Traced:
    """The image at `path`, with its unique stem and the annotations that `source` has for it."""

    stem: str
    path: Path
    source: Path
    image: Image
    annotations: list[Annotation]


def read_traced(
    paths: Iterable[Path],
    folder: Path,
    reader: Reader,
    *,
    finished: bool | None = None,
    complete: bool | None = None,
) -> list[Traced]:
    """Those of the images in `paths` that have annotations in `folder`, opened with them."""
    images = find_images(paths, skip=[folder])
    paired = pair_by_plane(images, folder, required="{}.geojson")
    sources = on_plane(paired, reader.plane)
    if not sources:
        others = plane_names(plane for files in paired.values() for plane in files if plane is not None)
        raise InputError(f"the files in {folder} are for {others}: choose one with --plane")
    traced = []
    for stem, source in sources.items():
        path = images[stem]
        image = reader.read(path)
        by_path = replace(image, name=str(path))  # Its folders tell it from its namesakes in a COCO file.
        annotations = read_annotations(
            source, by_path, finished=finished, mask=reader.mask, complete=complete
        )
        if any(each.origin == "proposed" for each in annotations) and not _is_geojson(source):
            # Like a mask, such a file is handed over as the truth. GeoJSON is a project's whole state.
            annotations = [
                replace(each, origin="imported") if each.origin == "proposed" else each
                for each in annotations
            ]
        traced.append(Traced(stem, path, source, image, annotations))
    return traced


def pair_by_plane(
    images: Mapping[str, Path], folder: Path, *, required: str | None = None
) -> dict[str, dict[int | None, Path]]:
    """Each image's annotation files, by the plane in their names. Those that fit no image are logged.

    One image and one file pair whatever their names. With `required`, which is a fitting name with {} for
    the stem, it is an error if nothing pairs.
    """
    if len(images) == 1 and folder.is_file():
        ((stem, image),) = images.items()
        plane = None if plane_in_name(image.name) is not None else plane_in_name(folder.name)
        return {stem: {plane: folder}}
    root = (folder.parent if folder.is_file() else folder).resolve()
    paths = {stem: _seen_from(root, path) for stem, path in images.items()}
    files = _annotation_files(folder, images.values())
    try:
        paired = pair(paths, files)
    except Ambiguous as error:
        source, stem = files[error.file], error.images[1]
        raise InputError(
            f"{source.name} fits several images: for {images[stem]}, name it {stem}{source.suffix}"
        ) from error
    if required and not paired:
        if folder.is_file() and folder.suffix.lower() == ".zip":
            raise InputError(f"{folder} is named after no image: if it holds a file for each, unzip it")
        raise InputError(
            f"nothing in {folder} is named after an image, as {required.format(min(images))} would be"
        )
    taken = set(paired.values())
    beside = {each.resolve() for each in {path.parent for path in images.values()}}
    _note_unpaired(
        paths,
        {name: file for name, file in files.items() if name not in taken and _is_annotation(file, beside)},
    )
    found: dict[str, dict[int | None, Path]] = {stem: {} for stem in images}
    for (stem, plane), name in paired.items():
        found[stem][plane] = files[name]
    return {stem: by_plane for stem, by_plane in found.items() if by_plane}


def plane_names(planes: Iterable[int]) -> str:
    """Planes as --plane takes them, for a sentence: "plane 3", or "planes max, 3, 19"."""
    names = [file_names.plane_name(plane) for plane in sorted(set(planes))]
    return f"plane{'s' if len(names) > 1 else ''} {', '.join(names)}"


def on_plane(paired: Mapping[str, Mapping[int | None, Path]], plane: int) -> dict[str, Path]:
    """The annotation file of each image that has one, the one for `plane` first."""
    return {stem: file for stem, files in paired.items() if (file := files.get(plane) or files.get(None))}


def _note_unpaired(images: Mapping[str, str], files: Mapping[str, Path]) -> None:
    """Log those of some annotation files that fit no image."""
    with suppress(InputError):  # A damaged file that no image needs must not stop the run.
        files = {name: files[name] for name, targets in images_for(images, files).items() if not targets}
    if names := [file_names.readable(name) for name in files]:
        _log.warning("Not used, as named after no image: %s", listed(names, _NAMED_IN_A_NOTE))


def _is_annotation(file: Path, image_folders: Collection[Path]) -> bool:
    """Whether a file is named as annotations are. Beside the images, a picture must be named as a mask."""
    if file.suffix.lower() in masks.EXTENSIONS:
        is_beside = file.parent.resolve() in image_folders
        return not is_view(file.name) and (not is_beside or described_stem(file.name) is not None)
    return file_names.folded(file.name).endswith(tuple(registry.ENDINGS))


def _is_geojson(path: Path) -> bool:
    return registry.format_of(open_source(path)).name == "geojson"


def _seen_from(root: Path, image: Path) -> str:
    """An image's path as the files in `root` are named: from there, if it lies there."""
    path = image.parent.resolve() / image.name
    return (path.relative_to(root) if path.is_relative_to(root) else image).as_posix()


def _annotation_files(folder: Path, images: Collection[Path]) -> dict[str, Path]:
    """The files in a folder, and in subfolders that mirror the images' or hold masks, by relative path."""
    if folder.is_file():
        return {folder.name: folder}
    parents = {path.parent for path in images}
    mirrors = {
        folder.joinpath(*each.parts[first:]) for each in parents for first in range(1, len(each.parts))
    }
    with refusing_as(str(folder)):
        mirrors |= {each for each in folder.iterdir() if file_names.is_mask_folder(each.name)}
        found = [file for place in (folder, *filter(Path.is_dir, mirrors)) for file in place.iterdir()]
    # Beside an image, a picture with the same stem is the image itself, or a copy.
    own = {(path.parent.resolve(), file_names.stem(path.name)) for path in images}
    return {
        file.relative_to(folder).as_posix(): file
        for file in sorted(found)
        if file.is_file()
        and not file.name.startswith(".")
        and not (
            file.suffix.lower() in masks.EXTENSIONS
            and (file.parent.resolve(), file_names.stem(file.name)) in own
        )
    }
