import io
import zipfile

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from shapely import box

from edgewise import read_annotations, samples
from edgewise.annotations import Annotation
from edgewise.batch import tiles
from edgewise.geometry import rasterize, vectorize
from webapp.cli import main
from webapp.services import images, pixels


def finished(client, settle, response):
    assert response.status_code == 202
    settle()
    return client.get(f"/api/jobs/{response.json['id']}").json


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


def test_names_stay_text_in_headers_and_in_the_zip(client, untrained, upload, scene, settle):
    for name in "a.png", "a.tif", "b.png":
        upload(scene.image.pixels, name, folder="../..")
    client.patch("/api/images/3", json={"name": '../<img onerror>\r\nX-Evil: 1".png'})
    single = client.get("/api/images/3/export")
    assert "X-Evil" not in single.headers
    assert "/" not in single.headers["Content-Disposition"]
    job = finished(
        client, settle, client.post("/api/projects/1/exports", json={"formats": ["labels", "coco"]})
    )
    names = zipfile.ZipFile(io.BytesIO(client.get(f"/api/jobs/{job['id']}/file").data)).namelist()
    assert len(set(names)) == 4
    assert not any(".." in name or "<" in name or name.startswith("/") for name in names)


@pytest.mark.parametrize(
    ("route", "body"),
    [("exports", {}), ("exports", {"formats": ["coco"], "proposals": False}), ("segment", {})],
)
def test_a_job_goes_on_past_an_image_that_fails(
    client, upload, image, held_model, scene, settle, route, body
):
    upload(scene.image.pixels[::-1], "lost.png")
    pixels.path_of(images.get(2)).unlink()
    job = finished(client, settle, client.post(f"/api/projects/1/{route}", json=body))
    assert (job["state"], job["progress"], job["result"]["images"]) == ("done", 1, 1)
    assert "missing" in job["result"]["failed"][0]["error"]


def test_an_archive_comes_back_as_a_new_project(client, untrained, draw, settle):
    draw([Annotation(box(5, 5, 30, 30), origin="as_drawn")])
    job = finished(client, settle, client.post("/api/projects/1/archive"))
    packed = client.get(f"/api/jobs/{job['id']}/file").data
    assert client.post("/api/archives", data={"file": (io.BytesIO(packed), "x")}).json["id"] == 2
    assert client.get("/api/projects/2/images").json[0]["outlines"] == 1


def test_the_boundary_map_is_the_models(client, image, held_model, model, scene, monkeypatch):
    monkeypatch.setattr(tiles, "LARGE_PIXELS", 1000)
    exported = tifffile.imread(io.BytesIO(client.get("/api/images/1/export?format=boundaries").data))
    assert np.allclose(exported / 255, model.boundaries(scene.image)[0], atol=0.06)


def test_the_command_line_trains_the_browsers_model_from_an_export(
    client, draw, upload, scene, tracings, settle, tmp_path
):
    other, labels = samples.cells((128, 160), seed=3)
    (tmp_path / "images").mkdir()
    for name, values in {
        "scene.png": scene.image.pixels,
        "2.png": other,
        "untraced.png": other[::-1],
    }.items():
        iio.imwrite(tmp_path / "images" / name, values.squeeze())
        upload(values, name)
    client.patch("/api/projects/1", json={"settings": {"seed": 7}})
    draw(tracings)
    draw([*samples.rough_tracings(labels, 3), Annotation(box(0, 0, 20, 9), "excluded", "as_drawn")], 2)
    traced = {each.name for each in tracings}
    outlines = vectorize(scene.labels, smooth=True)
    accepted, rejected, *_ = (outline for label, outline in outlines.items() if str(label) not in traced)
    draw([Annotation(accepted, origin="accepted"), Annotation(rejected, origin="rejected")])
    job = finished(client, settle, client.post("/api/projects/1/exports", json={"formats": ["geojson"]}))
    zipfile.ZipFile(io.BytesIO(client.get(f"/api/jobs/{job['id']}/file").data)).extractall(
        tmp_path / "export"
    )

    arguments = tmp_path / "images", "--tracings", tmp_path / "export", "-o", tmp_path / "m.edgewise"
    result = CliRunner().invoke(main, ["train", *map(str, arguments), "--seed", "7"])
    assert result.exit_code == 0, result.output
    assert (tmp_path / "m.edgewise").read_bytes() == client.get("/api/projects/1/model").data
