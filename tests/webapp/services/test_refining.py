"""Our learner's proposals come first, and SAM refines them."""

import io
import threading

import numpy as np
import pytest
import shapely
import tifffile
from click.testing import CliRunner

import edgewise
from edgewise import geometry, synthetic
from edgewise.measuring.accuracy import overlaps
from edgewise.pretrained import masks, weights
from edgewise.webapp.cli import main


@pytest.fixture(scope="module")
def stones():
    return synthetic.pebbles((160, 160), 0)


@pytest.fixture
def taught(client, project, upload, draw, stones):
    """The id of an image with four outlines, in a project whose full model has SAM as its partner."""
    client.patch(f"/api/projects/{project['id']}", json={"settings": {"pretrained": "on"}})
    image_id = upload(stones[0], "stones.png").json["id"]
    draw(synthetic.rough_tracings(stones[1], 4), image_id)
    assert client.get(f"/api/projects/{project['id']}/model").status_code == 200
    return image_id


def proposals(client, image_id, wait=20):
    return client.get(f"/api/images/{image_id}/proposals", query_string={"wait": wait}).json


def test_a_draft_shows_while_sam_works_and_an_edit_keeps_sam_and_needs_no_draft(
    client, project, upload, taught, draw, stones, settle, status, monkeypatch
):
    pixels, may_go_on, find = synthetic.pebbles((160, 160), 1)[0], threading.Event(), masks._find
    monkeypatch.setattr(masks, "_find", lambda *job: may_go_on.wait(60) and find(*job))
    unseen = upload(pixels, "unseen.png").json["id"]
    draft = proposals(client, unseen)
    assert draft["pending"] == 1
    assert draft["proposals"]

    may_go_on.set()
    refined = proposals(client, unseen)
    assert refined["pending"] == 0
    shown = geometry.rasterize(
        [shapely.geometry.shape(each["geometry"]) for each in refined["proposals"]], (160, 160)
    )
    labels = edgewise.load_model(io.BytesIO(client.get(f"/api/projects/{project['id']}/model").data)).segment(
        pixels
    )
    assert len(overlaps(labels, shown).matches(0.9)) == labels.max() == len(np.unique(shown)) - 1

    draw(synthetic.rough_tracings(stones[1], 5)[4:], taught)
    settle()
    model = status()["model"]
    assert (model["quick"], model["description"]["pretrained"]) == (True, "used")
    assert proposals(client, taught)["pending"] == 0


def test_without_weights_the_model_says_that_our_learner_works_alone(
    client, project, draw, tracings, settle, status, monkeypatch, tmp_path
):
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    client.patch("/api/projects/1", json={"settings": {"pretrained": "auto"}})
    draw(tracings)
    settle()
    assert client.get(f"/api/projects/{project['id']}/model").status_code == 200
    assert "could not be had" in status()["model"]["description"]["in_use"]


def test_a_model_that_lacks_its_weights_is_refused_once_and_an_edit_does_without(
    client, project, upload, taught, draw, stones, settle, status, monkeypatch, tmp_path, run_job
):
    (model := tmp_path / "m.edgewise").write_bytes(client.get(f"/api/projects/{project['id']}/model").data)
    settle()
    assert not status()["lacks_weights"]
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))
    assert status()["lacks_weights"]

    upload(synthetic.pebbles((96, 96), 2)[0], "unseen.png")
    assert "This model needs the weights" in run_job("segment")["error"]

    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", stones[0])
    run = CliRunner().invoke(main, ["segment", str(model), str(tmp_path), "-o", str(tmp_path / "found")])
    assert run.exit_code == 1
    assert run.output.startswith("Error: This model needs the weights") and run.output.count("\n") == 1
    assert not (tmp_path / "found").exists()

    draw(synthetic.rough_tracings(stones[1], 5)[4:], taught)
    settle()
    assert proposals(client, taught)["proposals"]
    assert not status()["lacks_weights"]
