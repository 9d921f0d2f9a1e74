"""YOLO's text files: on each line a class's number and a polygon or a box, as shares of the image's sides."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import shapely

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.format import Format
from edgewise.formats.annotations.source_file import Source
from edgewise.formats.files import decoding, refusing_as, whole_characters
from edgewise.image import Image

_CLASS_FILES = ("data.yaml", "dataset.yaml", "classes.txt", "obj.names")
_MAX_CLASS_BYTES = 2**20
_OVERHANG = 0.5  # how far outside the image a vertex may lie, as a share of its side


def _recognises(source: Source) -> bool:
    return bool(re.match(rb"\d+(\.0*)?([ \t]+-?[\d.]+([eE][+-]?\d+)?){4}", source.text_head))


def _read(source: Source, image: Image) -> vertices.Shapes:
    content = source.path.read_text("utf-8-sig", errors="replace")
    limits.check(content.count("\n"), limits.MAX_OBJECTS, "shapes")
    limits.check((content.count(" ") + content.count("\t")) // 2, limits.MAX_VERTICES, "vertices")
    names = _class_names(source.side_files(_CLASS_FILES))
    for number, line in enumerate(content.splitlines(), 1):
        if line.strip():
            label, shares = _numbers(line, number)
            xy = shares * (image.width, image.height)
            is_box = len(xy) == 2
            area = shapely.box(*xy[0] - xy[1] / 2, *xy[0] + xy[1] / 2) if is_box else vertices.area([[xy]])
            yield vertices.classified(area, names.get(label, label))


def _numbers(line: str, number: int) -> tuple[str, np.ndarray]:
    """A line's class and its pairs of numbers. One left over is a prediction's confidence."""
    try:
        values = np.array(line.split(), dtype=float)
    except ValueError:
        values = np.empty(0)
    if len(values) < 5 or not values[0].is_integer():
        raise InputError(f"line {number} is not a YOLO object: a class's number, then x y x y and so on")
    shares = values[1 : len(values) - (len(values) - 1) % 2].reshape(-1, 2)
    if not (np.abs(shares - 0.5) <= 0.5 + _OVERHANG).all():
        raise InputError(f"line {number} is not a YOLO polygon or box: its x and y must be from 0 to 1")
    return str(int(values[0])), shares


def _class_names(files: Mapping[str, Path]) -> dict[str, str]:
    """Each class's name by its number, from the first of the files that lists any."""
    import yaml

    for name, path in files.items():
        with refusing_as(name), decoding("list of classes"):
            limits.check(path.stat().st_size, _MAX_CLASS_BYTES, "bytes in the list of classes")
            text = path.read_text("utf-8-sig")
            # This loader makes only text, so a class that is called "no" keeps its name.
            listed = (
                yaml.load(text, yaml.BaseLoader).get("names") if name.endswith(".yaml") else text.splitlines()
            )
        if isinstance(listed, list | dict):
            pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
            named = {str(key): label for key, label in pairs if isinstance(label, str) and label.strip()}
            return {key: whole_characters(label) for key, label in named.items()}
    return {}


FORMAT = Format("yolo", "YOLO", _recognises, _read, endings=(), fallbacks=(".txt",), side_files=_CLASS_FILES)
