"""Label masks: one value for each object, and 0 for background. Boundary maps are written likewise."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import PIL.Image
import shapely
import tifffile
from PIL.PngImagePlugin import PngImageFile, PngInfo
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.annotations import Annotation, Origin
from edgewise.classes import ObjectClass
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.json_files import Record
from edgewise.formats.annotations.label_stacks import stack_facts
from edgewise.formats.annotations.mask_values import (
    are_labels,
    check_meaning,
    objects_and_classes,
    thresholded,
)
from edgewise.formats.annotations.own_fields import without_none
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.files import StrPath, decoding, read_head, refusing_as, replacing
from edgewise.formats.images.lazy_arrays import Mapped
from edgewise.formats.images.pixel_layout import Stored, Upright, check_pixels
from edgewise.formats.images.reading import is_image, read_stored
from edgewise.geometry import rasterize, vectorize
from edgewise.image import Array, Image
from edgewise.linking.sections import OnDemand

EXTENSIONS = (".tif", ".tiff", ".png", ".bmp", ".gif", ".npy")
NUMPY_SIGNATURE = b"\x93NUMPY"
MAX_ID = 2**32 - 1
INNER_SUFFIX = file_names.INNER_TAG + ".tif"

_WHOLE_PIXELS = 2**26
_TILE = 512
_SAMPLE = 4096
_STRIP_PIXELS = 2**24


class Painted:
    """The labels of areas, painted window by window as they are sliced. `ids` are 1, 2, ... if not given."""

    dtype = np.dtype(np.uint32)

    def __init__(
        self, areas: Sequence[BaseGeometry], shape: tuple[int, int], ids: Sequence[int] | None = None
    ) -> None:
        self.shape = shape
        self._tree = shapely.STRtree(areas)
        self._ids = np.array(ids or range(1, len(areas) + 1), self.dtype)

    def __getitem__(self, key: tuple[slice, ...] | slice) -> np.ndarray:
        rows, cols = (range(side)[part] for side, part in zip(self.shape, _both(key), strict=True))
        near = np.sort(self._tree.query(shapely.box(cols.start, rows.start, cols.stop, rows.stop)))
        shape = (max(rows.stop - rows.start, 0), max(cols.stop - cols.start, 0))
        painted = rasterize(self._tree.geometries[near], shape, origin=(rows.start, cols.start))
        return np.insert(self._ids[near], 0, 0)[painted[:: rows.step, :: cols.step]]


class _LabelFile:
    """One plane of a mask file, checked window by window as it is sliced."""

    def __init__(self, source: Upright, plane: int, name: str) -> None:
        self._source, self._plane, self._name = source, plane, name
        self.shape = source.shape[1:3]
        self.dtype = self[:0, :0].dtype

    def __getitem__(self, key: tuple[slice, ...] | slice) -> np.ndarray:
        rows, cols = _both(key)
        with refusing_as(self._name):
            return _ids(self._source[self._plane, rows, cols])


class _Members(Record):
    of_class: ObjectClass
    values: list[int]


class _Own(Record):
    """What Edgewise's own masks say of themselves: each value is one object, and these are the model's."""

    edgewise: Literal["labels"]
    proposed: list[int] | Literal["all"]
    plane: int | None = None
    classes: list[_Members] = Field(default_factory=list)

    @property
    def class_of(self) -> dict[int, ObjectClass]:
        return {value: each.of_class for each in self.classes for value in each.values}


def read_labels(path: StrPath, mask: str = "auto") -> np.ndarray:
    """A mask file as (H, W) labels. `mask` says what the objects are: see `mask_values.objects_in`."""
    with refusing_as(Path(path).name):
        source, mask = _open(Path(path), None, mask)
        return _whole(source, _plane(source, None), mask)[0]


def open_with_classes(
    path: StrPath, image: Image | None = None, mask: str = "auto"
) -> tuple[Array, dict[int, ObjectClass]]:
    """Labels as from `read_labels`, and the class of each label that has one.

    A huge mask with a value for each object is read as it is sliced. With `image`, a mask of another size is
    refused, and of a stack of masks the open plane is taken.
    """
    name = Path(path).name
    with refusing_as(name):
        source, mask = _open(Path(path), image, mask)
        plane = _plane(source, image)
        own = _own(Path(path)) if mask == "labels" else None
        is_huge = source.shape[1] * source.shape[2] > _WHOLE_PIXELS and source.shape[3] == 1
        if is_huge and (mask == "labels" or (mask == "auto" and are_labels(_sample(source, plane)))):
            return _LabelFile(source, plane, name), own.class_of if own else {}
        labels, classes = _whole(source, plane, mask)
        return labels, own.class_of if own else classes


def inner_name(name: str) -> str | None:
    """The name of the mask of the objects that lie inside those of a mask, if it is named as an export is."""
    stem = name.removesuffix("_labels.tif")
    return stem + INNER_SUFFIX if stem != name else None


def open_planes(path: StrPath, image: Image | None = None, mask: str = "auto") -> Sequence[np.ndarray]:
    """The labels of each plane of a mask file, which are read when they are asked for."""
    name = Path(path).name
    with refusing_as(name):
        source, mask = _open(Path(path), image, mask)

    def labels(plane: int) -> np.ndarray:
        with refusing_as(name):
            return _whole(source, plane, mask)[0]

    return OnDemand(source.shape[0], labels)


def stated_plane(path: Path, image: Image) -> int | None:
    """The plane of a stack that one of Edgewise's own masks says it is of, if the stack has that plane."""
    own = _own(path)
    return own.plane if own and own.plane is not None and -1 <= own.plane < image.planes > 1 else None


