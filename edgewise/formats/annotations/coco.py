"""COCO instance annotations: many images in one file, as polygons or run lengths."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import shapely
from pydantic import Field, NonNegativeInt

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import rle, vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.json_files import Items, Record, write_json
from edgewise.formats.annotations.own_fields import OwnFields, fields_of, restored
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.files import StrPath, replacing
from edgewise.image import Image

_IDS_PER_IMAGE = 1_000_000


class _Image(Record):
    id: str
    file_name: str
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None


class _Category(Record):
    id: str
    name: str
    color: Any = None


class _Runs(Record):
    size: tuple[int, int]
    counts: Items[int] | str


class _Owned(Record):
    image_id: str


class _Object(Record):
    category_id: str | None = None
    name: str | None = None
    segmentation: Items[Items[float]] | Items[float] | _Runs | None = None
    bbox: Items[float] | None = None
    edgewise: OwnFields | None = None


class _Index(Record):
    images: Items[_Image]
    categories: Items[_Category] = Field(default_factory=list)
    annotations: list[Any]


class Dataset:
    """A COCO document, sorted by image."""

    def __init__(self, document: Any) -> None:
        index = _Index.check(document, "the COCO file")
        self._images = index.images
        self._classes: dict[str | None, _Category] = {category.id: category for category in index.categories}
        self._objects: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        known = {image.id for image in index.images}
        for number, item in enumerate(index.annotations, 1):
            image_id = _Owned.check(item, f"annotation {number}").image_id
            if image_id not in known:
                raise InputError(f"annotation {number} is on image {image_id}, which the file does not list")
            self._objects[image_id].append((number, item))
        self.file_names = file_names.Names(image.file_name for image in index.images)

    def read(self, image: Image) -> vertices.Shapes:
        """The objects of the entry with this image's name."""
        entry = self._images[self.file_names.only(image.name)]
        vertices.check_made_for(entry.width, entry.height, image)
        limits.check(len(self._objects[entry.id]), limits.MAX_OBJECTS, "shapes")
        objects = [_Object.check(item, f"annotation {number}") for number, item in self._objects[entry.id]]
        runs = (each.segmentation for each in objects if isinstance(each.segmentation, _Runs))
        outlines = vertices.outlines_of(_crop(each, image) for each in runs)
        for each in objects:
            geometry = next(outlines) if isinstance(each.segmentation, _Runs) else _polygons(each)
            category = self._classes.get(each.category_id) or _Category(id="", name="")
            annotation = vertices.classified(geometry, category.name, colour=category.color, name=each.name)
            yield restored(annotation, each.edgewise, image, from_pixels=isinstance(each.segmentation, _Runs))


def write(path: StrPath, annotations: Sequence[Annotation], image: Image) -> None:
    """Write one image's objects. Its name and plane give the ids, so that such files can be joined."""
    name = f"{image.plane} {file_names.readable(image.name)}"
    write_dataset(path, [(image, annotations)], first_id=zlib.crc32(name.encode()) + 1)


def write_dataset(
    path: StrPath,
    results: Iterable[tuple[Image, Sequence[Annotation]]],
    *,
    first_id: int = 1,
    classes: Sequence[str] = (),
) -> None:
    """Write the objects of many images as one file, holding only one image's at a time.

    `classes` are numbered first, from 1, so that several files can agree.
    """
    images: list[dict[str, Any]] = []
    categories = {name: number for number, name in enumerate(classes, 1)}
    colors: dict[str, dict[str, list[int]]] = {}

    def objects() -> Iterator[dict[str, Any]]:
        for image_id, (image, annotations) in enumerate(results, first_id):
            images.append(
                {
                    "id": image_id,
                    "file_name": file_names.readable(image.name),
                    "width": image.width,
                    "height": image.height,
                }
            )
            kept = [each for each in annotations if each.is_result]
            for annotation, shape in zip(kept, _shapes(kept, image), strict=True):
                class_name = annotation.class_name or vertices.UNCLASSIFIED
                category = categories.setdefault(class_name, len(categories) + 1)
                if annotation.colour:
                    colors[class_name] = {"color": vertices.rgb(annotation.colour)}
                named = {"name": annotation.name} if annotation.name else {}
                own = {"edgewise": fields_of(annotation, class_name)}
                yield {"image_id": image_id, "category_id": category, **named, **shape, **own}

    def listed_categories() -> Iterator[dict[str, Any]]:
        yield from (
            {"id": number, "name": name, **colors.get(name, {})} for name, number in categories.items()
        )

    numbered = enumerate(objects(), (first_id - 1) * _IDS_PER_IMAGE + 1)
    # The annotations come first, because writing them is what fills the other two lists.
    with replacing(path) as partial:
        write_json(
            partial,
            {"info": {"description": "Exported by Edgewise"}, "licenses": []},
            annotations=({"id": number, **each} for number, each in numbered),
            images=images,
            categories=listed_categories(),
        )


def _crop(runs: _Runs, image: Image) -> vertices.Crop:
    vertices.check_made_for(runs.size[1], runs.size[0], image)
    return rle.decode(runs.counts, image.shape)


def _polygons(item: _Object) -> shapely.Geometry:
    """An object's polygons, or its box if it has none."""
    rings: list[Any] = item.segmentation if isinstance(item.segmentation, list) else []
    rings = [rings] if rings and not isinstance(rings[0], list) else [ring for ring in rings if ring]
    if any(len(ring) % 2 for ring in rings):
        raise InputError("a polygon has an odd number of coordinates")
    if not rings and item.bbox and len(item.bbox) == 4:
        x, y, width, height = item.bbox
        rings = [[x, y, x + width, y, x + width, y + height, x, y + height]]
    return vertices.area([ring] for ring in rings)


def _shapes(annotations: Sequence[Annotation], image: Image) -> Iterator[dict[str, Any]]:
    """Polygons where they can hold the shape. Several of them are a union, so a hole needs run lengths."""
    areas = [annotation.geometry for annotation in annotations]
    rings = vertices.rings_of(areas)
    holed = [any(len(part) > 1 for part in parts) for parts in rings]
    runs = iter(
        rle.encode([area for area, has_hole in zip(areas, holed, strict=True) if has_hole], image.shape)
    )
    for area, parts, has_hole in zip(areas, rings, holed, strict=True):
        left, top, right, bottom = area.bounds
        yield {
            "segmentation": {"size": image.shape, "counts": next(runs)}
            if has_hole
            else [part[0][:-1].ravel().tolist() for part in parts],
            "area": area.area,
            "bbox": [left, top, right - left, bottom - top],
            "iscrowd": 0,
        }


def _dataset(source: Source) -> Dataset:
    return Dataset(source.document)


FORMAT = Format(
    "coco",
    "COCO",
    lambda source: source.has_keys("images", "annotations"),
    lambda source, image: source.parsed(_dataset).read(image),
    endings=(".json", "_coco.json", ".coco.json"),
    images_in=lambda source: source.parsed(_dataset).file_names,
    holds_many=True,
    write=write,
    suffix="_coco.json",
    output_endings=(".json",),
)
