"""What goes out comes back: each export, imported through the page under its own name with the defaults."""

import json
from collections import Counter

import numpy as np
import PIL.Image
import pytest
import shapely
from playwright.sync_api import expect

from benchmarks.editor import as_upload

# Each export, and whether it holds exact shapes with their origins. Masks only mark proposals.
EXPORTS = {
    "Labels, TIFF": False,
    "Labels, PNG": False,
    "GeoJSON": True,
    "ImageJ ROIs": True,
    "COCO": True,
    "LabelMe": True,
    "CVAT XML": True,
}
ZIPPED = "Labels, TIFF", "ImageJ ROIs", "COCO"  # One file for each image, a zip in a zip, and one for all.
RING = shapely.box(2, 2, 26, 26).difference(shapely.box(10, 10, 18, 18))


def drop(page, path):
    transfer = page.evaluate_handle(
        """([bytes, name]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(bytes, (each) => each.charCodeAt(0))], name));
            return transfer;
        }""",
        [path.read_bytes().decode("latin-1"), path.name],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})


def choose(page, path):
    """Pick a file as a user can: only if the chooser's filter lets it through."""
    with page.expect_file_chooser() as chooser:
        if path.suffix == ".edgewise-project":
            page.get_by_role("button", name="Import an archive").click()
        else:
            page.get_by_role("button", name="More for images").click()
            page.get_by_role("button", name="Import annotations").click()
    assert path.name.endswith(tuple((chooser.value.element.get_attribute("accept") or "").split(",")))
    chooser.value.set_files(path)


def confirm(page):
    page.get_by_role("dialog").get_by_role("button", name="Import").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def objects(editor, project_id):
    """The shape, class and origin of every object of a project."""
    found = []
    for image in editor.api("GET", f"/projects/{project_id}/images"):
        answer = editor.page.request.get(f"{editor.origin}/api/images/{image['id']}/export?format=geojson")
        for feature in json.loads(answer.body())["features"]:
            class_name = feature["properties"].get("classification", {}).get("name")
            origin = feature["properties"]["edgewise"]["origin"]
            found.append((shapely.geometry.shape(feature["geometry"]), class_name, origin))
    return found


def assert_same(found, expected, *, exactly):
    assert len(found) == len(expected)
    for shape, class_name, origin in expected:
        (twin,) = [
            each for each in found if each[0].intersection(shape).area > 0.8 * shape.union(each[0]).area
        ]
        if exactly:
            assert twin[0].symmetric_difference(shape).area < 0.01
            assert twin[2] == origin
        assert twin[1] == class_name
        assert (twin[2] == "proposed") == (origin == "proposed")


@pytest.fixture
def worked(trained, tracings):
    """A project with snapped, accepted and drawn outlines, a class, a hole, and proposals."""
    trained.add(tracings[:2])
    trained.saved()
    trained.until("store.proposals.value.size && !store.segmenting.value")
    trained.read("store.accept([...store.proposals.value.values()].slice(-2))")
    ring = {"origin": "as_drawn", "class_name": "pore", "geometry": RING.__geo_interface__}
    trained.read("store.submit({ label: 'Trace', created: [JSON.parse(argument)] })", json.dumps(ring))
    trained.saved()
    return trained


def test_every_export_comes_back_as_it_went_out(worked, scene, tmp_path):
    page, own = worked.page, (worked.project_id, worked.image_id)
    expected = objects(worked, worked.project_id)
    assert {origin for *_, origin in expected} == {"snapped", "accepted", "as_drawn", "proposed"}
    exports = [(worked.export(choice, tmp_path / choice), exactly) for choice, exactly in EXPORTS.items()]
    zips = [(worked.export(choice, tmp_path / choice, zipped=True), EXPORTS[choice]) for choice in ZIPPED]

    worked.create(as_upload("nuclei.tif", scene.image.pixels[..., 0]))
    worked.pause_learning()
    for path, exactly in exports + zips:
        for give in (drop, choose):  # The second comes on top of the first.
            give(page, path)
            confirm(page)
            assert_same(objects(worked, worked.project_id), expected, exactly=exactly)
        proposed = Counter(origin for *_, origin in expected)["proposed"]
        worked.until(f"store.proposals.value.size === {proposed} && store.annotations.value.size === 5")
        worked.press("Control+z")
        worked.until("!store.proposals.value.size && !store.annotations.value.size")
        assert worked.saved() == []

    worked.open(*own)
    for path, _ in exports:
        drop(page, path)
        confirm(page)
    assert_same(objects(worked, own[0]), expected, exactly=True)


def test_an_archive_comes_back_as_a_project(worked, tmp_path):
    archive, latest = worked.export("The whole project", tmp_path), worked.project_id
    for give in drop, choose:
        worked.page.get_by_role("link", name="Edgewise").click()
        worked.until("store.projectId.value === null")
        give(worked.page, archive)
        worked.until(f"store.projectId.value > {latest} && store.annotations.value.size")
        latest = worked.read("store.projectId.value")
        assert_same(objects(worked, latest), objects(worked, worked.project_id), exactly=True)


def test_a_mask_of_classes_is_asked_about_and_completes_nothing(editor, scene, tmp_path, expected_errors):
    expected_errors.append("422")
    classes = np.zeros(scene.labels.shape, np.uint8)
    for left in (10, 50, 90):
        classes[10:40, left : left + 30] = 2
        classes[13:37, left + 3 : left + 27] = 1
    PIL.Image.fromarray(classes).save(tmp_path / "nuclei_mask.png")
    drop(editor.page, tmp_path / "nuclei_mask.png")
    editor.page.get_by_role("dialog").get_by_role("button", name="Import").click()
    editor.page.get_by_role("radio", name="with 2 as its rim").check()
    confirm(editor.page)
    saved = editor.saved()
    assert [(each["kind"], shapely.geometry.shape(each["geometry"]).area) for each in saved] == [
        ("object", 900)
    ] * 3