def recognises(file: Source) -> bool:
    """Whether the file is an image or a numpy array."""
    return is_image(file.head) or file.head.startswith(NUMPY_SIGNATURE)


def read(file: Source, image: Image) -> vertices.Shapes:
    """Each object as a finished outline or as the proposal that it was exported as, named by its value."""
    (source, mask), own = _open(file.path, image, file.mask), _own(file.path)
    proposed = own.proposed if own and mask == "labels" else []
    planes, unreviewed = source.shape[0], set(proposed)
    stated, facts = stated_plane(file.path, image), stack_facts(file.path) if mask == "labels" else None
    for plane in range(planes):
        labels, classes = _whole(source, plane, mask)
        classes = own.class_of if own and mask == "labels" else classes
        # The objects are counted before they are traced, and by runs because those are few.
        run_starts = labels[:, 1:][labels[:, 1:] != labels[:, :-1]]
        limits.check(len(np.unique(run_starts[run_starts != 0])), limits.MAX_OBJECTS, "shapes")
        outlines = vectorize(labels)
        if facts:
            unreviewed = {*(outlines.keys() - facts.reviewed.get(plane, []))}
        for value, outline in outlines.items():
            origin: Origin = "proposed" if proposed == "all" or value in unreviewed else "imported"
            class_name, on = facts.classes.get(value) if facts else None, plane if planes > 1 else stated
            found = Annotation(outline, origin=origin, class_name=class_name, name=str(value), plane=on)
            of = classes.get(value)
            yield replace(found, class_name=of.name, colour=of.colour, inside=of.inside) if of else found
    if facts:
        yield from (link.annotation() for link in facts.links)


def write(
    path: Path, annotations: Sequence[Annotation], image: Image, ids: Sequence[int] | None = None
) -> None:
    """Write objects as labels, which are their `ids` or else count from 1."""
    ids = ids or range(1, len(annotations) + 1)
    proposed = [id for id, each in zip(ids, annotations, strict=True) if each.origin == "proposed"]
    painted = Painted([each.geometry for each in annotations], image.shape, ids)
    plane, objects = image.plane if image.planes > 1 else None, dict(zip(ids, annotations, strict=True))
    write_labels(path, painted, proposed=proposed, plane=plane, objects=objects)


