"""A project's classes: kept through renames, merges and archives, and followed by the proposals."""

import io
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import imageio.v3 as iio
import numpy as np
import pytest
import shapely
from shapely.geometry import mapping, shape

import edgewise
from benchmarks.generated.classed import two_kinds
from edgewise.class_training import with_classes
from edgewise.geometry import vectorize
from edgewise.webapp import close_app, create_app
from edgewise.webapp.services.annotating import annotations
from edgewise.webapp.services.predicting import classifying

CLASSES = "/api/projects/1/classes"


def square(left, side=20, **fields):
    geometry = mapping(shapely.box(left, 40 - side / 2, left + side, 40 + side / 2))
    return {"id": uuid4().hex, "origin": "as_drawn", "geometry": geometry, **fields}


@pytest.fixture
def edit(client):
    def edit(**change):
        response = client.post("/api/images/1/changes", json={"id": uuid4().hex, **change})
        assert response.status_code == 200, response.json
        return response.json["annotations"]

    return edit


@pytest.fixture
def add(client, project):
    return lambda name, **fields: client.post(CLASSES, json={"name": name, **fields}).json["id"]


def names(client, image=1):
    return [each["class_name"] for each in client.get(f"/api/images/{image}/annotations").json["annotations"]]


def counts(client, image=1):
    summary = client.get(f"/api/images/{image}/measurements").json["summary"]
    return {each["name"]: each["counts"]["counted"] for each in summary["classes"]}


def test_late_edits_and_undo_outlast_renames_merges_and_deletions(client, untrained, image, add, edit):
    live, dead = add("live"), add("dead")
    first, _ = edit(created=[square(0, class_id=live), square(30, class_id=dead)])
    edit(updated=[{"id": first["id"], "revision": first["revision"], "class_id": dead}])
    for id, name in (live, "swap"), (dead, "live"), (live, "dead"):
        client.patch(f"{CLASSES}/{id}", json={"name": name})
    client.post("/api/images/1/undo", json={"id": "back"})
    assert names(client) == ["dead", "live"]

    client.delete(f"{CLASSES}/{live}?into={dead}")
    edit(created=[square(60, class_id=live)])
    assert counts(client) == {"live": 3}
    client.delete(f"{CLASSES}/{dead}")
    edit(created=[square(90, class_id=dead)])
    assert names(client) == [None] * 4
    for id in live, dead:
        client.post(f"{CLASSES}/{id}/restore")
    assert names(client) == ["dead", "live"] * 2


def test_classes_that_contradict_each_other_are_refused(client, add):
    cell = add("cell")
    nucleus = add("nucleus", inside=cell)
    before = client.get("/api/projects/1").json["classes"]
    assert [(each["key"], each["colour"]) for each in before] == [("1", "#22b39e"), ("2", "#e02a00")]
    refused = [
        client.post(CLASSES, json={"name": " cell "}),
        client.post(CLASSES, json={"name": "Excluded"}),
        client.post(CLASSES, json={"name": "nucleolus", "inside": nucleus}),
        client.patch(f"{CLASSES}/{cell}", json={"inside": cell}),
        client.delete(f"{CLASSES}/{cell}"),
        client.delete(f"{CLASSES}/{nucleus}?into={cell}"),
    ]
    assert [each.status_code for each in refused] == [422] * 6
    assert "There is a class “cell” already" in refused[0].json["message"]
    assert client.get("/api/projects/1").json["classes"] == before


