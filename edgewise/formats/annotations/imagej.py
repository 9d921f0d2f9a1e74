"""ImageJ ROIs, alone or zipped as the ROI Manager saves them. A class name is the ROI property `class`."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from pathlib import Path, PurePosixPath

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations import cellpose, vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.own_fields import OwnFields, fields_of, restored
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.file_names import is_hidden
from edgewise.formats.files import decoding, refusing_as
from edgewise.formats.images.pixel_layout import TURNS
from edgewise.geometry import checked_xy, polygons_of, rasterize, vectorize
from edgewise.image import Image

ROI_SIGNATURE = b"Iout"
ZIP_SIGNATURE = b"PK"

_LINES = (ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
_POLYGONS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_SKIPPED = {ROI_TYPE.POINT: "point", ROI_TYPE.LINE: "straight line", ROI_TYPE.ANGLE: "angle"}
_MOVE, _DRAW, _QUADRATIC, _CUBIC, _CLOSE = range(5)
_POINTS_TAKEN = {_MOVE: 1, _DRAW: 1, _QUADRATIC: 2, _CUBIC: 3, _CLOSE: 0}
_SPLINE_STEPS = 12
_SMALL_OVAL = 10


def read_roi(path: Path, image: Image) -> vertices.Shapes:
    """The one shape of a .roi file."""
    yield _annotation(path.read_bytes(), None, image)


def read_zip(path: Path, image: Image) -> vertices.Shapes:
    """The shapes of a ROI Manager's zip."""
    with decoding("zip file"), zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if _is_roi(entry.filename)]
        if not entries and archive.infolist():
            raise InputError("there are no ROIs in the archive")
        limits.check(len(entries), limits.MAX_OBJECTS, "shapes")
        limits.check(sum(entry.file_size for entry in entries), limits.MAX_ANNOTATION_BYTES, "unpacked bytes")
        contents = []
        for entry in entries:
            with archive.open(entry) as file:
                contents.append(file.read(entry.file_size))
        borders = list(takewhile(len, map(_cellpose_border, contents)))
    masks = vertices.outlines_of(map(cellpose.crop_of, borders)) if len(borders) == len(entries) else iter(())
    for entry, data in zip(entries, contents, strict=True):
        with refusing_as(entry.filename):
            yield _annotation(data, PurePosixPath(entry.filename).stem, image, next(masks, None))


def _cellpose_border(data: bytes) -> np.ndarray:
    """The pixels of a ROI that steps from each to a neighbour, as Cellpose's do. Empty for any other."""
    with suppress(Exception):  # A damaged ROI is refused by name when it is read.
        roi = ImagejRoi.frombytes(data)
        if roi.roitype == ROI_TYPE.FREEHAND and roi.subpixel_coordinates is None:
            xy = np.asarray(roi.coordinates(), int)
            if np.abs(xy - np.roll(xy, 1, axis=0)).max() <= 1:
                return xy
    return np.empty((0, 2), int)


def write_roi(path: Path, annotations: Sequence[Annotation], image: Image) -> None:
    """Write a .roi file, which holds exactly one shape."""
    if len(annotations) != 1:
        raise InputError(f"a .roi file holds one shape, not {len(annotations)}: write a .zip instead")
    path.write_bytes(next(_rois(annotations, image)).tobytes())


def write_zip(path: Path, annotations: Sequence[Annotation], image: Image) -> None:
    """Write a zip for the ROI Manager.

    Entries are named after their ROIs, as ImageJ expects, with a number where a name repeats.
    """
    taken: set[str] = set()
    with zipfile.ZipFile(path, "w") as archive:
        for number, roi in enumerate(_rois(annotations, image), 1):
            name = re.sub(r"[^\w -]", "_", roi.name)[:60]
            name = f"{name}.{number}" if name.casefold() in taken else name
            taken.add(name.casefold())
            archive.writestr(zipfile.ZipInfo(f"{name}.roi"), roi.tobytes())


def _is_roi(entry: str) -> bool:
    return entry.lower().endswith(".roi") and not is_hidden(entry)


