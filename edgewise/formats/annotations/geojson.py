"""GeoJSON as QuPath writes it. Our own facts sit in `properties.edgewise`, so an export loses nothing."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import shapely
from pydantic import AliasChoices, BeforeValidator, Field, NonNegativeInt
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations import qupath, vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.json_files import Items, Record, write_json
from edgewise.formats.annotations.own_fields import OwnFields, fields_of, restored, without_none
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.annotations.stacks import counted_on_planes
from edgewise.formats.overlay import PALETTE
from edgewise.image import Image
from edgewise.measuring.spot_checks import Baseline

_Positions = Items[Annotated[Items[float], Field(min_length=2)]]


class _Plane(Record):
    z: NonNegativeInt = 0
    t: NonNegativeInt = 0


class _Located(Record):
    plane: _Plane | None = None


class _Points(_Located):
    type: Literal["Point", "MultiPoint"]


class _Line(_Located):
    type: Literal["LineString"]
    coordinates: _Positions


class _Rings(_Located):
    type: Literal["Polygon", "MultiLineString"]
    coordinates: Items[_Positions]


class _Parts(_Located):
    type: Literal["MultiPolygon"]
    coordinates: Items[Items[_Positions]]


class _Collection(_Located):
    type: Literal["GeometryCollection"]
    geometries: Items[Annotated[_Points | _Line | _Rings | _Parts, Field(discriminator="type")]]


class _Class(Record):
    name: str | None = None
    names: list[str] = Field(default_factory=list)
    color: Any = Field(default=None, validation_alias=AliasChoices("color", "colorRGB"))


class _Ours(OwnFields):
    tracing: _Positions | None = None
    zoom: float | None = Field(None, gt=0)
    band: float | None = Field(None, gt=0)
    baseline: Baseline | None = None
    to_plane: int | None = Field(None, ge=0, lt=limits.MAX_PLANES)


class _Properties(Record):
    name: str | None = None
    classification: Annotated[
        _Class | None, BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
    ] = None
    edgewise: _Ours | None = None
    objectType: Any = Field(default=None, validation_alias=AliasChoices("objectType", "object_type"))
    isLocked: Any = False
    childObjects: list[Any] | None = None


class _Feature(Record):
    geometry: Annotated[_Points | _Line | _Rings | _Parts | _Collection, Field(discriminator="type")] | None
    properties: _Properties | None = None
    id: Any = None

    @property
    def qupath_type(self) -> str | None:
        """Such as "annotation" or "cell". QuPath 0.2 has it in the id: PathCellObject."""
        if self.properties and self.properties.edgewise:
            return None
        old = re.fullmatch(r"Path(\w+)Object", str(self.id))
        stated = (self.properties and self.properties.objectType) or (old and old[1])
        return str(stated).lower() if stated else None


class _Placed(Record):
    index: NonNegativeInt
    feature: Any


class _Aside(Record):
    """Baselines, links and rejected or uncounted shapes, each with its place: QuPath loads every feature."""

    edgewise_aside: list[_Placed] = Field(default_factory=list, max_length=limits.MAX_OBJECTS)


def read(document: Any, image: Image) -> vertices.Shapes:
    """The shapes of a FeatureCollection, a list of features, one feature, or bare geometries."""
    items = document.get("features", [document]) if isinstance(document, dict) else document
    if not isinstance(items, list):
        raise InputError("the GeoJSON's features are not a list")
    limits.check(len(items), limits.MAX_OBJECTS, "shapes")
    if isinstance(document, dict):
        items = list(items)
        for placed in _Aside.check(document, "the GeoJSON").edgewise_aside:
            items.insert(min(placed.index, len(items)), placed.feature)
    items = [{"geometry": item} if _is_bare(item) else item for item in items]
    # QuPath names no plane for shapes on the first.
    on_planes = any(isinstance(item, dict) and _has_plane(item.get("geometry")) for item in items)
    drawn = []
    for number, item in enumerate(items, 1):
        feature = _Feature.check(item, f"feature {number}")
        properties = feature.properties or _Properties()
        items += properties.childObjects or []  # They get their turn at the end.
        if feature.geometry is None:
            yield "empty feature"
            continue
        label = properties.classification or _Class()
        class_name = label.name or ": ".join(label.names)
        is_stand_in = properties.edgewise and label.color == _color(class_name)
        colour = None if is_stand_in else label.color
        at = feature.geometry.plane or _Plane()
        plane = vertices.plane_at(image, at.z, at.t) if on_planes else None
        for geometry in _geometries(feature.geometry):
            if geometry is None:
                yield "point"
                continue
            annotation = vertices.classified(
                geometry, class_name, colour=colour, name=properties.name, plane=plane
            )
            if properties.edgewise:
                annotation = _restored(annotation, properties.edgewise, image)
            drawn.append(qupath.Drawn(annotation, feature.qupath_type, bool(properties.isLocked)))
    containers = qupath.containers(drawn)
    for index, each in enumerate(drawn):
        yield vertices.CONTAINER if index in containers else each.annotation


def write(path: Path, annotations: Sequence[Annotation], image: Image) -> None:
    """Write one feature for each annotation, in order, with its coordinates unrounded."""
    rings = vertices.rings_of([annotation.geometry for annotation in annotations])
    counted = counted_on_planes(annotations, image)

    def features(*, aside: bool) -> Iterator[dict[str, Any]]:
        for index, (each, parts) in enumerate(zip(annotations, rings, strict=True)):
            is_shown = index in counted if each.is_result else each.is_trusted and each.kind != "link"
            if aside != is_shown:
                feature = _feature(each, parts, image)
                yield {"index": index, "feature": feature} if aside else feature

    others = without_none(edgewise_aside=list(features(aside=True)) or None)
    write_json(path, {"type": "FeatureCollection"}, features=features(aside=False), **others)


def _is_bare(item: object) -> bool:
    return isinstance(item, dict) and ("coordinates" in item or "geometries" in item)


def _has_plane(geometry: object) -> bool:
    return isinstance(geometry, dict) and "plane" in geometry


def _geometries(geometry: _Points | _Line | _Rings | _Parts | _Collection) -> list[BaseGeometry | None]:
    """All the polygons as one area, then each line, and None for points."""
    parts: list[list[_Positions]] = []
    others: list[BaseGeometry | None] = []
    for member in geometry.geometries if isinstance(geometry, _Collection) else [geometry]:
        if isinstance(member, _Points):
            others.append(None)
        elif isinstance(member, _Line):
            others.append(vertices.line(_flat(member.coordinates)))
        elif isinstance(member, _Parts):
            parts += member.coordinates
        elif member.type == "Polygon":
            parts.append(member.coordinates)
        else:
            others += [vertices.line(_flat(line)) for line in member.coordinates]
    return [vertices.area(map(_flat, part) for part in parts), *others] if parts or not others else others


def _flat(positions: list[list[float]]) -> list[float]:
    """The x and y of each position in turn, without any height."""
    return [value for position in positions for value in position[:2]]


def _restored(annotation: Annotation, ours: _Ours, image: Image) -> Annotation:
    tracing = vertices.line(_flat(ours.tracing)) if ours.tracing else None
    annotation = replace(restored(annotation, ours, image), zoom=ours.zoom, band=ours.band)
    if ours.to_plane is not None and annotation.kind == "boundary":
        return replace(annotation, kind="link", to_plane=ours.to_plane)
    baseline = ours.baseline.text if ours.baseline and annotation.kind == "check" else None
    return replace(annotation, tracing=tracing or None, baseline=baseline)


def _feature(annotation: Annotation, parts: list[list[Any]], image: Image) -> dict[str, Any]:
    polygons = [[ring.tolist() for ring in part] for part in parts]
    geometry: dict[str, Any]
    if isinstance(annotation.geometry, LineString):
        geometry = {
            "type": "LineString",
            "coordinates": shapely.get_coordinates(annotation.geometry).tolist(),
        }
    elif len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    else:
        geometry = {"type": "MultiPolygon", "coordinates": polygons}
    if (annotation.plane or 0) > 0:
        t, z = divmod(annotation.plane or 0, image.depth)
        geometry["plane"] = {"c": -1, "z": z, "t": t}

    class_name = vertices.class_of(annotation)
    tracing = shapely.get_coordinates(annotation.tracing).tolist() or None
    baseline = annotation.baseline and json.loads(annotation.baseline)
    more = without_none(zoom=annotation.zoom, band=annotation.band, tracing=tracing, baseline=baseline)
    color = vertices.rgb(annotation.colour) if annotation.colour else _color(class_name or "")
    properties = without_none(
        objectType="annotation",
        name=annotation.name,
        classification={"name": class_name, "color": color} if class_name else None,
        edgewise=fields_of(annotation, class_name) | more | without_none(to_plane=annotation.to_plane),
    )
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _color(class_name: str) -> list[int]:
    """An [r, g, b] for a class that has none, the same in every file. QuPath refuses a class without."""
    return PALETTE[zlib.crc32(class_name.encode()) % len(PALETTE)].tolist()


def _is_geojson(source: Source) -> bool:
    is_other = source.has_keys("images", "annotations") or source.has_keys("shapes")
    has_features = any(map(source.has_keys, ("type", "features", "geometry")))
    return isinstance(source.document, list) or (has_features and not is_other)


FORMAT = Format(
    "geojson",
    "GeoJSON",
    _is_geojson,
    lambda source, image: read(source.document, image),
    endings=(".geojson", ".geo.json"),
    write=write,
    suffix=".geojson",
    output_endings=(".geojson", ".geo.json"),
    holds_lines=True,
    holds_planes=True,
)
