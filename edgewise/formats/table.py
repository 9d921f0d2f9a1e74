"""The table of annotation formats. Reading, writing, pairing and the page all go by it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import cellpose, coco, geojson, imagej, labelme, masks, names
from edgewise.formats.shapes import Shapes
from edgewise.formats.source import Source, keep
from edgewise.image import Image


@dataclass(frozen=True)
class Format:
    """One annotation format.

    Attributes
    ----------
    name, label
        What options and routes call it, and what people do.
    recognises
        Whether a file's content is in this format.
    endings, fallbacks
        What may follow an image's stem in the name of such a file, in lower case. Of several files for one
        image, the first ending in the table wins, and after all of those the first fallback.
    images_in
        The names of the images that a file says it is for. With `holds_many`, it may be for several.
    write, suffix
        The writer, and what follows the image's stem in the name of an export. None if it is only read.
    output_endings
        The endings of an output's name that choose this format. The longest one that fits wins.
    holds_lines, holds_planes
        Whether an export keeps strokes, and the shapes on all planes of a stack.
    """

    name: str
    label: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Image], Shapes]
    endings: tuple[str, ...]
    fallbacks: tuple[str, ...] = ()
    images_in: Callable[[Source], names.Names] | None = None
    holds_many: bool = False
    write: Callable[[Path, Sequence[Annotation], Image], None] | None = None
    suffix: str | None = None
    output_endings: tuple[str, ...] = ()
    holds_lines: bool = False
    holds_planes: bool = False


def _is_geojson(source: Source) -> bool:
    is_other = source.has_keys("images", "annotations") or source.has_keys("shapes")
    has_features = any(map(source.has_keys, ("type", "features", "geometry")))
    return isinstance(source.document, list) or (has_features and not is_other)


def _read_rois(source: Source, image: Image) -> Shapes:
    read = imagej.read_roi if source.head.startswith(imagej.ROI_SIGNATURE) else imagej.read_zip
    return read(source.path, image)


def _labelme(source: Source) -> labelme.File:
    return labelme.File.check(source.document, "the LabelMe file")


def _dataset(source: Source) -> coco.Dataset:
    return coco.Dataset(source.document)


_TABLE = (
    Format(
        "geojson",
        "GeoJSON",
        _is_geojson,
        lambda source, image: geojson.read(source.document, image),
        endings=(".geojson", ".geo.json"),
        write=geojson.write,
        suffix=".geojson",
        output_endings=(".geojson", ".geo.json"),
        holds_lines=True,
        holds_planes=True,
    ),
    Format(
        "imagej",
        "ImageJ ROIs",
        lambda source: source.head.startswith((imagej.ROI_SIGNATURE, imagej.ZIP_SIGNATURE)),
        _read_rois,
        endings=("_roiset.zip", ".zip", ".roi"),
        fallbacks=("_rois.zip",),
        write=imagej.write_zip,
        suffix="_rois.zip",
        output_endings=(".zip", ".roi"),
        holds_lines=True,
        holds_planes=True,
    ),
    Format(
        "labelme",
        "LabelMe",
        lambda source: source.has_keys("shapes"),
        lambda source, image: labelme.read(_labelme(source), image),
        endings=(".labelme.json", "_labelme.json"),
        images_in=lambda source: names.Names(filter(None, [_labelme(source).imagePath])),
        write=labelme.write,
        suffix=".json",
        output_endings=("labelme.json",),
        holds_lines=True,
    ),
    Format(
        "labels",
        "label masks",
        masks.recognises,
        masks.read,
        endings=tuple(tag + extension for tag in names.MASK_TAGS for extension in masks.EXTENSIONS),
        fallbacks=(*(tag + each for tag in names.MASK_TAGS for each in (".jpg", ".jpeg")), *masks.EXTENSIONS),
        write=masks.write,
        suffix="_labels.tif",
        output_endings=(".png", ".tif", ".tiff"),
    ),
    Format(
        "coco",
        "COCO",
        lambda source: source.has_keys("images", "annotations"),
        lambda source, image: source.parsed(_dataset).read(image),
        endings=(".json", "_coco.json", ".coco.json"),
        images_in=lambda source: source.parsed(_dataset).file_names,
        holds_many=True,
        write=coco.write,
        suffix="_coco.json",
        output_endings=(".json",),
    ),
    Format(
        "cellpose",
        "Cellpose outlines",
        cellpose.recognises,
        cellpose.read,
        endings=("_cp_outlines.txt",),
        fallbacks=("_seg.npy",),
    ),
)

FORMATS = {format.name: format for format in _TABLE}
"""Every format by name, in the order in which they are tried on a file's content."""

ENDINGS = (
    *(ending for format in _TABLE for ending in format.endings),
    *(ending for format in _TABLE for ending in format.fallbacks if ending not in masks.EXTENSIONS),
    *masks.EXTENSIONS,
)
"""What may follow an image's stem in the name of its annotations, the most telling first."""

LISTING_EXTENSIONS = tuple(
    {Path("a" + ending).suffix for format in _TABLE if format.images_in for ending in format.endings}
)
"""The extensions of files that may name their images inside."""


def recognise(source: Source) -> Format | None:
    """The format that a file's content is in."""
    format = next((format for format in _TABLE if format.recognises(source)), None)
    if format and format.holds_many:
        keep(source)
    return format


def format_of(source: Source) -> Format:
    """As `recognise`, but a file in no format is refused."""
    if format := recognise(source):
        return format
    if source.document is None and b'"' in source.head and b"{" in source.head:
        raise InputError("not valid JSON at line 1: remove the comment or other text before the first {")
    raise InputError(f"not annotations that Edgewise reads: {', '.join(each.label for each in _TABLE)}")
