import io

import numpy as np
import pytest
import tifffile

from edgewise.webapp.database import writing
from edgewise.webapp.services import images, projects
from edgewise.webapp.services.annotating import annotations, snapping
from edgewise.webapp.services.learning import training


def test_an_addition_tops_the_model_up_and_an_undo_brings_back_the_one_before(
    client, status, trainer, draw, tracings, settle
):
    draw(tracings[:7])
    settle()
    before = status()["model"]
    draw(tracings[7:8])
    settle()
    assert status()["model"]["outlines"] == 8
    assert status()["model"]["fingerprint"] != before["fingerprint"]
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status()["model"]["fingerprint"] == before["fingerprint"]
    assert trainer.runs == [("quick", 7)]


def test_the_quick_model_sees_outlines_however_many_empty_images_came_after(
    client, status, outline, upload, settle, monkeypatch
):
    monkeypatch.setattr(annotations, "_RECENT_IMAGES", 1)
    empty = upload(np.zeros((64, 64), np.uint8), "empty.png").json
    outline()
    client.post(f"/api/images/{empty['id']}/complete", json={"id": "all", "complete": True})
    settle()
    assert status()["training"]["state"] == "done"
    assert status()["model"]["revision"] == status()["revision"]


def test_what_is_learned_from_follows_each_commit_and_no_edit_that_failed(client, untrained, draw, tracings):
    draw(tracings[:3])
    project, row = projects.get(1), images.get(1)
    first, second, third = annotations.load(row)
    with pytest.raises(ZeroDivisionError), writing():
        annotations.store(row, {first: None})
        assert list(annotations.load(row)) == [second, third]
        raise ZeroDivisionError
    with writing():
        annotations.store(row, {second: None})
    assert list(annotations.load(row)) == [first, third]
    assert annotations.recent_training_set(project)[1] == annotations.training_set(project)[1]


@pytest.fixture
def channels(client, project, scene):
    """The id of an image whose three channels can also be read as planes."""
    tifffile.imwrite(file := io.BytesIO(), np.stack([scene.image.pixels[..., 0]] * 3), imagej=True)
    data = {"file": (io.BytesIO(file.getvalue()), "three.tif")}
    return client.post("/api/projects/1/images", data=data).json["id"]


def test_outlines_stay_on_the_first_plane_when_their_image_becomes_a_stack(
    client, untrained, draw, channels, tracings
):
    draw(tracings[:2], channels)
    draw(tracings[2:3], channels)
    client.post(f"/api/images/{channels}/undo", json={"id": "back"})
    assert client.patch(f"/api/images/{channels}", json={"axes": "ZYX", "plane": 2}).json["outlines"] == 0
    client.post(f"/api/images/{channels}/redo", json={"id": "forth"})
    assert [each.plane for each in annotations.training_set(projects.get(1))[1][0]] == [0, 0, 0]


def test_fine_tuning_follows_the_user_to_another_plane(
    client, status, trainer, draw, channels, tracings, settle
):
    client.patch(f"/api/images/{channels}", json={"axes": "ZYX"})
    draw(tracings[:7], channels)
    settle()
    client.patch(f"/api/images/{channels}", json={"plane": 1, "name": "renamed.tif"})
    draw(tracings[7:8], channels)
    settle()
    assert (status()["model"]["outlines"], trainer.runs) == (8, [("quick", 7)])


def test_a_training_that_starts_while_a_tracing_is_being_snapped_leaves_it_out(
    status, trainer, draw, tracings, settle, monkeypatch
):
    def train_and_then_snap(*arguments, snap=snapping.snap_stored):
        training.train_quick(1)
        return snap(*arguments)

    monkeypatch.setattr(snapping, "snap_stored", train_and_then_snap)
    for some in tracings[:7], tracings[7:8]:
        draw(some)
        settle()
    assert (status()["model"]["outlines"], trainer.runs) == (8, [("quick", 7)])


def test_deleting_an_early_outline_tops_the_model_up(client, status, trainer, draw, tracings, settle):
    first = draw(tracings[:8])["annotations"][0]
    settle()
    deleted = [{"id": first["id"], "revision": first["revision"]}]
    client.post("/api/images/1/changes", json={"id": "delete", "deleted": deleted})
    settle()
    assert (status()["model"]["outlines"], trainer.runs) == (7, [("quick", 8)])
