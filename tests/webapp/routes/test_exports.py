import io
import json
import shutil
import zipfile

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from shapely import box
from shapely.geometry import mapping

from edgewise import read_annotations, synthetic, tiling
from edgewise.annotations import Annotation
from edgewise.geometry import rasterize, vectorize
from edgewise.webapp.cli import main
from edgewise.webapp.services import images
from edgewise.webapp.services.imaging import pixels
from edgewise.webapp.services.transfer import exports
from edgewise.webapp.workspace import workspace


def members(zipped):
    with zipfile.ZipFile(io.BytesIO(zipped)) as file:
        return {name: file.read(name) for name in file.namelist()}


def test_the_labels_of_an_untouched_image_are_the_models(client, image, held_model, model, scene):
    labels = tifffile.imread(io.BytesIO(client.get("/api/images/1/export").data))
    assert np.array_equal(labels, model.segment(scene.image))


def test_every_format_holds_the_same_result(client, draw, held_model, tmp_path):
    draw([Annotation(box(100, 100, 140, 140), origin="as_drawn")])
    labels = iio.imread(client.get("/api/images/1/export?format=png").data)
    assert (labels[100:140, 100:140] == labels.max()).all()
    for format in "labels", "geojson", "imagej", "coco", "labelme":
        (tmp_path / format).write_bytes(client.get(f"/api/images/1/export?format={format}").data)
        read = [
            each.geometry
            for each in read_annotations(tmp_path / format, pixels.open_image(images.get(1)))
            if each.kind == "object"
        ]
        assert (rasterize(read, labels.shape) == labels).mean() > 0.999, format
    assert iio.imread(client.get("/api/images/1/export?format=overlay").data).shape == (256, 256, 3)
    assert iio.imread(client.get("/api/images/1/export?format=png&proposals=false").data).max() == 1


def test_names_stay_text_in_headers_and_in_the_zip(client, untrained, upload, scene, job_file):
    for name in "a.png", "a.tif", "b.png":
        upload(scene.image.pixels, name, folder="../..")
    client.patch("/api/images/3", json={"name": '../<img onerror>\r\nX-Evil: 1".png'})
    single = client.get("/api/images/3/export")
    assert "X-Evil" not in single.headers
    assert "/" not in single.headers["Content-Disposition"]
    names = zipfile.ZipFile(io.BytesIO(job_file("exports", formats=["labels", "coco"]))).namelist()
    assert len(set(names)) == 4
    assert not any(".." in name or "<" in name or name.startswith("/") for name in names)


@pytest.mark.parametrize(
    ("route", "body"),
    [("exports", {}), ("exports", {"formats": ["coco"], "proposals": False}), ("segment", {})],
)
def test_a_job_goes_on_past_an_image_that_fails(upload, image, held_model, scene, route, body, run_job):
    upload(scene.image.pixels[::-1], "lost.png")
    pixels.path_of(images.get(2)).unlink()
    job = run_job(route, **body)
    assert (job["state"], job["progress"], job["result"]["images"]) == ("done", 1, 1)
    assert "missing" in job["result"]["failed"][0]["error"]


@pytest.fixture
def stack(client, untrained, upload_stack):
    """Image 1 opens on its empty plane 0, and has one outline on plane 2 and two on the projection."""
    upload_stack(np.zeros((3, 40, 60), np.uint8), "s.tif")
    for id, plane, left in ("a", 2, 5), ("b", -1, 5), ("c", -1, 30):
        created = {"id": id, "origin": "as_drawn", "geometry": mapping(box(left, 5, left + 9, 20))}
        response = client.post(f"/api/images/1/changes?plane={plane}", json={"id": id, "created": [created]})
        assert response.status_code == 200


