"""A file with several scenes, and a folder that is one image, in a project and on the command line."""

import csv
import io
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

from edgewise.webapp.cli import main
from edgewise.webapp.database import db, writing
from edgewise.webapp.tables import ImageRow
from tests import microscope_files as files
from tests.microscope_files import SCENES


def first_values(client, project_id):
    listed = client.get(f"/api/projects/{project_id}/images").json
    return {
        each["name"]: client.get(f"/api/images/{each['id']}/value?x=0&y=0").json["values"] for each in listed
    }


def succeed(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_an_upload_gives_an_image_for_each_scene_which_an_archive_keeps(
    client, project, tmp_path, archived_copy
):
    files.write_czi(tmp_path / "a.czi")
    for _ in range(2):
        sent = client.post(
            f"/api/projects/{project['id']}/images",
            data={"file": (io.BytesIO((tmp_path / "a.czi").read_bytes()), "a.czi")},
        )
        assert (sent.json["scene"], sent.json["info"]["z_spacing"]) == (0, 2)
    expected = {f"a_scene{n}.czi": SCENES[n, 0, 0, :, 0, 0].tolist() for n in (0, 1)}
    assert first_values(client, project["id"]) == expected

    assert first_values(client, archived_copy()["id"]) == expected


def test_an_image_from_before_scenes_stays_on_its_tiffs_largest_series(client, project, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(SCENES[0, 0, 0, 0, :8])
        tiff.write(SCENES[1, 0, 0, 0])
    with (tmp_path / "a.ome.tif").open("rb") as file:
        first = client.post(f"/api/projects/{project['id']}/images", data={"file": (file, "a.ome.tif")}).json
    with writing():  # as the migration leaves it
        row = db.session.get(ImageRow, first["id"] + 1)
        row.name, row.scene = "a.ome.tif", None
    assert first_values(client, project["id"])["a.ome.tif"] == [SCENES[1, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize("members", [[["zarr.json", 99]], {"a": 1}, [["a", -1]]])
def test_a_folder_that_does_not_fit_its_list_is_refused(client, project, members):
    data = {
        "file": (io.BytesIO(b"{}"), "a.zarr"),
        "members": (io.BytesIO(json.dumps(members).encode()), "list"),
    }
    assert client.post(f"/api/projects/{project['id']}/images", data=data).status_code == 422


def test_yolo_files_take_their_classes_from_a_list_that_is_uploaded_with_them(
    client, project, image, untrained
):
    texts = {"set/labels/scene.txt": b"1 0.1 0.1 0.3 0.1 0.1 0.5", "set/data.yaml": b"names: [cell, grain]"}
    data = {"file": [(io.BytesIO(text), name) for name, text in texts.items()], "mode": "finished"}
    imported = client.post(f"/api/projects/{project['id']}/imports", data=data).json
    assert (imported["annotations"], imported["unpaired"]) == (1, [])
    assert "grain" in client.get(f"/api/images/{image['id']}/annotations").text


def test_commands_take_every_scene_and_zarr_folders(tmp_path, monkeypatch, scene, model_path):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    pixels = scene.image.pixels[:128, :128, 0].astype(np.uint16)
    wells = np.stack([pixels, np.full_like(pixels, pixels.min())])[:, None, None, None]
    files.write_czi(Path("images/plate.czi"), wells)
    files.write_ome_zarr(Path("images/one.ome.zarr"), wells[:1], chunks="auto")

    segment = f"segment {model_path.as_posix()} images -o out --jobs 1"
    assert "of 3 images" in succeed(segment)
    assert "3 from an earlier run" in succeed(segment)
    full, empty, same = (
        tifffile.imread(f"out/{stem}_labels.tif") for stem in ("plate_scene0", "plate_scene1", "one.ome")
    )
    assert full.any() and not empty.any() and np.array_equal(full, same)
    succeed("measure images --labels out -o sizes")
    rows = csv.DictReader(Path("sizes/images.csv").read_text("utf-8-sig").splitlines())
    assert [row["image"] for row in rows] == ["one.ome.zarr", "plate_scene0.czi", "plate_scene1.czi"]
    facts = json.loads(succeed("info images/plate.czi --scene 1 --json"))
    assert (facts["scenes"], facts["scene_name"], facts["max"]) == (2, "B2", pixels.min())
    assert json.loads(succeed("info images/one.ome.zarr --json"))["width"] == 128