def test_a_large_nucleus_leaves_its_cell_whole_and_an_archive_keeps_all(
    client, untrained, image, add, edit, archived_copy
):
    cell = add("cell", colour="#123456")
    nucleus = add("nucleus", inside=cell)
    add("large", threshold={"column": "area", "value": 500, "among": cell})
    edit(created=[square(0, 30, class_id=cell), square(50, 20, class_id=cell)])
    edit(created=[square(2, 26, class_id=nucleus)])
    objects = client.get("/api/images/1/measurements").json["objects"]
    table = [objects[name] for name in ("class", "area", "parent", "children")]
    assert table == [["large", "cell", "nucleus"], [900, 400, 676], [None, None, 1], [1, 0, None]]

    exported = client.get("/api/images/1/export?format=geojson").data
    again = client.post("/api/projects/1/imports", data={"file": (io.BytesIO(exported), "scene.geojson")})
    assert (again.json["repeated"], names(client)) == (3, ["cell", "cell", "nucleus"])

    client.post("/api/projects", json={"name": "Copy"})
    blank = iio.imwrite("<bytes>", np.zeros((256, 256), np.uint8), extension=".png")
    client.patch("/api/projects/2", json={"auto_train": False})
    client.post("/api/projects/2/images", data={"file": (io.BytesIO(blank), "scene.png")})
    client.post("/api/projects/2/imports", data={"file": (io.BytesIO(exported), "scene.geojson")})
    assert (names(client, 2), counts(client, 2)) == (["cell", "cell", "nucleus"], {"cell": 2, "nucleus": 1})

    assert archived_copy()["classes"] == client.get("/api/projects/1").json["classes"]
    assert counts(client, 3) == {"cell": 1, "nucleus": 1, "large": 1}


def test_proposals_follow_a_changed_class_without_a_new_detector(
    client, upload, add, edit, settle, monkeypatch, tmp_path
):
    pixels, labels, truth = two_kinds("brightness")
    upload(pixels := pixels[..., [0, 1, 1]])
    ids, shapes = {name: add(name) for name in "ab"}, vectorize(labels)
    chosen = [label for name in "ab" for label in [each for each in shapes if truth[each] == name][:3]]
    created = [square(0, geometry=mapping(shapes[each]), class_id=ids[truth[each]]) for each in chosen]
    outlines = edit(created=created)
    settle()
    proposals = client.get("/api/images/1/proposals").json["proposals"]
    middles = [shape(each["geometry"]).centroid for each in proposals]
    right = Counter(
        p["class_name"] == truth[labels[int(m.y), int(m.x)]] for p, m in zip(proposals, middles, strict=True)
    )
    assert right[True] > 3 * max(right[False], 1)

    monkeypatch.setattr(edgewise, "train", None)
    swapped = [{"id": a["id"], "revision": a["revision"], "class_id": 3 - a["class_id"]} for a in outlines]
    edit(updated=swapped)
    found = client.get("/api/images/1/classes").json["classes"]
    assert [found[each["id"]]["class_id"] for each in proposals] == [3 - p["class_id"] for p in proposals]

    client.patch(f"{CLASSES}/1", json={"name": "renamed"})
    settle()
    status = client.get("/api/projects/1/status").json
    assert status["model"]["revision"] == status["revision"]
    (tmp_path / "model").write_bytes(client.get(f"/api/models/{status['model']['id']}/file").data)
    shown = client.get("/api/images/1/proposals").json["proposals"]
    assert [each["id"] for each in shown] == [each["id"] for each in proposals]
    in_python = edgewise.load_model(tmp_path / "model").objects(pixels)
    for each in shown:
        middle = shape(each["geometry"]).point_on_surface()
        assert each["class_name"] == next(a.class_name for a in in_python if a.geometry.covers(middle))


def test_changed_classes_push_out_no_older_version(client, image, tracings, add, edit, settle):
    for each in tracings[:2]:
        edit(created=[square(0, geometry=mapping(each.geometry))])
        settle()
    before = [each["number"] for each in client.get("/api/projects/1/models").json]
    for name in "abcde":
        add(name)
        settle()
    after = [each["number"] for each in client.get("/api/projects/1/models").json]
    assert (after[0], after[-1], len(after)) == (before[0] + 5, before[-1], 3)


