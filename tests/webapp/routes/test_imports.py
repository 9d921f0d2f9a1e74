import io
import json
import os
import zipfile
from dataclasses import replace
from uuid import uuid4

import imageio.v3 as iio
import numpy as np
import pytest
import shapely
import tifffile

from edgewise import Annotation, read_annotations, read_image, write_annotations
from edgewise.webapp.request import Request

pytestmark = pytest.mark.usefixtures("untrained")


@pytest.fixture(autouse=True)
def _two_images(upload, scene):
    upload(scene.image.pixels, "a.png")
    upload(scene.image.pixels, "b.png")


@pytest.fixture
def mask(scene):
    return iio.imwrite("<bytes>", scene.labels.astype(np.uint16), extension=".png")


def send(client, files, **fields):
    streams = [(io.BytesIO(data), name) for name, data in files.items()]
    return client.post("/api/projects/1/imports", data={"file": streams, **fields})


def listed(client, image_id):
    return client.get(f"/api/images/{image_id}/annotations").json["annotations"]


def states(client):
    return [(each["outlines"], each["complete"]) for each in client.get("/api/projects/1/images").json]


def test_masks_pair_by_name_come_back_exactly_and_undo_together(client, mask, scene):
    answer = send(client, {"a_labels.png": mask, "b_cp_masks.png": mask, "c_labels.png": mask}).json
    assert (answer["images"], answer["unpaired"], answer["job"]) == (2, ["c_labels.png"], None)
    assert states(client) == [(scene.labels.max(), True)] * 2
    assert np.array_equal(iio.imread(client.get("/api/images/2/export?format=png").data), scene.labels)
    client.post("/api/images/1/undo", json={"id": "back"})
    assert states(client) == [(0, False)] * 2


def test_an_import_may_hold_more_large_files_than_can_be_open_at_once(client, mask, scene):
    others = {f"{number}_labels.png": bytes(2**19) for number in range(40)}
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 30, before[1]))  # noqa: PTH208
    try:
        answer = send(client, {"a_labels.png": mask, **others, "b_labels.png": mask})
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert answer.json.get("unpaired") == list(others), answer.json
    assert states(client) == [(scene.labels.max(), True)] * 2


def test_an_import_of_too_many_files_is_refused(client, monkeypatch):
    monkeypatch.setattr(Request, "max_form_parts", 2)
    assert send(client, dict.fromkeys("abc", b"{}")).status_code == 413


def test_one_bad_file_imports_nothing(client, mask):
    answer = send(client, {"a_labels.png": mask, "b.geojson": b'{"type": "Feat'})
    assert (answer.status_code, states(client)) == (422, [(0, False)] * 2)
    assert answer.json["message"].startswith("b.geojson: ")


@pytest.mark.parametrize(("mode", "origin"), [("auto", "snapped"), ("finished", "imported")])
def test_rough_shapes_are_snapped_and_finished_ones_kept(
    client, scene, tracings, tmp_path, settle, mode, origin
):
    write_annotations(path := tmp_path / "anything.zip", tracings[:3], scene.image)
    assert send(client, {path.name: path.read_bytes()}, mode=mode, image_id=2).status_code == 200
    settle()
    assert [each["origin"] for each in listed(client, 2)] == [origin] * 3
    assert client.post("/api/images/2/undo", json={"id": "back"}).json["outlines"] == 0


@pytest.mark.parametrize("folder", ["other", "masks/other"])
def test_a_name_that_fits_two_images_is_not_guessed(client, upload, scene, mask, folder):
    upload(scene.image.pixels, "a.png", folder="other")
    assert "could be for" in send(client, {"masks/a_labels.png": mask}).json["message"]
    assert send(client, {f"{folder}/a_labels.png": mask}).json["images"] == 1
    assert [complete for _, complete in states(client)] == [False, False, True]


