"""Whatever happens to the disk or the folder, the user is told, and nothing that was saved is harmed."""

import json
import os
import shutil
import socket
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from shapely import box
from sqlalchemy import event

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.measuring.accuracy import overlaps
from edgewise.runtime.progress import silent
from edgewise.webapp import close_app, create_app, migrating, serving
from edgewise.webapp.database import db
from edgewise.webapp.services import jobs, projects
from tests.app_client import opened

FIXTURE = Path(__file__).parent / "first_version"
OUTLINE = Annotation(box(5, 5, 30, 30), origin="as_drawn")
EDIT = {
    "id": "late",
    "created": [{"id": "b", "origin": "as_drawn", "geometry": box(9, 9, 50, 50).__geo_interface__}],
}


@pytest.fixture
def closed(app, untrained, draw, settle):
    """The folder of a stopped server, with one outline in it."""
    draw([OUTLINE])
    settle()
    close_app(app)
    return app.config["WORKSPACE"].root


def execute(database, sql):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(sql).fetchall()


@contextmanager
def disk_full():
    """No file of this process can grow."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_moved_workspace_without_its_cache_opens_with_its_history(closed, tmp_path):
    shutil.rmtree(closed / "cache", ignore_errors=True)
    with opened(closed.rename(tmp_path / "moved ? 100% é")) as client:
        assert client.get("/api/images/1/thumbnail").status_code == 200
        assert client.post("/api/images/1/undo", json={"id": "back"}).json["outlines"] == 0


def test_cache_files_that_a_power_cut_tore_are_made_again(closed):
    def look():
        with opened(closed) as client:
            return [client.get(f"/api/images/1/{route}").data for route in ("thumbnail", "measurements")]

    before = look()
    thumbnail, measurement = sorted((closed / "cache").rglob("*.*"), key=lambda path: path.suffix)
    thumbnail.write_bytes(b"")
    measurement.write_bytes(measurement.read_bytes()[:-100] + bytes(100))
    assert look() == before


def test_a_workspace_of_the_first_version_opens_with_the_same_results(tmp_path):
    with opened(shutil.copytree(FIXTURE / "workspace", tmp_path / "old")) as client:
        client.patch("/api/projects/1", json={"auto_train": False})
        labels = iio.imread(client.get("/api/images/1/export?format=png&proposals=false").data)
        assert np.array_equal(labels, iio.imread(FIXTURE / "labels.png"))
        assert client.get("/api/images/1").json["pixel_size"] == {"x": 0.5, "y": 0.5, "unit": "µm"}
        (restored,) = client.post("/api/images/1/undo", json={"id": "back"}).json["annotations"]
        assert (restored["origin"], restored["tracing"]["type"]) == ("snapped", "LineString")


def test_a_workspace_of_the_first_version_keeps_its_model_and_what_that_proposes(tmp_path):
    with opened(shutil.copytree(FIXTURE / "workspace", tmp_path / "old")) as client:
        labels = iio.imread(client.get("/api/images/1/export?format=png").data)
        pairs = overlaps(iio.imread(FIXTURE / "proposed_labels.png"), labels)
        assert (pairs.iou > 0.98).sum() == len(pairs.true_ids) == len(pairs.found_ids) > 2
        assert [each["name"] for each in client.get("/api/projects/1/models").json] == ["First"]
        assert [job["state"] for job in client.get("/api/projects/1/jobs").json] == ["done"]
        assert client.get("/api/projects/1/score").json["headline"] == "2 of 2 traced objects found"
        assert client.get("/api/projects/1/guidance").status_code == 200
        assert client.get("/api/projects/1/measuring").json["options"]["border"] == "drop"


def test_a_missing_image_keeps_its_outlines_and_can_be_added_again(closed):
    (original,) = (closed / "images").iterdir()
    away = original.rename(closed.parent / "scene.png")
    with opened(closed) as client:
        assert "scene.png is missing" in client.get("/api/images/1/tiles/0/0/0").json["message"]
        assert client.get("/api/images/1/annotations").json["outlines"] == 1
        assert (
            client.post("/api/projects/1/images", data={"file": (away.open("rb"), away.name)}).json["id"] == 1
        )
        assert client.get("/api/images/1/tiles/0/0/0").status_code == 200


def test_a_full_disk_refuses_writes_but_still_shows_everything(
    client, held_model, draw, upload, scene, settle, tmp_path
):
    draw([OUTLINE])
    client.get("/api/images/1/proposals?wait=20")
    settle()
    with disk_full():
        refused = [
            client.post("/api/images/1/changes", json=EDIT),
            upload(scene.image.pixels[::-1], "new.png"),
        ]
        shown = [client.get(f"/api/images/1/{route}") for route in ("annotations", "thumbnail")]
    assert [(each.status_code, "full" in each.json["message"]) for each in refused] == [(507, True)] * 2
    assert [each.status_code for each in shown] == [200, 200]
    assert len(list((tmp_path / "workspace/images").iterdir())) == 1
    assert client.post("/api/images/1/changes", json=EDIT).json["outlines"] == 2


def test_a_job_that_a_full_disk_kept_from_starting_can_be_asked_for_again(client, untrained, image, run_job):
    job = jobs.create(projects.get(1), "archive", {})
    with disk_full():
        jobs.run(job, lambda *_: {}, silent)
    assert "full" in client.get("/api/jobs/1").json["error"]
    assert run_job("archive")["state"] == "done"


def test_a_database_that_turns_read_only_says_so(client, untrained, draw):
    draw([OUTLINE])
    event.listen(db.engine, "checkout", lambda connection, *_: connection.execute("PRAGMA query_only=ON"))
    answer = client.post("/api/images/1/changes", json=EDIT)
    assert (answer.status_code, "permissions" in answer.json["message"]) == (507, True)
    assert client.get("/api/images/1/annotations").json["outlines"] == 1


@pytest.mark.skipif(os.name != "posix", reason="a folder's mode means nothing on Windows")
def test_a_read_only_folder_is_refused_in_words(tmp_path):
    tmp_path.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Permissions do not bind root.
    try:
        with pytest.raises(InputError, match="check its permissions"):
            create_app(tmp_path / "new")
    finally:
        os.seteuid(user)
        tmp_path.chmod(0o755)


def test_a_second_server_is_refused_and_the_first_goes_on(app, client):
    with pytest.raises(InputError, match="another Edgewise server"):
        create_app(app.config["WORKSPACE"].root)
    assert client.post("/api/projects", json={"name": "a"}).status_code == 201


def test_a_port_in_use_is_refused_and_frees_the_workspace(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="is in use"):
        serving.serve(tmp_path, "127.0.0.1", taken.getsockname()[1], open_browser=False)
    close_app(create_app(tmp_path))


@pytest.mark.parametrize("cause", ["newer Edgewise", "not a database"])
def test_a_database_that_cannot_be_understood_is_refused_untouched(closed, cause):
    database = closed / "edgewise.sqlite"
    execute(database, "UPDATE alembic_version SET version_num = 'future'")
    if cause == "not a database":
        database.write_bytes(b"something else" * 100)
    before = database.read_bytes()
    with pytest.raises(InputError, match=cause):
        create_app(closed)
    assert database.read_bytes() == before


@pytest.fixture
def next_migration(tmp_path, monkeypatch):
    def add(last_line):
        scripts = shutil.copytree(migrating.SCRIPTS, tmp_path / "migrations")
        monkeypatch.setattr(migrating, "SCRIPTS", scripts)
        (scripts / "versions/next.py").write_text(
            "import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = 'next', '0002'\n"
            "def upgrade():\n"
            "    with op.batch_alter_table('image', recreate='always') as image:\n"
            "        image.add_column(sa.Column('extra', sa.Integer()))\n"
            f"    {last_line}\n"
        )

    return add


def test_a_migration_is_preceded_by_a_backup(closed, next_migration):
    next_migration("pass")
    with opened(closed) as client:
        assert len(client.get("/api/images/1/annotations").json["annotations"]) == 1
    (backup,) = (closed / "backups").iterdir()
    assert execute(backup, "SELECT version_num, count(*) FROM alembic_version, annotation") == [("0002", 1)]


def test_a_failed_migration_changes_nothing(closed, next_migration):
    before = execute(closed / "edgewise.sqlite", "SELECT sql FROM sqlite_master")
    next_migration("1 / 0")
    with pytest.raises(ZeroDivisionError):
        create_app(closed)
    assert execute(closed / "edgewise.sqlite", "SELECT sql FROM sqlite_master") == before


def test_the_migrations_give_the_tables(app):
    command.check(
        Config(migrating.SCRIPTS / "alembic.ini", attributes={"database": app.config["WORKSPACE"].database})
    )


def test_a_stack_of_the_first_version_has_each_plane_summed_up(tmp_path):
    old = shutil.copytree(FIXTURE / "workspace", tmp_path / "old")
    with closing(sqlite3.connect(old / "edgewise.sqlite")) as database, database:
        outlines, width, height = database.execute("SELECT outlines, width, height FROM image").fetchone()
        database.executescript(
            "UPDATE image SET planes = 3; UPDATE annotation SET plane = 2;UPDATE sqlite_sequence SET seq = 70"
        )
        database.execute(
            'INSERT INTO annotation (image_id, id, revision, "order", kind, origin, plane, geometry)'
            " VALUES (1, 'all', 1, 99, 'complete', 'as_drawn', 0, ?)",
            [box(0, 0, width, height).wkb],
        )
    with opened(old) as client:
        (image,) = client.get("/api/projects/1/images").json
    assert (image["outlines"], image["complete"], image["annotated_planes"]) == (0, True, [0, 2])
    assert image["stack_outlines"] == outlines > 0
    assert execute(old / "edgewise.sqlite", "SELECT seq FROM sqlite_sequence WHERE name = 'image'") == [(70,)]


@pytest.mark.parametrize(("min_size", "border"), [(None, "count"), (3, "keep")])
def test_rules_that_the_first_version_stored_unchosen_get_todays_border_rule(tmp_path, min_size, border):
    old = shutil.copytree(FIXTURE / "workspace", tmp_path / "old")
    options = {"size": "equivalent_diameter", "weight": "number", "border": "keep", "min_size": min_size}
    with closing(sqlite3.connect(old / "edgewise.sqlite")) as database, database:
        database.execute("UPDATE project SET measuring = ?", [json.dumps({"options": options})])
    with opened(old) as client:
        assert client.get("/api/projects/1/measuring").json["options"]["border"] == border