def test_all_planes_and_the_work_on_the_projection_are_exported(client, stack, job_file):
    assert len(members(client.get("/api/images/1/export?format=imagej").data)) == 3
    zipped = client.get("/api/images/1/export?format=png&all_planes=true")
    assert "png planes.zip" in zipped.headers["Content-Disposition"]
    masks = members(zipped.data)
    counts = {name: iio.imread(data).max() for name, data in masks.items()}
    assert {name: count for name, count in counts.items() if count} == {
        "s_plane2_labels.png": 1,
        "s_planemax_labels.png": 2,
    }
    files = members(job_file("exports", formats=["png", "coco"]))
    counts = {name: len(json.loads(files[name])["annotations"]) for name in files.keys() - masks}
    assert {name: count for name, count in counts.items() if count} == {
        "s_plane2_coco.json": 1,
        "s_planemax_coco.json": 2,
    }
    assert masks.items() <= files.items()


def test_one_plane_alone_says_what_lies_on_the_others(client, stack):
    response = client.get("/api/images/1/export?format=png&plane=2")
    assert iio.imread(response.data).max() == 1
    assert "2 of the shapes, which lie on other planes" in json.loads(response.headers["Edgewise-Notes"])[0]


@pytest.mark.parametrize("format", ["labels", "coco"])
def test_the_writers_notes_come_with_the_zip(client, untrained, draw, format, run_job):
    draw([Annotation(box(5, 5, 9, 9), origin="as_drawn")])
    draw([Annotation(box(0, 0, 20, 20), "excluded", "as_drawn")])
    job = run_job("exports", formats=[format])
    notes = job["result"]["notes"]
    assert notes[0].startswith("scene.png: Left out 1 of the objects")
    assert members(client.get(f"/api/jobs/{job['id']}/file").data)["notes.txt"].decode().splitlines() == notes


def test_the_cache_can_be_deleted_during_an_export(client, image, held_model, monkeypatch, job_file):
    write, cache = exports.write_result, workspace().cache

    def write_and_delete(*arguments):
        notes = write(*arguments)
        shutil.rmtree(cache, ignore_errors=True)
        return notes

    monkeypatch.setattr(exports, "write_result", write_and_delete)
    labels = client.get("/api/images/1/export").data
    assert members(job_file("exports")) == {"scene_labels.tif": labels}


def test_the_boundary_map_is_the_models(client, image, held_model, model, scene, monkeypatch):
    monkeypatch.setattr(tiling, "LARGE_PIXELS", 1000)
    exported = tifffile.imread(io.BytesIO(client.get("/api/images/1/export?format=boundaries").data))
    assert np.allclose(exported / 255, model.boundaries(scene.image)[0], atol=0.06)


def test_the_command_line_trains_the_browsers_model_from_an_export(
    client, draw, upload, scene, tracings, tmp_path, job_file
):
    other, labels = synthetic.cells((128, 160), seed=3)
    (tmp_path / "images").mkdir()
    for name, values in {
        "scene.png": scene.image.pixels,
        "2.png": other,
        "untraced.png": other[::-1],
    }.items():
        iio.imwrite(tmp_path / "images" / name, values.squeeze())
        upload(values, name)
    client.patch("/api/projects/1", json={"settings": {"seed": 7, "pretrained": "auto"}})
    draw(tracings)
    draw([*synthetic.rough_tracings(labels, 3), Annotation(box(0, 0, 20, 9), "excluded", "as_drawn")], 2)
    traced = {each.name for each in tracings}
    outlines = vectorize(scene.labels, smooth=True)
    accepted, rejected, *_ = (outline for label, outline in outlines.items() if str(label) not in traced)
    draw([Annotation(accepted, origin="accepted"), Annotation(rejected, origin="rejected")])
    zipfile.ZipFile(io.BytesIO(job_file("exports", formats=["geojson"]))).extractall(tmp_path / "export")
    arguments = tmp_path / "images", "--tracings", tmp_path / "export", "-o", tmp_path / "m.edgewise"
    result = CliRunner().invoke(main, ["train", *map(str, arguments), "--seed", "7"])
    assert result.exit_code == 0, result.output
    assert (tmp_path / "m.edgewise").read_bytes() == client.get("/api/projects/1/model").data
