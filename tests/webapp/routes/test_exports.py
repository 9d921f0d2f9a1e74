import io
import zipfile

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from shapely import box

from edgewise import read_annotations
from edgewise.annotations import Annotation
from edgewise.geometry import rasterize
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
    assert (
        0.5
        < tifffile.imread(io.BytesIO(client.get("/api/images/1/export?format=boundaries").data)).max()
        <= 1
    )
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


@pytest.mark.parametrize("route", ["exports", "segment"])
def test_a_job_goes_on_past_an_image_that_fails(client, upload, image, held_model, scene, settle, route):
    upload(scene.image.pixels[::-1], "lost.png")
    pixels.path_of(images.get(2)).unlink()
    job = finished(client, settle, client.post(f"/api/projects/1/{route}", json={}))
    assert (job["state"], job["progress"], job["result"]["images"]) == ("done", 1, 1)
    assert "missing" in job["result"]["failed"][0]["error"]


def test_an_archive_comes_back_as_a_new_project(client, untrained, draw, settle):
    draw([Annotation(box(5, 5, 30, 30), origin="as_drawn")])
    job = finished(client, settle, client.post("/api/projects/1/archive"))
    packed = client.get(f"/api/jobs/{job['id']}/file").data
    assert client.post("/api/archives", data={"file": (io.BytesIO(packed), "x")}).json["id"] == 2
    assert client.get("/api/projects/2/images").json[0]["outlines"] == 1