def write_labels(
    path: StrPath,
    labels: Array,
    *,
    proposed: Sequence[int] | Literal["all"] = (),
    plane: int | None = None,
    objects: Mapping[int, Annotation] | None = None,
) -> None:
    """Write a 16-bit PNG or a compressed 32-bit TIFF, by the path's ending.

    `labels` is an (H, W) array, or anything that is sliced like one: a large TIFF is written tile by tile.
    The file's description says which of the values are `proposed` by a model, and names the `plane`.
    It also has the classes of the `objects`, which are given by their values.
    """
    height, width = labels.shape
    description = json.dumps(
        {"edgewise": "labels", "proposed": proposed, "plane": plane} | _classes(objects or {})
    )
    with replacing(path) as partial:
        if Path(path).suffix.lower() == ".png":
            check_pixels(width, height, limits.MAX_DECODED_PIXELS)
            values = labels[:, :]
            if values.max() >= 2**16:
                raise InputError(f"a PNG cannot hold the label {values.max()}: write a TIFF instead")
            text = PngInfo()
            text.add_text("Description", description, zip=True)
            PIL.Image.fromarray(values.astype(np.uint16)).save(partial, "PNG", compress_level=3, pnginfo=text)
        else:
            _write_tiff(partial, labels, np.uint32, description)


def write_boundaries(path: StrPath, strength: Array) -> None:
    """Write (H, W) boundary strengths of 0 to 255 as a TIFF, a large one tile by tile."""
    with replacing(path) as partial:
        _write_tiff(partial, strength, np.uint8)


def _classes(objects: Mapping[int, Annotation]) -> dict[str, list[dict[str, Any]]]:
    members: dict[str, dict[str, Any]] = {}
    for value, each in objects.items():
        if each.class_name:
            of_class = without_none(name=each.class_name, colour=each.colour, inside=each.inside)
            members.setdefault(each.class_name, {"of_class": of_class, "values": []})["values"].append(value)
    return {"classes": list(members.values())} if members else {}


def _write_tiff(path: Path, values: Array, dtype: type[np.integer], description: str | None = None) -> None:
    height, width = values.shape
    # ImageJ opens strips by itself, but tiles only through Bio-Formats.
    tiled = height * width > _WHOLE_PIXELS
    strips = (values[top : top + _TILE, :].astype(dtype) for top in range(0, height, _TILE))
    tiles = (strip[:, left : left + _TILE] for strip in strips for left in range(0, width, _TILE))
    tifffile.imwrite(
        path,
        tiles if tiled else values[:, :].astype(dtype),
        shape=(height, width),
        dtype=dtype,
        tile=(_TILE, _TILE) if tiled else None,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        description=description,
        metadata=None,
        maxworkers=2,
        buffersize=_STRIP_PIXELS,
    )


def _both(key: tuple[slice, ...] | slice) -> tuple[slice, ...]:
    return key if isinstance(key, tuple) else (key, slice(None))


def _own(path: Path) -> _Own | None:
    """What one of Edgewise's own masks says of itself; None for another program's."""
    with suppress(Exception):  # Whatever is wrong with a file shows when its pixels are read.
        if read_head(path).startswith(b"\x89PNG"):
            with PngImageFile(path) as picture:
                return _Own.model_validate_json(picture.info["Description"])
        with tifffile.TiffFile(path) as tiff:
            return _Own.model_validate_json(tiff.pages.first.description)
    return None


def _open(path: Path, image: Image | None, mask: str) -> tuple[Upright, str]:
    """A mask's values, and what they mean as far as the user or the file says."""
    head, mask = read_head(path), check_meaning(mask)
    stored = _numpy_array(path, head) if head.startswith(NUMPY_SIGNATURE) else read_stored(path, indices=True)
    if stored.lossy:
        stored = _without_ripples(Upright(stored))
    source = Upright(stored)
    planes, height, width, channels = source.shape
    if image and (height, width) != image.shape:
        raise InputError(f"the mask is {width} x {height}, but the image is {image.width} x {image.height}")
    if image and planes not in (1, image.planes):
        raise InputError(f"the mask has {planes} planes, but the image has {image.planes}")
    if channels != 1 and (channels, source.dtype) != (3, np.uint8):
        raise InputError(
            f"a mask has one channel, or is 8-bit RGB, but this has {channels} of {source.dtype}"
        )
    is_plain = mask == "auto" and (_own(path) or stack_facts(path) or _is_label_stack(source))
    return source, "labels" if is_plain else mask