def test_an_uploaded_models_examples_follow_its_classes(
    client, image, model, scene, tracings, edit, settle, tmp_path
):
    examples = [replace(each, class_name=name) for each, name in zip(tracings, "aaabbc", strict=False)]
    with_classes(model, [scene.image], [examples]).save(tmp_path / "base")
    file = io.BytesIO((tmp_path / "base").read_bytes())
    base = client.post("/api/projects/1/models", data={"file": (file, "base.edgewise")}).json
    edit(created=[square(0, geometry=mapping(tracings[0].geometry.buffer(1)), class_id=1)])
    client.post("/api/projects/1/train")

    def learned():
        settle()
        described = client.get("/api/projects/1/status").json["model"]["description"]
        assert described["built_on"]["fingerprint"] == base["fingerprint"]
        return {name: count for name, (_, count) in described["class_accuracy"].items()}

    assert learned() == {"a": 4, "b": 2, "c": 1}
    for id, name in (1, "swap"), (2, "a"), (1, "b"):
        client.patch(f"{CLASSES}/{id}", json={"name": name})
    assert learned() == {"b": 4, "a": 2, "c": 1}
    client.delete(f"{CLASSES}/3?into=2")
    assert learned() == {"b": 4, "a": 3}
    client.post(f"{CLASSES}/3/restore")
    client.delete(f"{CLASSES}/2")
    assert learned() == {"b": 4, "c": 1}


def test_the_class_names_of_a_released_workspace_become_classes(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "first_version" / "workspace", tmp_path / "old")
    with closing(sqlite3.connect(tmp_path / "old" / "edgewise.sqlite")) as database, database:
        database.execute(
            """UPDATE annotation SET class_name = iif("order" % 2, 'pore', 'grain') WHERE kind = 'object'"""
        )
        expected = Counter(
            name
            for (name,) in database.execute("SELECT class_name FROM annotation WHERE origin != 'proposed'")
        )
        database.execute("UPDATE project SET auto_train = 0")
    app = create_app(tmp_path / "old")
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {app.config['TOKEN']}"
    listed, found = client.get("/api/projects/1").json["classes"], Counter(names(client))
    close_app(app)
    assert [(each["name"], each["key"]) for each in listed] == [("grain", "1"), ("pore", "2")]
    assert found == expected


def test_a_rename_leaves_the_checked_numbers_as_they_are(client, untrained, image, add, edit, run_job):
    ids = add("live"), add("dead")
    boxes = [shapely.box(x, y, x + 12, y + 12) for x in range(4, 250, 25) for y in range(4, 250, 25)]
    edit(
        created=[square(0, geometry=mapping(each), class_id=ids[n % 3 == 0]) for n, each in enumerate(boxes)]
    )
    run_job("checks")
    for _ in range(8):
        frame = client.post("/api/projects/1/checks/frame").json["frame"]
        client.post("/api/images/1/check", json={"id": uuid4().hex, "box": frame["box"]})

    def checked():
        summary = client.get("/api/projects/1/measurements").json["summary"]
        return [
            {number["name"]: number["value"] for number in each["checked"]} for each in summary["classes"]
        ]

    before = checked()
    assert (before[1]["count"], before[1]["share"]) == pytest.approx((34, 34))
    client.patch(f"{CLASSES}/{ids[1]}", json={"name": "dying"})
    assert checked() == before


@pytest.fixture
def rename_after(client, monkeypatch):
    """Has another tab rename the first class as soon as a function has next returned."""

    def arrange(module, function):
        def renaming(*arguments, **options):
            monkeypatch.setattr(module, function, original)
            result = original(*arguments, **options)
            client.patch(f"{CLASSES}/1", json={"name": "renamed"})
            return result

        original = getattr(module, function)
        monkeypatch.setattr(module, function, renaming)

    return arrange


def test_a_rename_while_proposals_are_accepted_adds_no_class(
    client, image, model, scene, tracings, rename_after
):
    with_classes(model, [scene.image], [[replace(tracings[0], class_name="old")]]).save(file := io.BytesIO())
    client.post("/api/projects/1/models", data={"file": (io.BytesIO(file.getvalue()), "a.edgewise")})
    rename_after(classifying, "predicted")
    client.post("/api/images/1/complete", json={"id": "all", "accept_model_id": 1})
    assert set(names(client)) == {"renamed", None}


def test_a_rename_while_a_project_is_packed_adds_no_class(
    client, untrained, image, add, edit, rename_after, job_file
):
    edit(created=[square(0, class_id=add("old"))])
    rename_after(annotations, "load")
    packed = job_file("archive")
    copy = client.post("/api/archives", data={"file": (io.BytesIO(packed), "a.edgewise-project")}).json
    assert ([each["name"] for each in copy["classes"]], names(client, 2)) == (["renamed"], ["renamed"])
