import threading
import time

import pytest

from edgewise.webapp import close_app, create_app
from edgewise.webapp.services import jobs, projects


@pytest.fixture
def gate(monkeypatch):
    """Jobs of the kind "wait" report half their progress, and end when this is set."""
    gate = threading.Event()

    def wait(job, progress):
        while not gate.wait(0.005):
            progress(0.5)
        return {"attempts": job.attempts}

    monkeypatch.setitem(jobs._handlers, "wait", wait)
    return gate


def until(job_id, **fields):
    deadline = time.monotonic() + 30
    while (job := jobs.describe(jobs.get(job_id))).model_dump(include=set(fields)) != fields:
        assert time.monotonic() < deadline, job
        time.sleep(0.005)
    return job


def test_running_and_queued_jobs_can_be_cancelled(client, project, gate):
    ids = [jobs.submit(projects.get(1), "wait", number=number).id for number in (1, 2, 3, 3)]
    assert ids == [1, 2, 3, 3]
    until(1, progress=0.5)
    assert len(client.get("/api/projects/1/status").json["jobs"]) == 3
    for id in 3, 1:
        client.post(f"/api/jobs/{id}/cancel")
        until(id, state="cancelled")
    gate.set()
    until(2, state="done")
    assert client.get("/api/jobs/2/file").status_code == 404


@pytest.mark.parametrize(("stops", "state"), [(1, "done"), (3, "failed")])
def test_an_interrupted_job_starts_again_but_not_for_ever(tmp_path, gate, stops, state):
    for stop in range(stops):
        app = create_app(tmp_path)
        with app.app_context():
            if not stop:
                jobs.submit(projects.create("a"), "wait")
            until(1, progress=0.5)
        close_app(app)
    gate.set()
    app = create_app(tmp_path)
    with app.app_context():
        until(1, state=state)
    close_app(app)
