import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from shapely import LineString, box

import edgewise
from edgewise.annotations import Annotation
from webapp.services import annotations, fitting, guidance, jobs, projects, snapping, training


class Trainer:
    """Stands in for training, to test when it runs. A run lasts for as long as its kind is in `stalled`."""

    def __init__(self, model):
        self.model, self.runs, self.stalled, self.started = model, [], set(), threading.Semaphore(0)

    def __call__(self, images, annotations, *, settings, quick, progress):
        kind, outlines = "quick" if quick else "full", sum(map(len, annotations))
        if kind in self.stalled:
            self.started.release()
        while kind in self.stalled:
            progress(0.5)
            time.sleep(0.005)
        self.runs.append((kind, outlines))
        return replace(self.model, quick=quick, outlines=outlines)


@pytest.fixture
def trainer(model, monkeypatch):
    monkeypatch.setattr(edgewise, "train", trainer := Trainer(model))
    monkeypatch.setattr(guidance, "assess", lambda *_: None)
    return trainer


@pytest.fixture
def outline(draw):
    return lambda: draw([Annotation(box(10, 10, 40, 40), origin="as_drawn")])


def status(client):
    return client.get("/api/projects/1/status").json


def test_tracing_trains_a_model_and_undoing_it_all_takes_it_away(client, draw, tracings, settle):
    assert "no model yet" in client.get("/api/projects/1/model").json["message"]
    draw(tracings)
    settle()
    assert (status(client)["model"]["outlines"], status(client)["training"]["state"]) == (8, "done")
    assert len(client.get("/api/images/1/proposals?wait=20").json["proposals"]) > 5
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status(client)["model"] is None


def test_a_running_quick_model_finishes_and_only_the_latest_request_follows(trainer, outline, settle):
    trainer.stalled.add("quick")
    outline()
    assert trainer.started.acquire(timeout=30)
    for _ in range(3):
        outline()
    trainer.stalled.clear()
    settle()
    assert trainer.runs == [("quick", 1), ("quick", 4)]


def test_the_full_model_comes_in_a_pause_and_gives_way_to_an_edit(
    client, trainer, outline, settle, monkeypatch
):
    monkeypatch.setattr(training, "PAUSE_SECONDS", 0.05)
    trainer.stalled.add("full")
    outline()
    assert trainer.started.acquire(timeout=30)
    outline()
    assert trainer.started.acquire(timeout=30)
    trainer.stalled.clear()
    settle()
    assert trainer.runs == [("quick", 1), ("quick", 2), ("full", 2)]
    assert status(client)["model"]["quick"] is False


def test_a_download_waits_for_the_full_model_and_trains_it_once(client, trainer, outline, settle):
    outline()
    settle()
    for _ in range(2):
        assert not edgewise.load_model(io.BytesIO(client.get("/api/projects/1/model").data)).quick
    assert trainer.runs == [("quick", 1), ("full", 1)]


def test_an_export_gets_a_full_model_even_if_a_newer_quick_one_arrives(client, trainer, outline, settle):
    outline()
    settle()
    trainer.stalled.add("full")
    with ThreadPoolExecutor() as pool:
        download = pool.submit(client.get, "/api/projects/1/model")
        assert trainer.started.acquire(timeout=30)
        outline()
        settle()
        trainer.stalled.clear()
    assert not edgewise.load_model(io.BytesIO(download.result().data)).quick
    assert status(client)["model"]["outlines"] == 2


def test_a_failed_training_says_so_and_keeps_the_last_model(client, trainer, outline, settle, monkeypatch):
    outline()
    settle()
    monkeypatch.setattr(edgewise, "train", lambda *_, **__: 1 / 0)
    assert outline()["outlines"] == 2
    settle()
    assert status(client)["model"]["outlines"] == 1
    assert "Nothing saved is lost" in status(client)["training"]["error"]
    assert client.get("/api/projects/1/model").status_code == 422
    monkeypatch.setattr(edgewise, "train", trainer)
    client.post("/api/projects/1/train")
    settle()
    assert status(client)["model"]["outlines"] == 2