def _annotation(
    data: bytes, entry: str | None, image: Image, outline: BaseGeometry | None = None
) -> Annotation | str:
    """One ROI, or the noun for one that is left out. `outline` takes the place of its own."""
    with decoding("ROI file"):
        roi = ImagejRoi.frombytes(data)
        if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
            return "text or picture overlay"
        if roi.roitype not in (*_LINES, *_POLYGONS, ROI_TYPE.RECT, ROI_TYPE.OVAL):
            return _SKIPPED.get(roi.roitype, "unknown ROI")
        geometry = _turned(_geometry(roi) if outline is None else outline, image, upright=True)
        properties = dict(re.findall(r"^(class|edgewise): (.+)$", roi.props, re.MULTILINE))
        own = properties.get("edgewise")
        fields = OwnFields.check(json.loads(own), "the ROI's property edgewise") if own else None
    # Without the property, the ROI Manager's group is the class.
    class_name = properties.get("class") or (f"Group {roi.group}" if roi.group and not own else None)
    colour = list(roi.stroke_color[1:]) if any(roi.stroke_color or b"") else None
    annotation = vertices.classified(geometry, class_name, colour=colour, name=roi.name or entry)
    annotation, plane = restored(annotation, fields, image), _plane(roi, image)
    # ImageJ's own position comes first: it may have been changed there. It has none for a projection.
    return annotation if plane is None else replace(annotation, plane=plane)


