"""Pair images with their annotations, and labels with their truth, by file stem."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader, described_stems, find_images, list_images
from edgewise.errors import InputError
from edgewise.formats.annotations import read_annotations
from edgewise.formats.masks import read_labels
from edgewise.formats.pairing import AnnotationFolder
from edgewise.image import Image
from edgewise.progress import Progress, silent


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
    images = find_images(paths, skip=folder)
    sources = pair_annotations(images, folder)
    if not sources:
        raise InputError(
            f"nothing in {folder} is named after an image, as {next(iter(images))}.geojson would be"
        )
    traced = []
    for stem, source in sources.items():
        image = reader.read(images[stem])
        traced.append(
            Traced(stem, images[stem], source, image, read_annotations(source, image, finished=finished))
        )
    return traced


def pair_annotations(images: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """The annotation file of each image that has one."""
    sources, claimed, listed = {}, set(), cache(AnnotationFolder)
    for stem, path in images.items():
        found = (listed(place).find(name) for place, name in _places(stem, path, folder))
        if not (source := next(filter(None, found), None)):
            continue
        if (source, path.stem.casefold()) in claimed:
            raise InputError(f"{source.name} fits several images: for {path}, name it {stem}{source.suffix}")
        claimed.add((source, path.stem.casefold()))
        sources[stem] = source
    return sources


def read_mask_pairs(
    truth_folder: Path, labels_folder: Path, *, progress: Progress = silent
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each true mask and the labels found for it, one pair at a time."""
    truths, found = _masks(truth_folder), _masks(labels_folder)
    if missing := [path for stem, path in truths.items() if stem not in found]:
        raise InputError(f"{labels_folder} has no labels for {missing[0].name}")
    for done, (stem, path) in enumerate(truths.items(), start=1):
        truth, labels = read_labels(path), read_labels(found[stem])
        if truth.shape != labels.shape:
            raise InputError(f"{found[stem].name} and the true {path.name} differ in size")
        yield truth, labels
        progress(done / len(truths))


def _places(stem: str, path: Path, folder: Path) -> list[tuple[Path, Path]]:
    """Look in a subfolder that mirrors the image's, then under its unique stem, then under its own."""
    parts = path.parent.parts
    mirrors = (folder.joinpath(*parts[first:]) for first in range(1, len(parts)))
    places = [(mirror, path) for mirror in mirrors if mirror.is_dir()]
    places += dict.fromkeys([(folder, path.with_stem(stem)), (folder, path)])
    return places


def _masks(folder: Path) -> dict[str, Path]:
    """Label images by the stem of their image. Of a.png and a_labels.tif, the latter is the mask."""
    files = [path for path in list_images(folder) if not path.stem.endswith(("_overlay", "_boundaries"))]
    described = {stem for path in files for stem in described_stems(path)}
    stems = {
        path: next(iter(described_stems(path)), path.stem) for path in files if path.stem not in described
    }
    if not stems:
        raise InputError(f"there are no label images in {folder}")
    stem, count = Counter(stems.values()).most_common(1)[0]
    if count > 1:
        raise InputError(f"{folder} has {count} label images for {stem}")
    return {stem: path for path, stem in stems.items()}
