import csv
import io
import re
from functools import partial

import numpy as np
import PIL.Image
import pytest
import shapely
from click.testing import CliRunner

from edgewise.annotations import Annotation
from edgewise.webapp.cli import main
from edgewise.webapp.services import models
from edgewise.webapp.services.measuring import measure

SQUARES = [
    Annotation(shapely.box(x, y, x + side, y + side), origin="as_drawn")
    for x, y, side in [(0, 0, 10), (30, 30, 20), (90, 30, 40)]
]


@pytest.fixture
def choose(client, project):
    def choose(proposals=False, **options):
        return client.put(
            f"/api/projects/{project['id']}/measuring", json={"options": options, "proposals": proposals}
        )

    return choose


@pytest.fixture
def run(job_file):
    """Runs a measuring job, and gives its file."""
    return partial(job_file, "measure")


def set_scale(client, image, x, y, unit="µm"):
    client.patch(f"/api/images/{image['id']}", json={"pixel_size": {"x": x, "y": y, "unit": unit}})


def measured(client, image):
    return client.get(f"/api/images/{image['id']}/measurements").json


@pytest.mark.usefixtures("untrained")
def test_objects_carry_the_ids_of_their_outlines(client, image, draw, choose):
    ids = [each["id"] for each in draw(SQUARES)["annotations"]]
    choose(border="drop")
    answer = measured(client, image)
    assert (answer["ids"], answer["objects"]["area"]) == (ids[1:], [400, 1600])
    assert answer["marks"]["left_out"] == [[5, 5]]
    assert answer["summary"]["overall"]["counts"]["removed_border"] == 1


@pytest.mark.usefixtures("untrained")
@pytest.mark.parametrize(("pixel", "results"), [("um", "nm"), ("mm", "um")])
def test_microns_need_no_micro_sign(client, image, draw, choose, pixel, results):
    choose(unit=results)
    draw(SQUARES[:1])
    set_scale(client, image, 2, 2, pixel)
    assert measured(client, image)["objects"]["area"] == pytest.approx([4e8])


@pytest.mark.usefixtures("untrained")
def test_measurements_follow_edits_and_the_pixel_size(client, image, draw, choose):
    choose()
    draw(SQUARES[:1])
    assert measured(client, image)["objects"]["area"] == [100]
    draw(SQUARES[1:2])
    set_scale(client, image, 2, 2)
    assert measured(client, image)["objects"]["area"] == [400, 1600]
    set_scale(client, image, 2, 0.5)
    assert measured(client, image)["objects"]["min_feret"] == [5, 10]


@pytest.mark.usefixtures("untrained")
@pytest.mark.parametrize(("grains", "given"), [(64, True), (10, False)])
def test_the_grain_size_has_the_default_of_the_command_line(
    client, project, image, scene, draw, run, tmp_path, grains, given
):
    client.patch(f"/api/projects/{project['id']}", json={"settings": {"layout": "filled"}})
    squares = [shapely.box(x, y, x + 32, y + 32) for x in range(0, 256, 32) for y in range(0, 256, 32)]
    draw([Annotation(square, origin="as_drawn") for square in squares[:grains]])
    set_scale(client, image, 1, 1)
    assert measured(client, image)["summary"]["gives_grain_size"] == given

    PIL.Image.fromarray(scene.image.pixels[..., 0]).save(tmp_path / "scene.png")
    exported = client.get(f"/api/images/{image['id']}/export?format=geojson", buffered=True)
    (tmp_path / "scene.geojson").write_bytes(exported.data)
    paths = [str(tmp_path / "scene.png"), "--labels", str(tmp_path), "-o", str(tmp_path)]
    printed = CliRunner().invoke(main, ["measure", *paths, "--pixel-size=1um"]).output
    assert ("G, planimetric" in printed) == given
    assert (tmp_path / "groups.csv").read_bytes() == run(file="groups.csv")


