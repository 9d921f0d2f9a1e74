"""Makes the `second_version` fixtures from generated images: model files, a workspace and its archive.

    python -m tests.second_version

They stand for what users have saved. Once these versions are released, never run this again.
"""

import io
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import imageio.v3 as iio
import numpy as np
import pytest
import shapely
import tifffile
from scipy import ndimage
from shapely.geometry import mapping, shape

import edgewise
from benchmarks.generated.classed import cells_with_nuclei, classed_tracings
from edgewise import synthetic
from edgewise.geometry import vectorize
from edgewise.measuring.correction import LEAST_FRAMES
from tests.app_client import call, opened

MODELS = Path(__file__).parent / "edgewise/formats/second_version"
PROJECT = Path(__file__).parent / "webapp/second_version"


def found_by(model, pixels):
    """A model's objects, as the class, x, y and diameter of each."""
    table = edgewise.measure(pixels, model.objects(pixels), border="keep")
    return {name: table[name].tolist() for name in ("class", "x", "y", "equivalent_diameter")}


def contents(client, project_id):
    """What a project holds and what it measures, as far as an archive carries that."""
    project = call(client, "GET", f"projects/{project_id}")
    flat, stack = call(client, "GET", f"projects/{project_id}/images")
    model = call(client, "GET", f"projects/{project_id}/status")
    drawn = [
        each
        for image in (flat, stack)
        for plane in image["annotated_planes"]
        for each in call(client, "GET", f"images/{image['id']}/annotations?plane={plane}")["annotations"]
    ]
    call(client, "POST", f"images/{stack['id']}/link")
    measured, linked = (call(client, "GET", f"images/{each['id']}/measurements") for each in (flat, stack))
    return {
        "classes": [
            [each["name"], each["colour"], bool(each["inside"]), (each["threshold"] or {}).get("value")]
            for each in project["classes"]
            if not each["removed"]
        ],
        "model": [model["model"]["description"]["amount"], model["base"]["name"], model["auto_train"]],
        "calibration": [flat["pixel_size"]["x"], stack["pages"], stack["time_step"]],
        "annotations": [
            [
                *map(each.get, ("kind", "origin", "class_name", "plane", "to_plane")),
                shape(each["geometry"]).length,
            ]
            for each in drawn
        ],
        "objects": [measured["objects"][name] for name in ("class", "origin", "parent", "area")],
        "checked": [
            [each[name] for name in ("name", "value", "low", "high")]
            for each in measured["summary"]["overall"]["checked"]
        ],
        "frame": call(client, "POST", f"projects/{project_id}/checks/frame")["frame"]["box"],
        "tracks": [linked["stack"]["tracks"][name] for name in ("first_t", "last_t", "parent", "speed")],
    }


def recorded(folder):
    """The results that were saved with a folder's fixtures. Other processors round a little otherwise."""
    text = (folder / "results.json").read_text()
    return json.loads(text, parse_float=lambda number: pytest.approx(float(number), rel=0.02))


def _cells(seed, side, diameter=36):
    """Pixels, the cells' labels, the class of each cell, and the nuclei's labels."""
    pixels, cells, nuclei = cells_with_nuclei((side, side), seed, diameter=diameter)
    is_pale = np.arange(cells.max() + 1) % 2 == 1
    pixels = pixels * ndimage.gaussian_filter(1 - 0.35 * is_pale[cells], 1)
    return pixels.astype(np.uint8) & 0xFC, cells, np.where(is_pale, "pale", "bright"), nuclei


def _nested_model(seed, base=None):
    pixels, cells, names, nuclei = _cells(seed, 224)
    drawn = classed_tracings(cells, names, 10) + classed_tracings(nuclei, "nucleus", 8, wobble=1, shift=0.5)
    classes = [
        edgewise.ObjectClass(name="nucleus", inside="bright"),
        edgewise.ObjectClass(
            name="large", threshold=edgewise.Threshold(column="area", value=1500, among="pale")
        ),
    ]
    return edgewise.train([pixels], [drawn], classes=classes, base=base, pretrained="off")


def make_models():
    stones, truth = synthetic.pebbles((192, 192))
    partnered = edgewise.train([stones], [synthetic.rough_tracings(truth, 4)], pretrained="on")
    models = {
        # Its image is at twice the traced scale, which only the gauge can tell.
        "nested": (_nested_model(1, _nested_model(0)).with_amount(0.2), _cells(2, 240, diameter=72)[0]),
        "partnered": (partnered, synthetic.pebbles((80, 80), 1)[0]),
    }
    for name, (model, pixels) in models.items():
        model.save(MODELS / f"{name}.edgewise")
        iio.imwrite(MODELS / f"{name}.png", pixels)
    _record(MODELS, {name: found_by(*each) for name, each in models.items()})