def _plane(roi: ImagejRoi, image: Image) -> int | None:
    """The plane that a ROI names. Positions count from 1, and a plain stack's through channels too."""
    if roi.z_position > 0 or roi.t_position > 0:
        return vertices.plane_at(image, max(roi.z_position - 1, 0), max(roi.t_position - 1, 0))
    if roi.position > 0:
        return vertices.plane_at(image, (roi.position - 1) // (image.channels if "C" in image.axes else 1), 0)
    return None


def _geometry(roi: ImagejRoi) -> BaseGeometry:
    if roi.composite:
        limits.check(roi.shape_roi_size // 3, limits.MAX_VERTICES, "vertices")
        rings = (vertices.area([[ring]]) for ring in _rings(np.asarray(roi.multi_coordinates)))
        return _even_odd([shapely.make_valid(ring) for ring in rings])
    if roi.roitype in _LINES:
        return vertices.line(_vertices(roi) + 0.5)  # lines run through pixel centres
    if roi.roitype in _POLYGONS:
        return vertices.area([[_vertices(roi)]])
    box = (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    corner, size = checked_xy((roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else box)
    if roi.roitype == ROI_TYPE.OVAL:
        return _oval(corner, size)
    radius = min(roi.rounded_rect_arc_size, *size * 0.999) / 2
    if radius > 0:
        return shapely.box(*corner + radius, *corner + size - radius).buffer(radius)
    return shapely.box(*corner, *corner + size)


def _rings(path: np.ndarray) -> list[list[list[float]]]:
    """The rings of a Java path: each command, and then its points. Curves become short lines."""
    numbers, at = path.tolist(), 0
    rings: list[list[list[float]]] = []
    while at < len(numbers):
        command, end = numbers[at], at + 1 + 2 * _POINTS_TAKEN[numbers[at]]
        points = [numbers[x : x + 2] for x in range(at + 1, end, 2)]
        if command == _MOVE:
            rings.append([])
        rings[-1] += _bezier([rings[-1][-1], *points]) if len(points) > 1 else points
        at = end
    return rings


def _bezier(handles: list[list[float]]) -> list[list[float]]:
    """Points along a quadratic or cubic curve, after its first, by de Casteljau's algorithm."""
    t = np.linspace(0, 1, _SPLINE_STEPS + 1)[1:, None]
    points = np.array(handles)[:, None]
    while len(points) > 1:
        points = (1 - t) * points[:-1] + t * points[1:]
    return points[0].tolist()


def _oval(corner: np.ndarray, size: np.ndarray) -> BaseGeometry:
    """An oval ROI: an ellipse, or if it is small its pixels, which are what ImageJ measures."""
    oval = vertices.ellipse(corner + size / 2, size / 2)
    if not 0 < size.min() <= size.max() <= _SMALL_OVAL or (corner % 1).any() or (size % 1).any():
        return oval
    origin = (int(corner[1]), int(corner[0]))
    return vectorize(rasterize([oval], (_SMALL_OVAL, _SMALL_OVAL), origin=origin), origin=origin)[1]


def _even_odd(rings: list[BaseGeometry]) -> BaseGeometry:
    """What an odd number of the rings enclose. Halving keeps the work near linear for many holes."""
    half = len(rings) // 2
    if half:
        rings = [_even_odd(rings[:half]), _even_odd(rings[half:])]
    return polygons_of(reduce(shapely.symmetric_difference, rings))


def _vertices(roi: ImagejRoi) -> np.ndarray:
    """A ROI's (N, 2) x, y. A spline stores only its handles, and is fitted again as ImageJ does."""
    xy = checked_xy(roi.coordinates())
    if not roi.options & ROI_OPTIONS.SPLINE_FIT or len(xy) < 3:
        return xy
    from scipy.interpolate import CubicSpline  # slow to import

    closed = roi.roitype in _POLYGONS
    handles = np.vstack([xy, xy[:1]]) if closed else xy
    knots = np.r_[0, np.cumsum(np.sqrt(np.hypot(*np.diff(handles, axis=0).T)).clip(0.001))]
    curve = CubicSpline(knots, handles, bc_type="periodic" if closed else "natural")
    return curve(np.linspace(0, knots[-1], _SPLINE_STEPS * len(handles)))


def _turned(geometry: BaseGeometry, image: Image, *, upright: bool) -> BaseGeometry:
    """To the upright image, or back: ImageJ shows a TIFF as it is stored, whatever its orientation."""
    if image.orientation == 1:
        return geometry
    transposed, flip_rows, flip_cols = TURNS[image.orientation]
    order = [1, 0] if transposed else [0, 1]

    def flip(xy: np.ndarray) -> np.ndarray:
        return np.where([flip_cols, flip_rows], image.shape[::-1] - xy, xy)

    return shapely.transform(geometry, lambda xy: flip(xy[:, order]) if upright else flip(xy)[:, order])


def _rois(annotations: Sequence[Annotation], image: Image) -> Iterator[ImagejRoi]:
    geometries = [_turned(annotation.geometry, image, upright=False) for annotation in annotations]
    listed = zip(annotations, geometries, vertices.rings_of(geometries), strict=True)
    for number, (annotation, geometry, parts) in enumerate(listed, 1):
        rings = [ring[:-1] for part in parts for ring in part]
        if isinstance(geometry, LineString):
            roi = ImagejRoi.frompoints(shapely.get_coordinates(geometry) - 0.5, name="")
            roi.roitype = ROI_TYPE.POLYLINE
        elif len(rings) == 1:
            roi = ImagejRoi.frompoints(rings[0], name="")
            roi.roitype = ROI_TYPE.POLYGON
        else:
            roi = _composite(rings, geometry.bounds)
        roi.name = _plain(annotation.name or str(number))
        class_name = _plain(vertices.class_of(annotation) or "")
        roi.props = f"class: {class_name}\n" if class_name else ""
        if annotation.colour:
            roi.stroke_color = bytes([0xFF, *vertices.rgb(annotation.colour)])
        roi.props += f"edgewise: {json.dumps(fields_of(annotation, class_name))}\n"
        if image.planes > 1 and annotation.plane is not None and annotation.plane >= 0:
            t, z = divmod(annotation.plane, image.depth)
            if "C" in image.axes or 1 < image.depth < image.planes:
                roi.z_position, roi.t_position = z + 1, t + 1
            else:
                roi.position = annotation.plane + 1
        yield roi


def _plain(text: str) -> str:
    """One line without emoji, whose length roifile would write wrongly."""
    return re.sub("[\r\n\U00010000-\U0010ffff]", "_", text)


def _composite(rings: list[np.ndarray], bounds: tuple[float, ...]) -> ImagejRoi:
    steps = []
    for ring in rings:
        commands = np.where(np.arange(len(ring)) == 0, _MOVE, _DRAW)
        steps += [np.column_stack([commands, ring]).ravel(), np.array([_CLOSE])]
    outline = np.concatenate(steps).astype(np.float32)
    left, top, right, bottom = map(int, (*np.floor(bounds[:2]), *np.ceil(bounds[2:])))
    return ImagejRoi(
        roitype=ROI_TYPE.RECT,
        left=left,
        top=top,
        right=right,
        bottom=bottom,
        multi_coordinates=outline,
        shape_roi_size=len(outline),
    )


def _read_rois(source: Source, image: Image) -> vertices.Shapes:
    read = read_roi if source.head.startswith(ROI_SIGNATURE) else read_zip
    return read(source.path, image)


FORMAT = Format(
    "imagej",
    "ImageJ ROIs",
    lambda source: source.head.startswith((ROI_SIGNATURE, ZIP_SIGNATURE)),
    _read_rois,
    endings=("_roiset.zip", ".zip", ".roi"),
    fallbacks=("_rois.zip",),
    write=write_zip,
    suffix="_rois.zip",
    output_endings=(".zip", ".roi"),
    holds_lines=True,
    holds_planes=True,
)