@pytest.mark.parametrize("quick", [True, False])
def test_an_image_that_cannot_be_measured_is_named_and_stops_no_other(
    client, project, image, upload, scene, held_model, run, monkeypatch, quick
):
    if not quick:
        monkeypatch.setattr(measure, "_QUICK_TO_MEASURE", 0)
    upload(scene.image.pixels.repeat(3, axis=2) // np.uint8([1, 2, 3]), "a colour photo.png")
    table = csv.DictReader(io.StringIO(run(file="images.csv").decode("utf-8-sig")))
    assert [row["image"] for row in table] == ["scene.png"]
    answer = client.get(f"/api/projects/{project['id']}/measurements").json
    assert [each["id"] for each in answer["images"]] == [image["id"]]
    for text in answer["summary"]["notes"][0], run(file="report.html").decode():
        assert re.search(r"left out: a colour photo\.png \(.*channel", text)


@pytest.mark.usefixtures("untrained")
def test_a_download_is_of_the_plane_that_is_asked_for(run, upload_stack):
    upload_stack(np.zeros((2, 40, 40), np.uint8))
    (row,) = csv.DictReader(io.StringIO(run(file="images.csv", plane=1).decode("utf-8-sig")))
    assert row["plane"] == "1"


def test_an_image_without_objects_has_a_summary(client, image):
    assert measured(client, image)["summary"]["overall"]["counts"]["found"] == 0


@pytest.mark.usefixtures("untrained")
def test_much_work_waits_for_a_job(client, project, upload, scene, draw, choose, run, monkeypatch):
    monkeypatch.setattr(measure, "_QUICK_TO_MEASURE", 100_000)
    choose(group_by="folder")
    draw(SQUARES)
    draw(SQUARES[:1], upload(scene.image.pixels[::-1], "other.png", folder="treated").json["id"])
    address = f"/api/projects/{project['id']}/measurements"
    assert client.get(address).json["pending"] == 2
    run()
    groups = client.get(address).json["summary"]["groups"]
    assert [(pool["name"], pool["counts"]["counted"]) for pool in groups] == [
        ("(no group)", 3),
        ("treated", 1),
    ]


def test_images_of_one_name_are_told_apart_and_shared_folders_dropped(client, project, upload, scene, choose):
    choose(group_by="folder")
    for group in "control", "treated":
        upload(scene.image.pixels, "1.png", folder=f"cells/{group}")
    listed = client.get(f"/api/projects/{project['id']}/measurements").json["images"]
    assert [(each["name"], each["group"]) for each in listed] == [
        ("cells/control/1.png", "control"),
        ("cells/treated/1.png", "treated"),
    ]


def test_the_command_line_gives_the_same_tables(
    client, image, scene, tracings, draw, choose, run, tmp_path, run_job
):
    draw(tracings)
    set_scale(client, image, 0.5, 0.6)
    choose(proposals=True, border="correct", weight="area", min_size=3)
    tables = {name: run(file=name) for name in ("objects.csv", "images.csv", "groups.csv")}
    origins = [
        row["origin"] for row in csv.DictReader(io.StringIO(tables["objects.csv"].decode("utf-8-sig")))
    ]
    assert origins.count("reviewed") == 8 < len(origins)

    PIL.Image.fromarray(scene.image.pixels[..., 0]).save(tmp_path / "scene.png")
    exported = client.get(f"/api/images/{image['id']}/export?format=geojson", buffered=True)
    (tmp_path / "scene.geojson").write_bytes(exported.data)
    paths = [str(tmp_path / "scene.png"), "--labels", str(tmp_path), "-o", str(tmp_path)]
    options = ["--pixel-size=0.5x0.6um", "--border=correct", "--weight=area", "--min-size=3"]
    assert CliRunner().invoke(main, ["measure", *paths, *options]).exit_code == 0
    assert {name: (tmp_path / name).read_bytes() for name in tables} == tables

    report = client.get(f"/api/jobs/{run_job('measure', file='report.html')['id']}/file", buffered=True)
    assert "Nuclei_report.html" in report.headers["Content-Disposition"]
    assert "Model: version" in report.text
    assert models.current(image["project_id"]).exported, "a report's model must never be pruned"


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"min_size": 5, "max_size": 1}, "Size limits"), ({"group_by": "x"}, "{group}"), ({"sise": 1}, "sise")],
)
def test_refused_options_change_nothing(client, project, choose, options, cause):
    choose(weight="volume")
    answer = choose(**options)
    assert answer.status_code == 422
    assert cause in answer.json["message"]
    assert "Value error" not in answer.json["message"]
    assert client.get(f"/api/projects/{project['id']}/measuring").json["options"]["weight"] == "volume"


def test_a_project_without_images_has_nothing_to_measure(client, project):
    assert client.get(f"/api/projects/{project['id']}/measurements").json["summary"] is None
    assert client.post(f"/api/projects/{project['id']}/measure", json={}).status_code == 422