def _draw(client, image_id, *created, plane=0):
    created = [each | {"id": uuid4().hex, "geometry": mapping(each["geometry"])} for each in created]
    change = {"id": uuid4().hex, "created": created}
    return call(client, "POST", f"images/{image_id}/changes?plane={plane}", json=change)["annotations"]


def _upload(client, path, name, content):
    return call(client, "POST", path, data={"file": (io.BytesIO(content), name)})


def _work_on_cells(client):
    pixels, cells, _, nuclei = _cells(3, 264)
    _upload(client, "projects/1/images", "cells.png", iio.imwrite("<bytes>", pixels, extension=".png"))
    call(client, "PATCH", "images/1", json={"pixel_size": {"x": 0.5, "y": 0.5, "unit": "µm"}})
    merged = call(client, "POST", "projects/1/classes", json={"name": "faint"})["id"]
    ids = {each["name"]: each["id"] for each in call(client, "GET", "projects/1")["classes"]}
    (cell,), (nucleus,) = (synthetic.rough_tracings(each, 1, wobble=1) for each in (cells, nuclei))
    _draw(client, 1, {"geometry": cell.geometry, "class_id": merged})
    _draw(client, 1, {"geometry": nucleus.geometry, "class_id": ids["nucleus"]})
    call(client, "DELETE", f"projects/1/classes/{merged}?into={ids['pale']}")
    call(client, "PATCH", f"projects/1/classes/{ids['bright']}", json={"name": "healthy"})
    call(client, "POST", "projects/1/checks", json={})
    model_id = call(client, "GET", "projects/1")["model_id"]
    for _ in range(LEAST_FRAMES):
        box = call(client, "POST", "projects/1/checks/frame")["frame"]["box"]
        check = {"id": uuid4().hex, "box": box, "accept_model_id": model_id}
        call(client, "POST", "images/1/check", json=check)


def _work_on_a_stack(client):
    """Two squares through four time points. One's track is cut, and a join is made and undone."""
    labels = np.zeros((4, 48, 48), np.uint8)
    for time, plane in enumerate(labels):
        plane[6:16, 6:16], plane[28:38, 6 + 2 * time : 16 + 2 * time] = 1, 2
    tifffile.imwrite(
        file := io.BytesIO(), labels, photometric="minisblack", metadata=None, compression="zlib"
    )
    _upload(client, "projects/1/images", "series.tif", file.getvalue())
    call(client, "PATCH", "images/2", json={"pages": "time", "time_step": 30})
    for time, plane in enumerate(labels):
        squares = ({"geometry": each, "origin": "as_drawn"} for each in vectorize(plane).values())
        _draw(client, 2, *squares, plane=time)
    for origin, y in ("rejected", 10), ("accepted", 32):
        line = shapely.LineString([(12, y), (10, 10)])
        _draw(client, 2, {"kind": "link", "origin": origin, "geometry": line, "to_plane": 1}, plane=2)
    call(client, "POST", "images/2/undo", json={"id": uuid4().hex})


def make_project(folder):
    with opened(folder) as client:
        call(client, "POST", "projects", json={"name": "Second", "settings": {"pretrained": "off"}})
        _upload(client, "projects/1/models", "nested.edgewise", (MODELS / "nested.edgewise").read_bytes())
        _work_on_cells(client)
        _work_on_a_stack(client)
        _record(PROJECT, contents(client, 1))
        job = call(client, "POST", "projects/1/archive")
        (PROJECT / "second.edgewise-project").write_bytes(call(client, "GET", f"jobs/{job['id']}/file"))
    for kept in "images", "models":
        shutil.copytree(folder / kept, PROJECT / "workspace" / kept)
    with closing(sqlite3.connect(folder / "edgewise.sqlite")) as database:
        database.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM")
    shutil.copy(folder / "edgewise.sqlite", PROJECT / "workspace")


def _record(folder, results):
    rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.5g}"))
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in rounded.items())
    (folder / "results.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    for made in MODELS, PROJECT:
        shutil.rmtree(made, ignore_errors=True)
        made.mkdir()
    make_models()
    with tempfile.TemporaryDirectory() as scratch:
        make_project(Path(scratch))
