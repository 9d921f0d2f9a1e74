import csv
import io

import PIL.Image
import pytest
import shapely
from click.testing import CliRunner

from edgewise.annotations import Annotation
from webapp.cli import main
from webapp.services import measure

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
def run(client, project, settle):
    """Runs a measuring job, and gives the answer to the request for its file."""

    def run(**wanted):
        job = client.post(f"/api/projects/{project['id']}/measure", json=wanted).json
        settle()
        assert client.get(f"/api/jobs/{job['id']}").json["error"] is None
        return client.get(f"/api/jobs/{job['id']}/file", buffered=True)

    return run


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
def test_the_grain_size_follows_the_project_and_not_each_field(
    client, project, image, upload, scene, draw, choose
):
    covered = upload(scene.image.pixels[::-1], "covered.png").json
    draw(SQUARES)
    draw([Annotation(shapely.box(0, 0, 256, 256), origin="as_drawn")], covered["id"])

    def given():
        return [measured(client, each)["summary"]["gives_grain_size"] for each in (image, covered)]

    assert given() == [False, False]
    client.patch(f"/api/projects/{project['id']}", json={"settings": {"layout": "filled"}})
    assert given() == [True, True]
    choose(grain_size=False)
    assert given() == [False, False]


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


def test_the_command_line_gives_the_same_tables(client, image, scene, tracings, draw, choose, run, tmp_path):
    draw(tracings)
    set_scale(client, image, 0.5, 0.6)
    choose(proposals=True, border="correct", weight="area", min_size=3)
    tables = {name: run(file=name).data for name in ("objects.csv", "images.csv", "groups.csv")}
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

    report = run(file="report.html")
    assert "Nuclei_report.html" in report.headers["Content-Disposition"]
    assert "Model: version" in report.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"min_size": 5, "max_size": 1}, "Size limits"), ({"group_by": "x"}, "{group}"), ({"sise": 1}, "sise")],
)
def test_refused_options_change_nothing(client, project, choose, options, cause):
    choose(weight="volume")
    answer = choose(**options)
    assert answer.status_code == 422
    assert cause in answer.json["message"]
    assert client.get(f"/api/projects/{project['id']}/measuring").json["options"]["weight"] == "volume"


def test_a_project_without_images_has_nothing_to_measure(client, project):
    assert client.get(f"/api/projects/{project['id']}/measurements").json["summary"] is None
    assert client.post(f"/api/projects/{project['id']}/measure", json={}).status_code == 422
