import csv
import io
import json
import zipfile
from uuid import uuid4

import imageio.v3 as iio
import pytest
import shapely
from click.testing import CliRunner

from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.webapp.cli import main


class User:
    """Checks a project of two groups of an image each. Its model sees nothing of the objects' left third."""

    def __init__(self, client, upload, draw, job_file, folder):
        self.client, self.draw, self.job, self.truth = client, draw, job_file, {}
        for seed, name in enumerate(["a_1.png", "b_1.png"], 1):
            pixels, labels = synthetic.cells((448, 448), seed=seed)
            pixels[:, :150] = pixels[labels == 0].mean()
            iio.imwrite(folder / name, pixels.squeeze())
            self.truth[upload(pixels, name).json["id"]] = list(geometry.vectorize(labels).values())

    def frame(self):
        return self.client.post("/api/projects/1/checks/frame").json["frame"]

    def check(self, frames):
        """Outline the true objects in so many frames. Returns the last one."""
        for _ in range(frames):
            frame = self.frame()
            inside = [
                s for s in self.truth[frame["image_id"]] if shapely.box(*frame["box"]).covers(s.centroid)
            ]
            self.draw([Annotation(shape, origin="as_drawn") for shape in inside], frame["image_id"])
            model = self.client.get("/api/projects/1/status").json["model"]
            body = {"id": uuid4().hex, "box": frame["box"], "accept_model_id": model["id"]}
            assert self.client.post(f"/api/images/{frame['image_id']}/check", json=body).status_code == 200
        return frame

    def summary(self, project_id=1):
        return self.client.get(f"/api/projects/{project_id}/measurements").json["summary"]

    def numbers(self, project_id=1):
        checked = self.summary(project_id)["overall"]["checked"]
        return {each["name"]: (each["value"], each["low"], each["high"]) for each in checked}


@pytest.fixture
def user(client, held_model, image, upload, draw, job_file, tmp_path):
    client.delete(f"/api/images/{image['id']}")
    (tmp_path / "images").mkdir()
    return User(client, upload, draw, job_file, tmp_path / "images")


def test_checks_correct_the_count_and_a_model_that_learned_from_them_changes_nothing(user, client, settle):
    true_count = sum(map(len, user.truth.values()))
    unchecked = user.summary()["overall"]
    assert unchecked["status"].startswith("Not checked") and not unchecked["shows_sampling"]
    user.job("checks")
    user.check(12)
    before, score = user.numbers(), client.get("/api/projects/1/score").json["checked"]
    _, low, high = before["count"]
    assert unchecked["counts"]["counted"] < low <= true_count <= high
    assert score["frames"] == 12 and 0.4 < score["found"] / score["objects"] < 0.85

    client.delete("/api/projects/1/checks/frame")
    client.patch("/api/projects/1", json={"auto_train": True})
    settle()
    assert client.get("/api/projects/1/status").json["model"]["number"] > score["models"][0]
    assert user.numbers() == before
    assert client.get("/api/projects/1/score").json["checked"] == score


def test_learning_waits_while_frames_are_checked(user, client, trainer, status, settle):
    user.job("checks")
    user.frame()
    client.patch("/api/projects/1", json={"auto_train": True})
    user.check(2)
    settle()
    assert trainer.runs == []
    client.delete("/api/projects/1/checks/frame")
    settle()
    assert [kind for kind, _ in trainer.runs] == ["quick"]


def test_undo_hands_the_same_frame_out_again_and_starting_again_keeps_the_outlines(user, client):
    user.job("checks")
    last = user.check(8)
    assert user.numbers() and user.frame() != last
    client.post(f"/api/images/{last['image_id']}/undo", json={"id": uuid4().hex})
    assert not user.numbers() and user.frame() == last

    counts = user.summary()["overall"]["counts"]
    user.job("checks", again=True)
    overall = user.summary()["overall"]
    assert (overall["coverage"]["checked"], overall["counts"]) == (0, counts)


def test_only_a_drawn_frame_can_be_checked(user, client):
    user.job("checks")
    path = f"/api/images/{user.frame()['image_id']}/check"
    assert client.post(path, json={"id": uuid4().hex, "box": [0, 0, 9, 9]}).status_code == 409


def test_an_added_image_needs_frames_of_its_own(user, upload):
    user.job("checks")
    user.check(8)
    pixels, labels = synthetic.cells((256, 256), seed=5)
    user.truth[upload(pixels, "c_1.png").json["id"]] = list(geometry.vectorize(labels).values())
    assert not user.numbers()
    user.job("checks")
    user.check(2)
    assert user.numbers() and user.summary()["overall"]["coverage"]["checked"] == 10


def test_an_export_and_an_archive_give_the_same_numbers(user, client, tmp_path, archived_copy):
    client.put("/api/projects/1/measuring", json={"options": {"group_by": "{group}_*"}})
    user.job("checks")
    user.check(17)
    table = user.job("measure", file="checks.csv")
    rows = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
    pairs = {(row["group"], row["minus"]) for row in rows}
    assert pairs == {("All images", ""), ("a", ""), ("b", ""), ("a", "b")}

    zipfile.ZipFile(io.BytesIO(user.job("exports", formats=["geojson"]))).extractall(tmp_path / "export")
    arguments = [tmp_path / "images", "--labels", tmp_path / "export", "-o", tmp_path / "out"]
    ran = CliRunner().invoke(main, ["measure", *map(str, arguments), "--group-by", "{group}_*"])
    assert "Checked on 17 of" in ran.output and "Objects, checked: " in ran.output
    assert (tmp_path / "out" / "checks.csv").read_bytes() == table
    assert "a − b" in (tmp_path / "out" / "report.html").read_text("utf-8")
    groups = list(csv.DictReader((tmp_path / "out" / "groups.csv").open(encoding="utf-8-sig")))
    assert groups[0]["checked_count"] == rows[0]["checked"]

    assert user.numbers(archived_copy()["id"]) == user.numbers()

    exported = tmp_path / "export" / "a_1.geojson"
    document = json.loads(exported.read_text())
    document["edgewise_aside"][0]["feature"]["properties"]["edgewise"]["baseline"]["objects"]["x"].pop()
    exported.write_text(json.dumps(document))
    ran = CliRunner().invoke(main, ["measure", *map(str, arguments)])
    assert ran.exit_code == 1 and "rows differ in length" in ran.output