def _is_label_stack(source: Upright) -> bool:
    """Whether the fullest of some planes shows labels. Those with an object or two cannot tell."""
    planes, height, width, channels = source.shape
    if planes == 1 or channels > 1 or height * width > _WHOLE_PIXELS:
        return False
    some = (
        _ids(source[plane, :, :]) for plane in sorted({planes * eighths // 8 for eighths in (1, 3, 5, 7)})
    )
    fullest = max(some, key=lambda values: len(np.unique(values[::4, ::4])))
    return bool(fullest.any()) and are_labels(fullest)


def _without_ripples(source: Upright) -> Stored:
    """A mask of two tones from a lossy format, which can hold no other."""
    values = _ids(source[0, :, :])
    hard = values if len(np.unique(values)) < 3 else thresholded(values, colours=source.shape[3] == 3)
    if hard is None:
        raise InputError("JPEG is lossy and cannot hold labels, like other photo formats: use PNG or TIFF")
    return Stored(hard, "YX")


def _numpy_array(path: Path, head: bytes) -> Stored:
    if b"'|O'" in head:
        raise InputError("this is pickled Python data, which could run code: use the mask PNG or TIFF")
    with decoding("NumPy file"):
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
        offset, shape, dtype, strides = mapped.offset, mapped.shape, mapped.dtype, mapped.strides
    del mapped  # Windows cannot delete a mapped file, and a refusal's traceback would keep it so.
    if len(shape) != 2 or dtype.kind not in "buif" or 0 in shape:
        raise InputError(f"a mask is rows and columns of numbers, not {shape} of {dtype}")
    return Stored(Mapped(path, offset, shape, dtype, strides), "YX")


def _plane(source: Upright, image: Image | None) -> int:
    if source.shape[0] > 1 and (image is None or image.plane < 0):
        raise InputError(f"the mask has {source.shape[0]} planes, and one is needed")
    return image.plane if image and source.shape[0] > 1 else 0


def _whole(source: Upright, plane: int, mask: str) -> tuple[np.ndarray, dict[int, ObjectClass]]:
    _, height, width, channels = source.shape
    limits.check(height * width * 4, limits.MAX_UNPACKED_BYTES, "bytes to unpack at once")
    values = np.empty((height, width), _ids(source[plane, :0, :0]).dtype)
    rows = max(_STRIP_PIXELS // width, 1)
    for top in range(0, height, rows):
        values[top : top + rows] = _ids(source[plane, top : top + rows, :])
    colours = channels == 3
    if colours and "#" not in mask and not (values % 0x010101).any():  # Greys count as their one value.
        values, colours = values // 0x010101, False
    return objects_and_classes(values, mask, colours=colours)


def _sample(source: Upright, plane: int) -> np.ndarray:
    """The values of a window of a huge mask, round the middle one of its pixels that are not 0."""
    every = slice(None, None, 8)
    places = np.argwhere(source[plane, every, every][..., 0]) * every.step
    middle = places[len(places) // 2].tolist() if len(places) else (0, 0)
    rows, cols = (slice(max(at - _SAMPLE // 2, 0), at + _SAMPLE // 2) for at in middle)
    return _ids(source[plane, rows, cols])


def _ids(window: np.ndarray) -> np.ndarray:
    """The (h, w) labels of (h, w, C) values. A colour is one number, 0xRRGGBB."""
    if window.shape[2] == 3:
        return window.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    values = window[..., 0]
    if values.dtype.kind == "f" and not (np.isfinite(values).all() and (values == values.round()).all()):
        raise InputError("the values are not whole numbers, so they are no labels: threshold them first")
    if values.min(initial=0) < 0 or values.max(initial=0).item() > MAX_ID:
        raise InputError(f"labels run from 0 to {MAX_ID:,}, but these from {values.min()} to {values.max()}")
    return values.astype(np.int32 if np.can_cast(values.dtype, np.int32) else np.uint32, copy=False)


FORMAT = Format(
    "labels",
    "label masks",
    recognises,
    read,
    endings=tuple(tag + extension for tag in file_names.MASK_TAGS for extension in EXTENSIONS),
    fallbacks=(
        *(tag + each for tag in file_names.MASK_TAGS for each in (".jpg", ".jpeg")),
        INNER_SUFFIX,
        *EXTENSIONS,
    ),
    write=write,
    suffix="_labels.tif",
    output_endings=(".png", ".tif", ".tiff"),
)
