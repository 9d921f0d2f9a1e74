import io
from concurrent.futures import ThreadPoolExecutor

from shapely import LineString, box

import edgewise
from edgewise.annotations import Annotation
from edgewise.webapp.services import projects
from edgewise.webapp.services.annotating import snapping
from edgewise.webapp.services.learning import training


def test_tracing_trains_a_model_and_undoing_it_all_takes_it_away(client, status, draw, tracings, settle):
    assert "no model yet" in client.get("/api/projects/1/model").json["message"]
    draw(tracings)
    settle()
    assert (status()["model"]["outlines"], status()["training"]["state"]) == (8, "done")
    assert len(client.get("/api/images/1/proposals?wait=20").json["proposals"]) > 5
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status()["model"] is None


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
    status, trainer, outline, settle, monkeypatch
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
    assert status()["model"]["quick"] is False


def test_a_download_waits_for_the_full_model_and_trains_it_once(client, trainer, outline, settle):
    outline()
    settle()
    for _ in range(2):
        assert not edgewise.load_model(io.BytesIO(client.get("/api/projects/1/model").data)).quick
    assert trainer.runs == [("quick", 1), ("full", 1)]


def test_an_export_gets_a_full_model_even_if_a_newer_quick_one_arrives(
    client, status, trainer, outline, settle
):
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
    assert status()["model"]["outlines"] == 2


def test_a_failed_training_says_so_and_keeps_the_last_model(
    client, status, trainer, outline, settle, monkeypatch
):
    outline()
    settle()
    monkeypatch.setattr(edgewise, "train", lambda *_, **__: 1 / 0)
    assert outline()["outlines"] == 2
    settle()
    assert status()["model"]["outlines"] == 1
    assert "Nothing saved is lost" in status()["training"]["error"]
    assert client.get("/api/projects/1/model").status_code == 422
    monkeypatch.setattr(edgewise, "train", trainer)
    client.post("/api/projects/1/train")
    settle()
    assert status()["model"]["outlines"] == 2


def test_an_open_piece_alone_keeps_no_model(client, status, trainer, draw, outline, settle):
    draw([Annotation(LineString([(60, 60), (90, 70)]), "boundary", "as_drawn")])
    outline()
    settle()
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status()["model"] is None


def test_the_snapper_learns_from_a_few_tracings_among_many_imported_outlines(
    untrained, draw, tracings, settle
):
    draw([Annotation(box(2 * n, 0, 2 * n + 2, 4), origin="imported") for n in range(70)])
    settle()
    draw(tracings[:2])
    settle()
    assert snapping.latest_fit(projects.get(1)).snapper.statistics is not None


def test_a_new_pixel_size_of_a_traced_image_retrains(client, outline, trainer, settle):
    outline()
    settle()
    client.patch("/api/images/1", json={"pixel_size": {"x": 2, "y": 2, "unit": "mm"}})
    settle()
    assert trainer.runs == [("quick", 1)] * 2


def test_an_uploaded_model_serves_whenever_there_is_nothing_to_learn_from(
    client, held_model, trainer, outline, status, settle
):
    client.post("/api/projects/1/train")
    settle()
    assert status()["model"]["id"] == held_model["id"]
    assert client.get("/api/projects/1/model").status_code == 200
    outline()
    settle()
    assert status()["model"]["id"] != held_model["id"]
    client.post("/api/images/1/undo", json={"id": "back"})
    settle()
    assert status()["model"]["id"] == held_model["id"]


def test_only_a_return_to_the_default_snapping_is_said_to_snap_better(
    client, untrained, draw, tracings, status, settle
):
    def advice_for(selection):
        client.patch("/api/projects/1", json={"settings": {"selection": selection}})
        settle()
        return status()["resnap"]

    draw(tracings[:4])
    assert (advice_for("basic"), advice_for("none")) == (0, 0)
    client.post("/api/projects/1/resnap")
    settle()
    assert advice_for("auto") == 4
