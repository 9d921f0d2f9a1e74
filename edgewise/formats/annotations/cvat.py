"""CVAT's XML for images, version 1.1. Shapes with the same label and group are one object."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.own_fields import OwnFields, fields_of, restored
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.files import decoding
from edgewise.geometry import checked_xy
from edgewise.image import Image

_SKIPPED = {"points": "point", "skeleton": "skeleton", "cuboid": "cuboid", "tag": "tag"}
_OWN = "edgewise"  # the attribute that holds `OwnFields`
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_ELEMENTS = 5_000_000


def _recognises(source: Source) -> bool:
    return source.text_head.startswith(b"<") and bool(
        re.search(rb"<annotations[\s>]", source.head.replace(b"\0", b""))
    )


def _entries(
    source: Source,
) -> tuple[file_names.Names, list[ElementTree.Element], dict[str | None, str | None]]:
    """The images' names, their elements, and the colour of each label."""
    data = source.path.read_bytes()
    limits.check(data.count(b"<"), _MAX_ELEMENTS, "elements in the XML")
    limits.check(data.count(b";"), limits.MAX_VERTICES, "vertices")
    with decoding("CVAT file"):
        root = ElementTree.fromstring(data)
    if root.find("track") is not None:
        raise InputError('these are the tracks of a video: export them as "CVAT for images" instead')
    entries = root.findall("image")
    colours = {label.findtext("name"): label.findtext("color") for label in root.iterfind("meta//label")}
    return file_names.Names(entry.get("name", "") for entry in entries), entries, colours


def _read(source: Source, image: Image) -> vertices.Shapes:
    names, entries, colours = source.parsed(_entries)
    entry = entries[names.only(image.name)]
    limits.check(len(entry), limits.MAX_OBJECTS, "shapes")
    groups: dict[tuple[str | None, object], list[BaseGeometry]] = defaultdict(list)
    own: dict[object, str | None] = {}
    with decoding("CVAT file"):
        vertices.check_made_for(int(entry.get("width", 0)), int(entry.get("height", 0)), image)
        shapes = sorted(entry, key=lambda shape: int(shape.get("z_order", 0)))
        masks = vertices.outlines_of(_crop(shape) for shape in shapes if shape.tag == "mask")
        drawn = [(shape, next(masks) if shape.tag == "mask" else _geometry(shape)) for shape in shapes]
    for number, (shape, geometry) in enumerate(drawn):
        if geometry is None:
            yield _SKIPPED.get(shape.tag, "unknown shape")
            continue
        alone = shape.get("group_id", "0") == "0" or shape.tag == "polyline"
        group = shape.get("label"), number if alone else shape.get("group_id")
        groups[group].append(geometry)
        own[group] = shape.findtext(f"attribute[@name='{_OWN}']")
    for key, members in groups.items():
        text = own[key]
        with decoding("CVAT file"):
            fields = OwnFields.check(json.loads(text), f"the attribute {_OWN}") if text else None
        annotation = vertices.classified(vertices.grouped(members), key[0], colour=colours.get(key[0]))
        yield restored(annotation, fields, image)


def _write(path: Path, annotations: Sequence[Annotation], image: Image) -> None:
    root = ElementTree.Element("annotations")
    _add(root, "version", "1.1")
    task = _add(_add(root, "meta"), "task")
    _add(task, "size", "1")
    _add(task, "mode", "annotation")
    name = _NOT_XML.sub("_", file_names.readable(image.name))
    entry = _add(root, "image", id=0, name=name, width=image.width, height=image.height)
    colours: dict[str, str | None] = {}
    rings = vertices.rings_of([each.geometry for each in annotations])
    for number, (each, parts) in enumerate(zip(annotations, rings, strict=True), 1):
        label = _NOT_XML.sub("_", each.class_name or vertices.UNCLASSIFIED)
        colours[label] = each.colour
        source, group = "manual" if each.is_trusted else "auto", {"group_id": number} if parts[1:] else {}
        for part in parts:
            points = ";".join(f"{x:.4f},{y:.4f}" for x, y in vertices.bridged(part).tolist())
            shape = _add(
                entry, "polygon", label=label, source=source, occluded=0, points=points, z_order=0, **group
            )
            _add(shape, "attribute", json.dumps(fields_of(each, label)), name=_OWN)
    labels = _add(task, "labels")
    for label, colour in colours.items():
        element = _add(labels, "label")
        _add(element, "name", label)
        _add(element, "color", colour)
        attribute = _add(_add(element, "attributes"), "attribute")
        for tag, text in {"name": _OWN, "mutable": "False", "input_type": "text", "values": ""}.items():
            _add(attribute, tag, text)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add(
    parent: ElementTree.Element, tag: str, text: str | None = None, /, **attributes: object
) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
    element.text = text
    return element


def _geometry(shape: ElementTree.Element) -> BaseGeometry | None:
    def pairs(*names: str) -> np.ndarray:
        return checked_xy(np.reshape([float(shape.attrib[name]) for name in names], (-1, 2)))

    if shape.tag in ("polygon", "polyline"):
        xy = [
            [float(each) for each in point.split(",")]
            for point in shape.attrib["points"].split(";")
            if point.strip()
        ]
        return vertices.area([[xy]]) if shape.tag == "polygon" else vertices.line(xy)
    if shape.tag == "box":
        upright = shapely.box(*pairs("xtl", "ytl", "xbr", "ybr").flat)
    elif shape.tag == "ellipse":
        upright = vertices.ellipse(*pairs("cx", "cy", "rx", "ry"))
    else:
        return None
    return affinity.rotate(upright, float(shape.get("rotation", 0)))


def _crop(shape: ElementTree.Element) -> vertices.Crop:
    """A brush's mask. Its runs go along the rows of its box, background first."""
    top, left, height, width = (int(float(shape.attrib[name])) for name in ("top", "left", "height", "width"))
    limits.check(height * width, limits.MAX_DECODED_PIXELS, "pixels in one object's box")
    runs = [int(run) for run in shape.attrib["rle"].split(",")]
    if sum(runs) != height * width or min(runs) < 0:
        raise InputError(f"the run lengths of a mask do not add up to its size, {width} x {height}")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width), top, left


FORMAT = Format(
    "cvat",
    "CVAT XML",
    _recognises,
    _read,
    endings=(".xml", "_cvat.xml"),
    images_in=lambda source: source.parsed(_entries)[0],
    holds_many=True,
    write=_write,
    suffix="_cvat.xml",
    output_endings=(".xml",),
)