def test_named_and_downloaded_versions_outlast_pruning(client, trainer, outline, settle, tmp_path):
    for number in range(1, 9):
        outline()
        settle()
        if number == 2:
            client.patch("/api/models/1", json={"name": "first"})
            client.get("/api/models/2/file")
    assert [each["number"] for each in client.get("/api/projects/1/models").json] == [8, 7, 6, 2, 1]
    assert len(list((tmp_path / "workspace/models").iterdir())) == 5


def test_a_restored_version_stays_until_training_is_resumed(client, trainer, outline, settle):
    for _ in range(2):
        outline()
        settle()
    client.post("/api/models/1/restore")
    outline()
    settle()
    assert (status(client)["model"]["id"], status(client)["auto_train"]) == (1, False)
    client.post("/api/projects/1/train")
    settle()
    assert status(client)["model"]["outlines"] == 3


def test_an_uploaded_model_downloads_unchanged_and_a_damaged_one_is_refused(client, held_model, model_path):
    assert client.get("/api/projects/1/model").data == model_path.read_bytes()
    cut = io.BytesIO(model_path.read_bytes()[:-40])
    assert client.post("/api/projects/1/models", data={"file": (cut, "cut.edgewise")}).status_code == 422
    assert status(client)["model"]["id"] == held_model["id"]


def test_an_addition_tops_the_model_up_and_an_undo_brings_back_the_one_before(
    client, trainer, draw, tracings, settle
):
    draw(tracings[:7])
    settle()
    before = status(client)["model"]
    draw(tracings[7:8])
    settle()
    assert status(client)["model"]["outlines"] == 8
    assert status(client)["model"]["fingerprint"] != before["fingerprint"]
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status(client)["model"]["fingerprint"] == before["fingerprint"]
    assert trainer.runs == [("quick", 7)]


def test_no_full_model_is_pruned_while_a_job_may_be_using_it(client, trainer, outline, settle):
    project, version = projects.get(1), lambda: training.final_version(project).number

    def trace_on(job, progress):
        while outline()["outlines"] < 20:
            pass
        kept = [outline() and version() for _ in range(9)]
        listed = [each["number"] for each in client.get("/api/projects/1/models").json]
        return {"lost": sorted(set(kept) - set(listed))}

    jobs.run(job := jobs.create(project, "segment", {}), trace_on, lambda _: None)
    assert job.result == {"lost": []}


def test_a_patch_resumes_training_after_a_restore(client, trainer, outline, settle):
    for _ in range(2):
        outline()
        settle()
    client.post("/api/models/1/restore")
    client.patch("/api/projects/1", json={"auto_train": True})
    settle()
    assert status(client)["model"]["outlines"] == 2


def test_the_quick_model_sees_outlines_however_many_empty_images_came_after(
    client, outline, upload, settle, monkeypatch
):
    monkeypatch.setattr(fitting, "_QUICK_IMAGES", 1)
    empty = upload(np.zeros((64, 64), np.uint8), "empty.png").json
    outline()
    client.post(f"/api/images/{empty['id']}/complete", json={"id": "all", "complete": True})
    settle()
    assert status(client)["training"]["state"] == "done"
    assert status(client)["model"]["revision"] == status(client)["revision"]


def test_an_open_piece_alone_keeps_no_model(client, trainer, draw, outline, settle):
    draw([Annotation(LineString([(60, 60), (90, 70)]), "boundary", "as_drawn")])
    outline()
    settle()
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status(client)["model"] is None


def test_the_snapper_learns_from_a_few_tracings_among_many_imported_outlines(
    untrained, draw, tracings, settle
):
    draw([Annotation(box(2 * n, 0, 2 * n + 2, 4), origin="imported") for n in range(70)])
    settle()
    draw(tracings[:2])
    settle()
    assert snapping.snapper(projects.get(1)).look is not None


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


def test_a_top_up_follows_the_user_to_another_plane(client, trainer, draw, channels, tracings, settle):
    client.patch(f"/api/images/{channels}", json={"axes": "ZYX"})
    draw(tracings[:7], channels)
    settle()
    client.patch(f"/api/images/{channels}", json={"plane": 1, "name": "renamed.tif"})
    draw(tracings[7:8], channels)
    settle()
    assert (status(client)["model"]["outlines"], trainer.runs) == (8, [("quick", 7)])
