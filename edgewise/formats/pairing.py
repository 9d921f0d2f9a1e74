"""Which annotation file belongs to which image."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats import coco, labelme, names
from edgewise.formats.files import StrPath, refusing_as
from edgewise.formats.reading import load_document

_MASKS = (".tif", ".tiff", ".png", ".bmp", ".gif", ".npy")
_MASK_TAGS = ("_labels", "_cp_masks", "_masks", "_mask", "_label")
_ENDINGS = (
    *(".geojson", ".geo.json", "_roiset.zip", ".zip", ".roi", ".labelme.json", "_labelme.json"),
    *(tag + extension for tag in _MASK_TAGS for extension in _MASKS),
    *(".json", "_coco.json", ".coco.json", "_cp_outlines.txt", "_rois.zip", "_seg.npy"),
    *_MASKS,
)
"""What may follow an image's stem in the name of its annotations, the most telling first."""


def find_annotations(folder: StrPath, image_path: StrPath) -> Path | None:
    """The file in `folder` with an image's annotations: one named after it, or a COCO file that lists it.

    `folder` may also be a single file.
    """
    folder, image_path = Path(folder), Path(image_path)
    with refusing_as(str(folder)):
        folder, listing = (folder.parent, [folder.name]) if folder.is_file() else (folder, os.listdir(folder))  # noqa: PTH208
    files = {names.folded(name): name for name in sorted(listing) if not name.startswith(".")}
    beside_image = image_path.parent.resolve() == folder.resolve()
    for base in _bases(image_path.name):
        for ending in _ENDINGS:
            # Beside an image, a picture with the same stem is the image itself, or a copy.
            if base + ending in files and not (beside_image and ending in _MASKS):
                return folder / files[base + ending]
    for name in files.values():
        if name.lower().endswith(".json") and _is_dataset_of(folder / name, image_path):
            return folder / name
    return None


def images_for(path: StrPath, image_names: Sequence[str], *, name: str | None = None) -> list[str]:
    """Those of `image_names` that an annotation file is for, by the names in it or else by its own `name`."""
    path = Path(path)
    name = name or path.name
    with refusing_as(name):
        document = load_document(path)
        named_after = _named_after(name, image_names)
        if isinstance(document, coco.Dataset):
            wanted = document.file_names
        elif isinstance(document, dict) and "shapes" in document and len(named_after) != 1:
            wanted = names.Names([labelme.File.check(document, "the LabelMe file").imagePath or name])
        elif named_after:
            return named_after
        else:
            raise InputError("there is no image with this file's stem: name it after its image")
        images = names.Names(image_names)
        matches = sorted({index for each in wanted.names for index in images.matching(each)})
        if not matches:
            raise InputError(f"there is no image named {wanted.summary()}")
    return [image_names[index] for index in matches]


def _bases(image_name: str) -> list[str]:
    """How files named after an image begin. The first two tell apart images that share a stem."""
    path = Path(names.folded(image_name))
    return [path.name, f"{path.stem}_{path.suffix[1:]}", path.stem, names.stem(image_name)]


def _named_after(name: str, image_names: Sequence[str]) -> list[str]:
    name = names.folded(Path(name).name)
    for ending in sorted(filter(name.endswith, _ENDINGS), key=len):
        if found := [image for image in image_names if name.removesuffix(ending) in _bases(image)]:
            return found
    return []


def _is_dataset_of(path: Path, image_path: Path) -> bool:
    with refusing_as(path.name):
        with path.open("rb") as file:
            # Parsing every LabelMe or GeoJSON file for each image that has none would take long.
            if re.search(rb'"(shapes|features|geometry)"', file.read(1024)):
                return False
        document = load_document(path)
    return isinstance(document, coco.Dataset) and bool(document.file_names.matching(str(image_path)))
