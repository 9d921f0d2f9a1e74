"""Which annotation file belongs to which image."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats import coco, labelme, names
from edgewise.formats.files import StrPath, refusing_as
from edgewise.formats.reading import load_document

_MASKS = (".tif", ".tiff", ".png", ".bmp", ".gif", ".npy")
_GEOJSON_KEYS = ("features", "geometry")
_ENDINGS = (
    *(".geojson", ".geo.json", "_roiset.zip", ".zip", ".roi", ".labelme.json", "_labelme.json"),
    *(tag + extension for tag in names.MASK_TAGS for extension in _MASKS),
    *(".json", "_coco.json", ".coco.json", "_cp_outlines.txt", "_rois.zip", "_seg.npy"),
    *_MASKS,
)
"""What may follow an image's stem in the name of its annotations, the most telling first."""


class Unpaired(InputError):
    """A file is for none of the images."""


class AnnotationFolder:
    """A folder of annotation files, or a single one, listed once for looking up many images.

    None of the resolved paths in `images` is taken for the mask of its namesake in another folder.
    """

    def __init__(self, folder: StrPath, images: Container[Path] = ()) -> None:
        path, self._images = Path(folder), images
        self._path = path.parent if path.is_file() else path
        with refusing_as(str(path)):
            files = [path] if path.is_file() else sorted(path.iterdir())
        self._files = {names.folded(file.name): file for file in files if not file.name.startswith(".")}

    def find(self, image_path: StrPath) -> Path | None:
        """The file with an image's annotations: one named after it, or a COCO file that lists it."""
        image_path = Path(image_path)
        beside_image = image_path.parent.resolve() == self._path.resolve()
        for base, ending in product(_bases(image_path.name), _ENDINGS):
            file = self._files.get(base + ending)
            # Beside an image, a picture with the same stem is the image itself, or a copy.
            if file and not (ending in _MASKS and (beside_image or file.resolve() in self._images)):
                return file
        return next((path for path, listed in self._datasets if listed.matching(str(image_path))), None)

    @cached_property
    def _datasets(self) -> list[tuple[Path, names.Names]]:
        """Each COCO file, and the images that it lists."""
        documents = (path for name, path in self._files.items() if name.endswith(".json"))
        return [(path, listed) for path in documents if (listed := _listed_in(path))]


def images_for(path: StrPath, image_names: Sequence[str], *, name: str | None = None) -> list[str]:
    """Those of `image_names` that an annotation file is for, by the names in it or else by its own `name`."""
    path = Path(path)
    name = name or path.name
    with refusing_as(name):
        named_after = _named_after(name, image_names)
        if named_after and _has_early_key(path, _GEOJSON_KEYS):
            return named_after
        document = load_document(path)
    if isinstance(document, coco.Dataset):
        wanted = document.file_names
    elif isinstance(document, labelme.File) and len(named_after) != 1:
        wanted = names.Names([document.imagePath or name])
    elif named_after:
        return named_after
    else:
        raise Unpaired(f"{name}: there is no image with this file's stem: name it after its image")
    images = names.Names(image_names)
    matches = sorted({index for each in wanted.names for index in images.matching(each)})
    if not matches:
        raise Unpaired(f"{name}: there is no image named {wanted.summary()}")
    return [image_names[index] for index in matches]


def precedence(name: str, image_name: str) -> tuple[int, bool]:
    """Sorts an image's files as `AnnotationFolder` prefers them, and of namesakes the one beside it first."""
    wanted = [base + ending for base, ending in product(_bases(image_name), _ENDINGS)]
    own = names.folded(Path(name).name)
    return [*wanted, own].index(own), Path(name).parent != Path(image_name).parent


def tells_apart(path: Path, image_paths: Sequence[Path]) -> bool:
    """Whether a file is a COCO file with another entry for each of these images."""
    listed = _listed_in(path)
    entries = {tuple(listed.matching(str(image))) for image in image_paths} if listed else set()
    return len(entries) == len(image_paths)


def _bases(image_name: str) -> list[str]:
    """How files named after an image begin. The first two tell apart images that share a stem."""
    path = Path(names.folded(image_name))
    return [path.name, f"{path.stem}_{path.suffix[1:]}", path.stem, names.stem(image_name)]


def _named_after(name: str, image_names: Sequence[str]) -> list[str]:
    name = names.folded(Path(name).name)
    for ending in sorted(filter(name.endswith, _ENDINGS), key=len):
        if found := _by_base(tuple(image_names)).get(name.removesuffix(ending)):
            return list(found)
    return []


@lru_cache(maxsize=1)
def _by_base(image_names: tuple[str, ...]) -> dict[str, list[str]]:
    """Made once for the many files of one import."""
    images = defaultdict(list)
    for image in image_names:
        for base in set(_bases(image)):
            images[base].append(image)
    return images


def _listed_in(path: Path) -> names.Names | None:
    with refusing_as(path.name):
        if _has_early_key(path, (*_GEOJSON_KEYS, "shapes")):
            return None
        document = load_document(path)
    return document.file_names if isinstance(document, coco.Dataset) else None


def _has_early_key(path: Path, keys: Sequence[str]) -> bool:
    """Whether one of these JSON keys comes early in a file. Parsing it just to tell its format takes long."""
    with path.open("rb") as file:
        head = file.read(1024)
    return any(re.search(rb'"%s"\s*:' % key.encode(), head) for key in keys)
