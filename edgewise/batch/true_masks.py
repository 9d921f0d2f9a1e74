"""A folder of true masks, paired by file stem with the labels that were found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edgewise.batch.inputs import list_images
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations.file_kinds import companions, described_stem, is_view
from edgewise.formats.annotations.masks import open_planes
from edgewise.runtime.progress import Progress, silent


def read_mask_pairs(
    truth_folder: Path, labels_folder: Path, *, mask: str = "auto", progress: Progress = silent
) -> Iterator[tuple[Sequence[np.ndarray], Sequence[np.ndarray]]]:
    """The planes of each true mask and of the labels found for it. `mask` says what the true objects are."""
    truths, found = _masks(truth_folder), _masks(labels_folder)
    if missing := [path for stem, path in truths.items() if stem not in found]:
        raise InputError(f"{labels_folder} has no labels for {missing[0].name}")
    for done, (stem, path) in enumerate(truths.items(), start=1):
        truth, labels = open_planes(path, mask=mask), open_planes(found[stem])
        if len(truth) == len(labels) == 1:
            truth, labels = list(truth), list(labels)
        if (len(truth), truth[0].shape) != (len(labels), labels[0].shape):
            raise InputError(f"{found[stem].name} and the true {path.name} differ in size")
        yield truth, labels
        progress(done / len(truths))


def _masks(folder: Path) -> dict[str, Path]:
    """Label images by the stem of their image. Among a.png and a_labels.tif, b.png is no mask either."""
    files = {path.as_posix(): path for path in list_images(folder) if not is_view(path.name)}
    if of_images := companions(files):
        files = {name: path for name, path in files.items() if name in of_images or described_stem(name)}
    stems = {
        path: file_names.subject(described_stem(name) or file_names.stem(name))
        for name, path in files.items()
    }
    if not stems:
        raise InputError(f"there are no label images in {folder}")
    stem, count = Counter(stems.values()).most_common(1)[0]
    if count > 1:
        raise InputError(f"{folder} has {count} label images for {stem}")
    return {stem: path for path, stem in stems.items()}