@pytest.mark.parametrize(("format", "name"), [("png", "a_labels.png"), ("coco", "all.json")])
def test_two_images_of_one_name_and_folder_are_not_guessed(client, upload, scene, mask, format, name):
    send(client, {"a_labels.png": mask})
    exported = client.get(f"/api/images/1/export?format={format}").data
    upload(scene.image.pixels[::-1], "a.png")
    assert "open the image and import it there" in send(client, {name: exported}).json["message"]
    assert [outlines for outlines, _ in states(client)] == [scene.labels.max(), 0, 0]


def test_one_coco_file_reaches_all_of_its_images(client, mask, scene, job_file):
    send(client, {"a_labels.png": mask, "b_labels.png": mask})
    zipped = zipfile.ZipFile(io.BytesIO(job_file("exports", formats=["coco"])))
    answer = send(client, {"all.json": zipped.read("annotations_coco.json")}, mode="finished").json
    assert (answer["images"], answer["annotations"]) == (2, 2 * scene.labels.max())


@pytest.mark.parametrize("format", ["geojson", "imagej", "coco", "labelme", "png", "model"])
def test_a_mutated_file_is_read_or_refused(client, mask, model_path, format):
    send(client, {"a_labels.png": mask})
    exported = client.get(f"/api/images/1/export?format={format}").data
    original = np.frombuffer(model_path.read_bytes() if format == "model" else exported, np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(8):
        mutated = original.copy()
        mutated[rng.integers(len(original), size=3)] = rng.choice(original, 3)
        fields = {"file": (io.BytesIO(mutated.tobytes()), "a")} | (
            {} if format == "model" else {"image_id": 1, "mode": "finished"}
        )
        answer = client.post(f"/api/projects/1/{'models' if format == 'model' else 'imports'}", data=fields)
        assert answer.status_code in (200, 201, 422)


def test_of_cellposes_files_the_mask_is_taken_in_any_order(client, mask, scene):
    others = {"a_cp_outlines.txt": b"1,1,9,1,9,9", "a_seg.npy": b"pickled"}
    answer = send(client, others | {"a_cp_masks.png": mask}).json
    assert states(client)[0] == (scene.labels.max(), True)
    assert answer["notes"] == [f"{name}: left out, as a_cp_masks.png is for a.png." for name in others]


def test_of_two_files_of_one_name_the_one_beside_the_image_is_taken(client, upload, mask, scene):
    upload(scene.image.pixels, "c.png", folder="tuesday")
    send(client, {"monday/c_labels.png": b"not read", "tuesday/c_labels.png": mask})
    assert states(client)[2] == (scene.labels.max(), True)


def test_an_image_is_not_its_own_mask(client, mask, scene):
    itself = iio.imwrite("<bytes>", scene.image.pixels.squeeze(), extension=".png")
    send(client, {"a.png": itself, "b.png": itself, "b_mask.png": mask})
    assert states(client) == [(0, False), (scene.labels.max(), True)]


def square(x, y, side=20, **fields):
    return Annotation(shapely.box(x, y, x + side, y + side), **{"origin": "imported"} | fields)


@pytest.fixture
def send_shapes(client, scene, tmp_path):
    def send_them(shapes, name="a.geojson", **fields):
        write_annotations(path := tmp_path / name, shapes, scene.image)
        return send(client, {name: path.read_bytes()}, **fields).json

    return send_them


def corners(client):
    return sorted(shapely.geometry.shape(each["geometry"]).bounds[0] for each in listed(client, 1))


@pytest.mark.parametrize(("existing", "expected"), [("add", [10, 53, 90, 130]), ("replace", [10, 53, 130])])
def test_an_import_onto_outlines_doubles_none_and_is_one_step(client, send_shapes, existing, expected):
    send_shapes([square(10, 10), square(50, 10), square(90, 10)])
    answer = send_shapes([square(10, 10), square(53, 10), square(130, 10)], existing=existing)
    assert (corners(client), answer["repeated"]) == (expected, 1)
    client.post("/api/images/1/undo", json={"id": "back"})
    assert corners(client) == [10, 50, 90]


@pytest.mark.parametrize("name", ["a.geojson", "a_labels.png"])
def test_imported_proposals_stay_the_models_and_replace_no_outline(client, send_shapes, name):
    send_shapes([square(10, 10)])
    send_shapes([square(12, 10, origin="proposed"), square(50, 10, origin="proposed")], name, mode="finished")
    assert (corners(client), states(client)[0]) == ([10], (1, False))
    assert len(client.get("/api/images/1/proposals").json["proposals"]) == 1
    assert client.get("/api/images/1/measurements").json["objects"]["origin"] == ["model", "reviewed"]
    for proposals, origins in {"true": ["proposed", "imported"], "false": ["imported"]}.items():
        exported = json.loads(client.get(f"/api/images/1/export?format=geojson&proposals={proposals}").data)
        assert [each["properties"]["edgewise"]["origin"] for each in exported["features"]] == origins


@pytest.mark.parametrize("name", ["a.geojson", "a_rois.zip"])
def test_an_imported_proposal_keeps_its_doubt_until_it_is_accepted(client, send_shapes, held_model, name):
    def exported():
        features = json.loads(client.get("/api/images/1/export?format=geojson").data)["features"]
        return [each["properties"]["edgewise"].get("doubt") for each in features]

    send_shapes([square(50, 10, origin="proposed", doubt=0.125)], name, mode="finished")
    assert client.get("/api/images/1/proposals").json["proposals"][-1]["doubt"] == exported()[-1] == 0.125
    places = client.get("/api/images/1/places").json["places"]
    assert [60, 20] in [place["point"] for place in places if place["proposal_id"]]
    client.post("/api/images/1/complete", json={"id": "all", "accept_model_id": held_model["id"]})
    assert set(exported()) == {None}


def test_a_mask_of_a_few_objects_does_not_complete_its_image(client, scene):
    few = iio.imwrite(
        "<bytes>", np.where(scene.labels < 3, scene.labels, 0).astype(np.uint8), extension=".png"
    )
    assert "Not taken as complete" in send(client, {"a_mask.png": few}).json["notes"][0]
    assert states(client)[0] == (2, False)


def test_a_stack_opens_on_the_plane_that_its_shapes_lie_on(client, tmp_path, upload_stack):
    stack = np.zeros((3, 64, 64), np.uint8)
    upload_stack(stack, "z.tif")
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    write_annotations(tmp_path / "z.zip", [square(10, 10, plane=2)], read_image(tmp_path / "z.tif"))
    assert send(client, {"z.zip": (tmp_path / "z.zip").read_bytes()}).json["other_planes"] == {"3": 2}
    assert states(client)[2] == (1, False)


def test_files_are_told_apart_by_the_names_that_they_come_with(client):
    kinds = {
        "set/images/c.png": "image",
        "set/truth/c.png": "annotations",
        "masks/a.png": "annotations",
        "masks/lonely.png": "image",
        "b_overlay.png": "view",
        "d_rois.zip": "annotations",
        "cells.edgewise": "model",
        "Nuclei.edgewise-project": "archive",
    }
    answer = client.post("/api/file-kinds", json={"paths": list(kinds), "project_id": 1})
    assert answer.json["kinds"] == list(kinds.values())


@pytest.mark.parametrize("format", ["labels", "geojson", "imagej", "coco", "labelme"])
def test_the_zip_of_all_images_finds_namesakes_and_planes(
    client, upload, scene, format, upload_stack, job_file
):
    upload(scene.image.pixels[::-1], "a.tif")
    upload(scene.image.pixels[:, ::-1], "a.png", folder="other")
    upload_stack(np.stack([scene.labels] * 3).astype("u1"), "z.tif")
    places = ["1/{}", "2/{}", "3/{}", "4/{}", "5/{}?plane=1", "5/{}?plane=2", "5/{}?plane=-1"]

    def listed():
        return [
            client.get(f"/api/images/{place.format('annotations')}").json["annotations"] for place in places
        ]

    def change(place, **fields):
        sent = client.post(f"/api/images/{place.format('changes')}", json={"id": uuid4().hex, **fields})
        assert sent.status_code == 200

    for number, place in enumerate(places):
        geometry = square(10 * number, 10).geometry.__geo_interface__
        change(place, created=[{"id": f"s{number}", "origin": "as_drawn", "geometry": geometry}])
    zipped = job_file("exports", formats=[format], proposals=False)
    for place, (drawn,) in zip(places, listed(), strict=True):
        change(place, deleted=[{"id": drawn["id"], "revision": drawn["revision"]}])

    assert send(client, {"results.zip": zipped}, mode="finished", complete="false").json["unpaired"] == []
    lefts = [[shapely.geometry.shape(each["geometry"]).bounds[0] for each in some] for some in listed()]
    assert lefts == [[10 * number] for number in range(len(places))]


@pytest.mark.parametrize("format", ["imagej", "coco", "labelme", "labels", "geojson"])
def test_an_export_of_outlines_that_are_cut_back_is_already_there(client, draw, image, format):
    discs = [shapely.Point(xy).buffer(12) for xy in ((30.3, 30.2), (80.4, 30.1), (95.2, 33.7), (40.1, 80.3))]
    regions = [shapely.box(34.5, 5.2, 60, 60), shapely.box(37.2, 77.4, 43.3, 83.1)]
    draw(Annotation(each, origin="edited") for each in discs)
    draw(Annotation(each, "excluded", "as_drawn") for each in regions)
    before = listed(client, image["id"])
    exported = client.get(f"/api/images/{image['id']}/export?format={format}&proposals=false").data
    answer = send(client, {"export": exported}, image_id=image["id"], complete=False).json
    assert (answer["repeated"], answer["replaced"]) == (answer["annotations"], 0)
    assert listed(client, image["id"]) == before


@pytest.mark.parametrize("name", ["a.geojson", "a.labelme.json", "a.json"])
def test_a_proposal_that_was_changed_elsewhere_becomes_an_outline(client, scene, tmp_path, name):
    shapes = [shapely.box(10, 10, 31.25, 30), shapely.Point(60.3, 60.7).buffer(9)]
    write_annotations(
        tmp_path / name,
        [Annotation(each, origin="proposed") for each in shapes],
        replace(scene.image, name="a.png"),
    )
    changed = (tmp_path / name).read_bytes().replace(b"31.25", b"32.25")
    assert send(client, {name: changed}, image_id=1, mode="finished").status_code == 200
    exported = client.get("/api/images/1/export?format=geojson").json["features"]
    assert [each["properties"]["edgewise"]["origin"] for each in exported] == ["proposed", "edited"]


def test_resnapping_merges_two_tracings_that_land_on_one_object(client, scene, tracings, settle, tmp_path):
    beside = Annotation(shapely.transform(tracings[0].geometry, lambda xy: xy + 1))
    write_annotations(tmp_path / "a.geojson", [tracings[0], beside, tracings[1]], scene.image)
    send(client, {"a.geojson": (tmp_path / "a.geojson").read_bytes()})
    settle()
    client.post("/api/projects/1/resnap")
    settle()
    assert len(listed(client, 1)) == 2
    client.post("/api/images/1/undo", json={"id": "back"})
    assert len(listed(client, 1)) == 3


@pytest.mark.parametrize("name", ["a.geojson", "a.labelme.json", "a.json", "a.zip"])
def test_unchanged_proposals_with_holes_and_parts_stay_proposals(scene, tmp_path, name):
    ring = shapely.Point(30.3, 30.7).buffer(9).difference(shapely.Point(32.1, 30).buffer(4))
    parts = shapely.MultiPoint([(60.2, 60.4), (80.1, 61.3)]).buffer(5)
    image = replace(scene.image, name="a.png")
    write_annotations(tmp_path / name, [Annotation(each, origin="proposed") for each in (ring, parts)], image)
    assert [each.origin for each in read_annotations(tmp_path / name, image)] == ["proposed"] * 2
