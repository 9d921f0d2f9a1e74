"""What kind of thing a file is, by its name and the names that it comes with."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Literal

from edgewise.formats import file_names
from edgewise.formats.annotations import masks, registry
from edgewise.formats.images import ome_zarr

Kind = Literal["image", "annotations", "view", "model", "archive"]

VIEW_TAGS = ("_overlay", "_boundaries")
"""What is added to an image's stem to name a picture of its results."""

_OWN: dict[str, Kind] = {".edgewise": "model", ".edgewise-project": "archive"}
_TELLING = tuple(ending for ending in registry.ENDINGS if ending not in masks.EXTENSIONS)


def kinds_of(paths: Iterable[str], images: Iterable[str] = ()) -> dict[str, Kind]:
    """The kind of each file that is to join `images`. What is of no other kind is tried as an image."""
    kinds = {path: _by_ending(file_names.folded(path)) for path in paths}
    for path in companions([path for path, kind in kinds.items() if kind == "image"], images):
        kinds[path] = "view" if is_view(path) else "annotations"
    return kinds


def companions(pictures: Iterable[str], images: Iterable[str] = ()) -> set[str]:
    """Those of `pictures` that are masks or views of another one, or of one of `images`.

    They are named after it, as a_labels.tif is after a.png, or lie in truth/ while it lies in images/.
    """
    pictures = list(pictures)
    least_marked: dict[str, int] = {}
    for path in (*pictures, *images):
        for stem in (file_names.stem(path), file_names.subject(file_names.stem(path))):
            least_marked[stem] = min(_marks(path), least_marked.get(stem, _marks(path)))
    return {
        path
        for path in pictures
        if least_marked[file_names.stem(path)] < _marks(path)
        or (
            (owner := described_stem(path))
            and (owner in least_marked or file_names.split_plane(owner)[0] in least_marked)
        )
    }


def described_stem(path: str) -> str | None:
    """The `file_names.stem` of the image that this would be a companion of: "a" for A_labels.tif."""
    name = PurePosixPath(file_names.folded(path)).name
    for stem in (file_names.stem(name), file_names.stem(file_names.with_tag_last(name))):
        if tag := next(
            filter(stem.endswith, (file_names.INNER_TAG, *file_names.MASK_TAGS, *VIEW_TAGS)), None
        ):
            return file_names.stem(stem.removesuffix(tag) + ".tif")
    return None


def is_view(path: str) -> bool:
    """Whether a file's name marks it as a view of another image, such as an overlay."""
    return file_names.stem(path).endswith(VIEW_TAGS)


def _by_ending(name: str) -> Kind:
    if name.endswith(ome_zarr.ENDINGS):
        return "image"
    if PurePosixPath(name).name in registry.SIDE_FILES:
        return "annotations"
    return _OWN.get(PurePosixPath(name).suffix) or ("annotations" if name.endswith(_TELLING) else "image")


def _marks(path: str) -> int:
    """How many of a path's folders are named as those of masks are."""
    return sum(map(file_names.is_mask_folder, PurePosixPath(path).parent.parts))
