"""A folder of images, each with its annotations from another folder."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, find_images
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import masks, registry
from edgewise.formats.annotations.pairing import Ambiguous, Target, pair
from edgewise.formats.annotations.reading import read_annotations
from edgewise.formats.annotations.source_file import open_source
from edgewise.formats.files import refusing_as
from edgewise.image import Image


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
    sources = pair_annotations(images, folder, reader.plane)
    if not sources:
        raise InputError(
            f"nothing in {folder} is named after an image, as {next(iter(images))}.geojson would be"
        )
    traced = []
    for stem, source in sources.items():
        path = images[stem]
        image = reader.read(path)
        annotations = read_paired(source, path, image, finished=finished, mask=reader.mask, complete=complete)
        if any(each.origin == "proposed" for each in annotations) and not _is_geojson(source):
            # Like a mask, such a file is handed over as the truth. GeoJSON is a project's whole state.
            annotations = [
                replace(each, origin="imported") if each.origin == "proposed" else each
                for each in annotations
            ]
        traced.append(Traced(stem, path, source, image, annotations))
    return traced


def pair_annotations(images: Mapping[str, Path], folder: Path, plane: int = 0) -> dict[str, Path]:
    """The annotation file of each image that has one, the one for `plane` first.

    One image and one file pair whatever their names.
    """
    if len(images) == 1 and folder.is_file():
        return dict.fromkeys(images, folder)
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
    found = {stem: paired.get(Target(stem, plane)) or paired.get(Target(stem, None)) for stem in images}
    return {stem: files[name] for stem, name in found.items() if name}


def read_paired(
    source: Path,
    path: Path,
    image: Image,
    *,
    finished: bool | None = None,
    mask: str = "auto",
    complete: bool | None = False,
) -> list[Annotation]:
    """The annotations of the image at `path`, whose folders tell it from its namesakes in a COCO file."""
    return read_annotations(
        source, replace(image, name=str(path)), finished=finished, mask=mask, complete=complete
    )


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
