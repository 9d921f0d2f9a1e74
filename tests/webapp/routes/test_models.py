import io

from edgewise.webapp.services import jobs, projects
from edgewise.webapp.services.learning import training


def test_named_and_downloaded_versions_outlast_pruning(client, trainer, outline, settle, tmp_path):
    for number in range(1, 9):
        outline()
        settle()
        if number == 2:
            client.patch("/api/models/1", json={"name": "first"})
            client.get("/api/models/2/file")
    assert [each["number"] for each in client.get("/api/projects/1/models").json] == [8, 7, 6, 2, 1]
    assert len(list((tmp_path / "workspace/models").iterdir())) == 5


def test_a_restored_version_stays_until_training_is_resumed(client, status, trainer, outline, settle):
    for _ in range(2):
        outline()
        settle()
    client.post("/api/models/1/restore")
    outline()
    settle()
    assert (status()["model"]["id"], status()["auto_train"]) == (1, False)
    client.post("/api/projects/1/train")
    settle()
    assert status()["model"]["outlines"] == 3


def test_an_uploaded_model_downloads_unchanged_and_a_damaged_one_is_refused(
    client, status, held_model, model_path
):
    assert client.get("/api/projects/1/model").data == model_path.read_bytes()
    cut = io.BytesIO(model_path.read_bytes()[:-40])
    assert client.post("/api/projects/1/models", data={"file": (cut, "cut.edgewise")}).status_code == 422
    assert status()["model"]["id"] == held_model["id"]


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


def test_a_patch_resumes_training_after_a_restore(client, status, trainer, outline, settle):
    for _ in range(2):
        outline()
        settle()
    client.post("/api/models/1/restore")
    client.patch("/api/projects/1", json={"auto_train": True})
    settle()
    assert status()["model"]["outlines"] == 2


def test_resuming_refines_an_uploaded_model_also_after_a_restore_and_in_an_archive(
    client, status, held_model, draw, tracings, settle, archived_copy
):
    def after(method, path):
        assert client.open(f"/api/{path}", method=method).status_code < 300
        settle()
        return status()["model"]["outlines"], status()["base"] and status()["base"]["id"]

    draw(tracings[:2])
    assert after("POST", "projects/1/train") == (10, held_model["id"])
    refined = status()["model"]
    assert refined["description"]["built_on"]["fingerprint"] == held_model["fingerprint"]
    assert after("DELETE", "projects/1/base") == (2, None)
    assert after("POST", f"models/{refined['id']}/restore") == (10, held_model["id"])

    copy = archived_copy()
    assert client.get(f"/api/projects/{copy['id']}/status").json["base"]["name"] == held_model["name"]


def test_resuming_is_refused_where_it_would_lose_the_uploaded_model(client, status, held_model):
    client.patch("/api/projects/1", json={"settings": {"method": "forest"}})
    answer = client.post("/api/projects/1/train")
    assert answer.status_code == 422 and "start afresh" in answer.text
    assert (status()["model"]["id"], status()["auto_train"]) == (held_model["id"], False)
