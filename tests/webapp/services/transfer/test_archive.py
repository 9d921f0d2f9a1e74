import hashlib
import io
import json
import zipfile

import numpy as np
import pytest
import shapely

from edgewise.annotations import Annotation
from edgewise.guidance.held_out import Score
from edgewise.runtime.progress import silent
from edgewise.webapp import close_app, create_app
from edgewise.webapp.database import writing
from edgewise.webapp.services import images, models, projects
from edgewise.webapp.services.annotating import annotations
from edgewise.webapp.services.imaging import pixels
from edgewise.webapp.services.learning import guidance
from edgewise.webapp.services.transfer import archive
from edgewise.webapp.workspace import workspace


@pytest.fixture
def packed(client, project, image, draw, upload, tracings, model_path, job_file):
    """The archive of a project with outlines, a model, and a second image that is in the bin."""
    address = f"/api/projects/{project['id']}"
    client.post(f"{address}/models", data={"file": (io.BytesIO(model_path.read_bytes()), "kept.edgewise")})
    draw([*tracings[:3], tracings[-1], Annotation(shapely.box(1, 1, 30, 9), "excluded", "as_drawn")])
    scale = {"x": 0.5, "y": 0.25, "unit": "µm"}
    client.patch(
        f"/api/images/{image['id']}", json={"name": "../=1+1.png", "group": "A", "pixel_size": scale}
    )
    client.patch(address, json={"settings": {"seed": 7}})
    client.delete(f"/api/images/{upload(np.zeros((8, 8), np.uint8)).json['id']}")
    return job_file("archive")


def contents(project):
    (row,) = images.listing(project)
    drawn = [vars(each) | {"geometry": each.geometry.normalize()} for each in annotations.load(row).values()]
    return (
        (project.name, project.settings, project.auto_train),
        (row.name, row.group, row.pixel_size, row.display, row.outlines, pixels.path_of(row).read_bytes()),
        drawn,
        (models.current(project.id).name, models.load(models.current(project.id)).fingerprint),
    )


def members_of(packed):
    with zipfile.ZipFile(io.BytesIO(packed)) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return packed.getvalue()


def send(client, packed):
    return client.post("/api/archives", data={"file": (io.BytesIO(packed), "a.edgewise-project")})


def test_another_workspace_gets_the_whole_project(packed, project, tmp_path):
    expected = contents(projects.get(project["id"]))
    other = create_app(tmp_path / "other")
    try:
        with other.app_context():
            assert contents(archive.unpack(io.BytesIO(packed))) == expected
    finally:
        close_app(other)


def test_the_score_comes_along(client, draw, tracings, settle, model, monkeypatch, archived_copy):
    monkeypatch.setattr("edgewise.train", lambda *_, **__: model)
    monkeypatch.setattr(guidance, "held_out_score", lambda *_, **__: Score(40, 40, 30, 22, 0.8, None, None))
    draw(tracings[:4])
    settle()
    guidance.assess(1, silent)
    archived_copy()
    original, copy = (client.get(f"/api/projects/{id}/score").json for id in (1, 2))
    assert "it found 8 fewer" in original["advice"]
    assert copy == original


def test_model_versions_keep_their_numbers_and_dates(client, project, model_path, archived_copy):
    for name in "first", "second":
        client.post("/api/projects/1/models", data={"file": (io.BytesIO(model_path.read_bytes()), name)})
    with writing():
        for version, number in zip(models.listing(projects.get(1)), (19, 7), strict=True):
            version.number = number
    archived_copy()
    original, copy = (
        [(each.number, each.name, each.created_at) for each in models.listing(projects.get(id))]
        for id in (1, 2)
    )
    assert copy == original
    assert [number for number, *_ in copy] == [19, 7]


def test_names_in_an_archive_never_become_paths(client, packed, tmp_path):
    response = send(client, zipped(members_of(packed) | {"../escaped": b"x", "images/../../escaped": b"x"}))
    assert (response.status_code, response.json["image_count"]) == (201, 1)
    assert not list(tmp_path.rglob("escaped"))


def test_a_bad_archive_is_refused_and_leaves_nothing(client, packed, monkeypatch):
    members = members_of(packed)
    manifest = json.loads(members["project.json"])
    (image,), (model,) = manifest["images"], manifest["models"]
    junk = hashlib.sha256(b"junk").hexdigest()

    def altered(**fields):
        added = {
            "project.json": json.dumps(manifest | fields),
            f"images/{junk}": b"junk",
            f"models/{junk}": b"junk",
        }
        return zipped(members | added)

    def state():
        kept = [path for folder in ("images", "models") for path in (workspace().root / folder).iterdir()]
        return client.get("/api/projects").json, sorted(kept)

    before = state()
    for cause, bad in [
        ("damaged", packed[: len(packed) // 2]),
        ("no project.json", zipped({"a": b""})),
        ("compressed", zipped(members, zipfile.ZIP_BZIP2)),
        ("altered", zipped(members | {f"images/{image['sha256']}": b"other"})),
        ("annotations", zipped(members | {"annotations/0.geojson": b'{"features": 3}'})),
        ("newer", altered(version=99, images=None)),
        ("sha256", altered(images=[image | {"sha256": "../token"}])),
        ("no images/", altered(images=[image | {"sha256": "0" * 64}])),
        ("not an image", altered(images=[image, image | {"sha256": junk}])),
        ("no plane", altered(images=[image | {"plane": 3}])),
        ("display", altered(images=[image | {"display": []}])),
        ("model", altered(models=[model | {"sha256": junk}])),
    ]:
        response = send(client, bad)
        assert response.status_code == 422
        assert cause in response.json["message"]
    monkeypatch.setattr(archive, "MAX_BYTES", 10**6)
    assert "too many bytes" in send(client, zipped(members | {"padding": bytes(10**7)})).json["message"]
    assert state() == before
