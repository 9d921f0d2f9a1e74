"""YOLO, CVAT, Label Studio and VIA. Their files are written here as those tools document them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from edgewise import InputError, read_annotations
from edgewise.formats.annotations.pairing import Target, pair
from edgewise.formats.annotations.reading import import_annotations
from edgewise.image import as_image

IMAGE = replace(as_image(np.zeros((100, 200), np.uint8)), name="my field.png")
TRIANGLE = "cell", (20, 10, 60, 50), 800
TURNED_BOX = "grain", (110, 20, 130, 60), 800

CVAT = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version><meta/>
<image id="0" name="other.png" width="9" height="9"/>
<image id="1" name="day1/my field.png" width="200" height="100">
<box label="grain" xtl="100" ytl="30" xbr="140" ybr="50" rotation="90.00" z_order="1"/>
<polygon label="cell" points="20.00,10.00;60.00,10.00;20.00,50.00" z_order="0"/>
<mask label="pore" rle="1, 4, 1" left="5" top="70" width="3" height="2" group_id="4" z_order="2"/>
<box label="pore" xtl="10" ytl="70" xbr="12" ybr="72" group_id="4" z_order="2"/>
<points label="cell" points="1,1"/>
</image></annotations>"""
SIZE = {"original_width": 200, "original_height": 100}
POLYGON = {"points": [[10, 10], [30, 10], [10, 50]]}
BOX = {"x": 65, "y": 20, "width": 20, "height": 20, "rotation": 90, "rectanglelabels": ["grain"]}
RESULTS = [
    {"id": "a", "value": POLYGON, **SIZE},
    {"id": "a", "value": {**POLYGON, "labels": ["cell"]}, **SIZE},
    {"id": "b", "value": BOX, **SIZE},
    {"id": "c", "value": {"choices": ["sharp"]}},
]
ADDRESS = "/data/upload/1/3fa1c2d4-my_field.png"
TASKS = [
    {"data": {"image": ADDRESS}, "annotations": [{"result": RESULTS}, {"result": [], "was_cancelled": True}]}
]
MINIMAL = [
    {
        "image": "/data/local-files/?d=a/my%20field.png",
        "annotation_id": 1,
        "label": [{**POLYGON, **SIZE, "polygonlabels": ["cell"]}, BOX | SIZE],
    }
]
REGIONS = [
    {
        "shape_attributes": {"name": "polygon", "all_points_x": [20, 60, 20], "all_points_y": [10, 10, 50]},
        "region_attributes": {"note": "faint", "Class": "cell"},
    },
    {
        "shape_attributes": {"name": "rect", "x": 110, "y": 20, "width": 20, "height": 40},
        "region_attributes": {"kind": {"cell": False, "grain": True}},
    },
]
VIA = {"my field.png12": {"filename": "my field.png", "regions": REGIONS}}
YOLO = "0 0.1 0.1 0.3 0.1 0.1 0.5 0.93\r\n\r\n1 0.6 0.4 0.1 0.4\r\n"


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def summary(path):
    found = read_annotations(path, IMAGE)
    return [
        (each.class_name, tuple(np.round(each.geometry.bounds, 6)), round(each.geometry.area, 6))
        for each in found
    ]


@pytest.mark.parametrize(
    "document",
    [
        TASKS,
        TASKS[0],
        MINIMAL,
        VIA,
        {"_via_settings": {}, "_via_img_metadata": VIA},
        {"a": {"filename": "my field.png", "regions": dict(enumerate(REGIONS))}},
    ],
)
def test_json_exports_give_shapes_with_classes_and_find_their_image(tmp_path, document):
    path = written(tmp_path / "export.json", document)
    assert summary(path) == [TRIANGLE, TURNED_BOX]
    assert pair({"a": IMAGE.name, "b": "b.png"}, {path.name: path}) == {Target("a", None): path.name}


def test_cvat_gives_polygons_turned_boxes_masks_and_groups(tmp_path):
    path = written(tmp_path / "annotations.xml", CVAT)
    assert summary(path) == [TRIANGLE, TURNED_BOX, ("pore", (5, 70, 12, 72), 8)]
    assert pair({"a": IMAGE.name}, {path.name: path}) == {Target("a", None): path.name}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels/train/classes.txt", "cell\ngrain\n"),
        ("data.yaml", "names: [cell, grain]"),
        ("data.yaml", "names:\n  1: grain\n  0: cell"),
    ],
)
def test_yolo_takes_its_classes_from_the_list_near_it(tmp_path, name, content):
    path = written(tmp_path / "labels" / "train" / "my field.txt", YOLO)
    assert [each[0] for each in summary(path)] == ["0", "1"]
    written(tmp_path / name, content)
    assert summary(path) == [TRIANGLE, TURNED_BOX]


def test_a_microscopes_notes_are_not_taken_for_annotations(tmp_path):
    contents = {
        "a.txt": "[SemImageFile]\nMagnification=500",
        "a.xml": "<Metadata/>",
        "b.txt": YOLO,
        "c.txt": "",
    }
    files = {name: written(tmp_path / name, content) for name, content in contents.items()}
    assert pair({stem: f"{stem}.tif" for stem in "abc"}, files) == {Target("b", None): "b.txt"}


def test_what_label_studio_holds_beyond_one_set_of_outlines_is_noted(tmp_path):
    brush = {"value": {"format": "rle", "rle": [0]}, **SIZE}
    annotations = [{"result": [*RESULTS, brush], "ground_truth": True}, {"result": []}]
    imported = import_annotations(
        written(tmp_path / "a.json", [TASKS[0] | {"annotations": annotations}]), IMAGE
    )
    assert len(imported.annotations) == 2
    assert ["more than once" in imported.notes[0], "brush" in imported.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("0 20 10 60 10 20 50", "line 1 .* from 0 to 1"),
        (YOLO + "0 0.5 0.5", "line 4 is not a YOLO object"),
        (CVAT[:-30], "cut short or damaged"),
        (CVAT.replace('width="200"', 'width="400"'), "made for 400 x 100"),
        (CVAT.replace("1, 4, 1", "1, 99999999999"), "do not add up"),
        (CVAT.replace("<meta/>", "<track/>"), "CVAT for images"),
        (json.dumps(VIA).replace("20, 60, 20", "20, 60"), "as many x as y"),
        (json.dumps(TASKS).replace("my_field", "other"), "no image named"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        summary(written(tmp_path / "a", content))


@pytest.mark.parametrize("text", [YOLO, CVAT, *map(json.dumps, [TASKS, MINIMAL, VIA])], ids=range(5))
def test_a_mutated_file_is_read_or_refused(tmp_path, text):
    rng, refused = np.random.default_rng(0), 0
    for trial, place in enumerate(rng.integers(len(text), size=60)):
        mutated = (
            text[:place] + rng.choice(["", "-", "e99", "e999", "nan", ",", '"', "9" * 12]) + text[place + 1 :]
        )
        try:
            summary(written(tmp_path / str(trial), mutated))
        except InputError:
            refused += 1
    assert 0 < refused < 60
