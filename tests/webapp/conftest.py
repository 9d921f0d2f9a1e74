"""A server on a fresh workspace, with a project that holds the shared scene."""

import io
import threading
import time
from dataclasses import replace
from itertools import product
from uuid import uuid4

import imageio.v3 as iio
import pytest
import tifffile
from shapely import box
from shapely.geometry import mapping

import edgewise
from edgewise.annotations import Annotation
from edgewise.webapp import close_app, create_app, scheduler, state
from edgewise.webapp.services.annotating import resnapping
from edgewise.webapp.services.learning import guidance, training


@pytest.fixture
def app(tmp_path, monkeypatch):
    """Tests run inside its context. The user never pauses, so only a test that asks gets a full model."""
    monkeypatch.setattr(training, "PAUSE_SECONDS", 3600)
    monkeypatch.setattr(scheduler, "_LULL", 0.01)
    monkeypatch.setattr(resnapping, "REFIT_DELAY", 0)
    app = create_app(tmp_path / "workspace")
    with app.app_context():
        yield app
    close_app(app)


@pytest.fixture
def client(app):
    """Sends the token. Each request has a context and a session of its own, as on a real server."""

    class Client(app.test_client().__class__):
        def open(self, *args, **kwargs):
            with app.app_context():
                return super().open(*args, **kwargs)

    client = Client(app, app.response_class)
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {app.config['TOKEN']}"
    return client


@pytest.fixture
def project(client):
    """It does without SAM, which is slow, unless a test asks for it."""
    return client.post("/api/projects", json={"name": "Nuclei", "settings": {"pretrained": "off"}}).json


@pytest.fixture
def upload(client, project):
    """Adds an array to the project as an image file, and gives the response."""

    def upload(pixels, name="scene.png", **fields):
        data = iio.imwrite("<bytes>", pixels.squeeze(), extension="." + name.rsplit(".")[-1])
        return client.post(
            f"/api/projects/{project['id']}/images", data={"file": (io.BytesIO(data), name), **fields}
        )

    return upload


@pytest.fixture
def upload_stack(client, project):
    """Adds an array to the project as an ImageJ TIFF with these axes, and gives the image."""

    def upload_stack(pixels, name="stack.tif", axes="ZYX"):
        tifffile.imwrite(file := io.BytesIO(), pixels, imagej=True, metadata={"axes": axes})
        return client.post("/api/projects/1/images", data={"file": (io.BytesIO(file.getvalue()), name)}).json

    return upload_stack


@pytest.fixture
def image(upload, scene):
    return upload(scene.image.pixels).json


@pytest.fixture
def draw(client, image):
    """Sends annotations as one change set, to `image` unless told otherwise, and gives the answer."""

    def draw(annotations, image_id=image["id"]):
        created = [
            {"id": uuid4().hex, "kind": each.kind, "origin": each.origin, "geometry": mapping(each.geometry)}
            for each in annotations
        ]
        response = client.post(
            f"/api/images/{image_id}/changes", json={"id": uuid4().hex, "created": created}
        )
        assert response.status_code == 200, response.json
        return response.json

    return draw


@pytest.fixture
def settle(app):
    """Waits until no background work is running or about to."""

    def settle():
        assert state.scheduler().wait_until_idle(120, horizon=5), "the background work never ended"

    return settle


@pytest.fixture
def run_job(client, settle):
    """Starts one of the project's jobs, such as "exports", and gives it as it has ended."""

    def run_job(route, **body):
        started = client.post(f"/api/projects/1/{route}", json=body)
        assert started.status_code == 202, started.json
        settle()
        return client.get(f"/api/jobs/{started.json['id']}").json

    return run_job


@pytest.fixture
def job_file(client, run_job):
    """The same for a job that must succeed, and gives the bytes of its file."""

    def job_file(route, **body):
        job = run_job(route, **body)
        assert job["state"] == "done", job
        return client.get(f"/api/jobs/{job['id']}/file", buffered=True).data

    return job_file


@pytest.fixture
def archived_copy(client, job_file):
    """Packs the project, unpacks it as a new one, and gives that."""
    return lambda: client.post("/api/archives", data={"file": (io.BytesIO(job_file("archive")), "a")}).json


@pytest.fixture
def untrained(client, project):
    """Turns training off, for tests that need no model."""
    client.patch(f"/api/projects/{project['id']}", json={"auto_train": False})


@pytest.fixture
def held_model(client, project, model_path):
    """Uploads the shared model, which also turns training off."""
    return client.post(f"/api/projects/{project['id']}/models", data={"file": model_path.open("rb")}).json


class Trainer:
    """Stands in for training, to test when it runs. A run lasts for as long as its kind is in `stalled`."""

    def __init__(self, model):
        self.model, self.runs, self.stalled, self.started = model, [], set(), threading.Semaphore(0)

    def __call__(self, images, annotations, *, base, settings, classes, quick, progress):
        kind, outlines = "quick" if quick else "full", sum(map(len, annotations))
        if kind in self.stalled:
            self.started.release()
        while kind in self.stalled:
            progress(0.5)
            time.sleep(0.005)
        self.runs.append((kind, outlines))
        return replace(self.model, settings=settings, quick=quick, outlines=outlines)


@pytest.fixture
def trainer(model, monkeypatch):
    monkeypatch.setattr(edgewise, "train", trainer := Trainer(model))
    monkeypatch.setattr(guidance, "assess", lambda *_: None)
    return trainer


@pytest.fixture
def outline(draw):
    """Draws a square in a new place each time."""
    corners = product(range(10, 220, 15), repeat=2)
    return lambda: draw(
        [Annotation(box(*(corner := next(corners)), corner[0] + 30, corner[1] + 30), origin="as_drawn")]
    )


@pytest.fixture
def status(client):
    return lambda: client.get("/api/projects/1/status").json
