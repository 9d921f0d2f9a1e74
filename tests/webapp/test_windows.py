"""What Windows does otherwise, as far as it can be imitated elsewhere."""

import io
import mimetypes
import sys

import imageio.v3 as iio
import numpy as np
import pytest

from edgewise.webapp import close_app, create_app, files
from edgewise.webapp.responses import file_name
from edgewise.webapp.scheduler import shorten_gil_turns
from tests.windows import open_files_locked

TYPES = {
    "js/main.js": "text/javascript",
    "css/tokens.css": "text/css",
    "icon.svg": "image/svg+xml",
    "vendor/inter.woff2": "font/woff2",
}


def test_the_registry_does_not_decide_the_types_of_files(client, tmp_path):
    for suffix in ".js", ".css", ".svg", ".woff2", ".csv":
        mimetypes.add_type("text/plain", suffix)
    close_app(create_app(tmp_path / "another"))
    assert {name: client.get(f"/static/{name}").mimetype for name in TYPES} == TYPES
    assert mimetypes.guess_type("objects.csv")[0] == "text/csv"


@pytest.mark.parametrize("order", ["C", "F", "refused"])
def test_an_uploaded_mask_is_let_go_before_it_is_deleted(client, untrained, image, scene, order):
    values = scene.labels[None] if order == "refused" else scene.labels.copy(order)
    np.save(saved := io.BytesIO(), values)
    upload = {"file": (io.BytesIO(saved.getvalue()), "scene.npy"), "image_id": image["id"]}
    with open_files_locked() as refused:
        answer = client.post("/api/projects/1/imports", data=upload)
    assert refused == []
    if order == "refused":
        assert "a mask is rows and columns" in answer.text
    else:
        exported = client.get(f"/api/images/{image['id']}/export?format=png").data
        assert np.array_equal(iio.imread(exported), scene.labels)


def test_a_file_that_is_being_read_does_not_stop_the_tidying(tmp_path):
    (path := tmp_path / "export").touch()
    with open_files_locked(), path.open("rb"):
        files.remove(path)
    files.remove(path)
    assert not path.exists()


def test_names_of_devices_are_not_given_to_files():
    names = ["con.tif", "NUL", "Aux .ome.tif", "com1.png", "control.tif"]
    assert list(map(file_name, names)) == ["_con.tif", "_NUL", "_Aux .ome.tif", "_com1.png", "control.tif"]


def test_threads_take_turns_in_whole_milliseconds(monkeypatch):
    monkeypatch.setattr(sys, "setswitchinterval", (intervals := []).append)
    monkeypatch.setattr(sys, "platform", "win32")
    shorten_gil_turns()
    assert intervals == [0.001]
