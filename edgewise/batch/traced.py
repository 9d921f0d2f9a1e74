"""A folder of images, each with its annotations from another folder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, find_images
from edgewise.errors import InputError
from edgewise.formats import names
from edgewise.formats.annotations import read_annotations
from edgewise.formats.pairing import AnnotationFolder, tells_apart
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
    paths: Iterable[Path], folder: Path, reader: Reader, *, finished: bool | None = None
) -> list[Traced]:
    """Open those of the images in `paths` that have annotations in `folder`."""
    images = find_images(paths, skip=[folder])
    sources = pair_annotations(images, folder)
    if not sources:
        raise InputError(
            f"nothing in {folder} is named after an image, as {next(iter(images))}.geojson would be"
        )
    traced = []
    for stem, source in sources.items():
        path = images[stem]
        image = reader.read(path)
        traced.append(Traced(stem, path, source, image, read_paired(source, path, image, finished=finished)))
    return traced


def pair_annotations(images: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """The annotation file of each image that has one. One image and one file pair whatever their names."""
    if len(images) == 1 and folder.is_file():
        return dict.fromkeys(images, folder)
    listed = cache(partial(AnnotationFolder, images={path.resolve() for path in images.values()}))
    sources, sharing = {}, defaultdict(list)
    for stem, path in images.items():
        found = (listed(place).find(name) for place, name in _places(stem, path, folder))
        if source := next(filter(None, found), None):
            sources[stem] = source
            sharing[source, names.stem(path.name)].append(stem)
    for (source, _), stems in sharing.items():
        if len(stems) > 1 and not tells_apart(source, [images[stem] for stem in stems]):
            stem = stems[1]
            raise InputError(
                f"{source.name} fits several images: for {images[stem]}, name it {stem}{source.suffix}"
            )
    return sources


def read_paired(source: Path, path: Path, image: Image, *, finished: bool | None = None) -> list[Annotation]:
    """The annotations of the image at `path`, whose folders tell it from its namesakes in a COCO file."""
    return read_annotations(source, replace(image, name=str(path)), finished=finished)


def _places(stem: str, path: Path, folder: Path) -> list[tuple[Path, Path]]:
    """Look in a subfolder that mirrors the image's, then under its unique stem, then under its own."""
    parts = path.parent.parts
    mirrors = (folder.joinpath(*parts[first:]) for first in range(1, len(parts)))
    places = [(mirror, path) for mirror in mirrors if mirror.is_dir()]
    places += dict.fromkeys([(folder, path.with_stem(stem)), (folder, path)])
    return places
