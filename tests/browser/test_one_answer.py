"""The tab, the tables, the report, every export and the command line count the same objects."""

import base64
import csv
import json
import re
import zipfile

import imageio.v3 as iio
import numpy as np
import pytest
import shapely
from click.testing import CliRunner
from playwright.sync_api import expect
from scipy import ndimage

from edgewise.annotations import Annotation
from edgewise.webapp.cli import main

EXPORTS = {
    "Labels, TIFF": lambda path: len(np.unique(iio.imread(path))) - 1,
    "Labels, PNG": lambda path: len(np.unique(iio.imread(path))) - 1,
    "ImageJ ROIs": lambda path: len(zipfile.ZipFile(path).namelist()),
    "COCO": lambda path: len(json.loads(path.read_bytes())["annotations"]),
    "LabelMe": lambda path: len(json.loads(path.read_bytes())["shapes"]),
    "GeoJSON": lambda path: sum(
        (feature["properties"].get("classification") or {}).get("name") != "Excluded"
        for feature in json.loads(path.read_bytes())["features"]
    ),
}
"""How another program would count the objects in each."""

LARGE = 400
REGION = shapely.box(90, 80, 170, 150)
OUTLINES = {
    "excluded": shapely.box(100, 90, 112, 102),
    "cut by the region": shapely.box(160, 100, 185, 115),
    "cut by the edge": shapely.box(0, 120, 14, 140),
    "covered by the next two": shapely.box(36, 34, 44, 40),
    "overlapped": shapely.box(20, 28, 42, 48),
    "overlapping": shapely.box(39, 30, 62, 46),
    "between pixel centres": shapely.box(70.6, 10, 70.9, 30),
}


@pytest.fixture
def truth(trained):
    """Fills the open image with every kind of shape, and gives the labels of what is then on show."""
    found = [shapely.geometry.shape(each["geometry"]) for each in trained.proposals()]
    clear = [shape for shape in found if not shapely.intersects(shape, [REGION, *OUTLINES.values()]).any()]
    drawn = [Annotation(shape, origin="as_drawn") for shape in OUTLINES.values()]
    trained.add([*drawn, Annotation(clear[0], origin="rejected"), Annotation(REGION, "excluded", "as_drawn")])
    assert len(trained.saved()) == len(OUTLINES) + 2
    for name, value in ("small", 0), ("large", LARGE):
        rule = {"name": name, "threshold": {"column": "area", "value": value}}
        trained.api("POST", f"/projects/{trained.project_id}/classes", rule)
    trained.page.reload()
    trained.open(trained.project_id, trained.image_id)

    remaining = [shapely.geometry.shape(each["geometry"]) for each in trained.proposals()]
    assert 5 < len(remaining) < len(found)
    labels = np.zeros((256, 256), int)
    y, x = np.indices(labels.shape) + 0.5 + 1e-6
    for number, shape in enumerate([*remaining, *OUTLINES.values()], 1):
        labels[shapely.contains_xy(shape, x, y) & ~shapely.contains_xy(REGION, x, y)] = number
    assert len(areas(labels)) == len(remaining) + 4
    return labels


def areas(labels):
    return sorted(np.unique(labels[labels > 0], return_counts=True)[1].tolist())


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def classes(folder):
    return sorted((float(row["area"]), row["class"]) for row in rows(folder / "objects.csv"))


def assert_shows(picture, truth):
    """The scene is grey, so colour marks an object. The scale bar is grey too, and lies over a corner."""
    colour = np.ptp(picture[..., :3], axis=2)
    seen = truth.copy()
    seen[-40:, -80:] = 0
    assert ndimage.mean(colour > 14, seen, np.unique(seen)[1:]).min() > 0.5
    # An outline has more colour than this, and the noise of a JPEG less.
    assert colour[~ndimage.binary_dilation(truth, iterations=2)].max() < 80


def assert_results(folder, truth):
    """Of the three tables and the report in a folder."""
    count = len(areas(truth))
    assert sorted(float(row["area"]) for row in rows(folder / "objects.csv")) == areas(truth)
    for name in "images.csv", "groups.csv":
        assert [row["counted"] for row in rows(folder / name)] == [str(count)]
    report = (folder / "report.html").read_text("utf-8")
    stated = re.findall(r"Objects counted</dt><dd>(\d+)|n = (\d+) objects|: (\d+) counted", report)
    assert ["".join(each) for each in stated] == [str(count)] * 3
    assert_shows(iio.imread(base64.b64decode(re.search(r'base64,([^"]+)', report)[1])), truth)


def test_everything_counts_the_same_objects(trained, truth, scene, tmp_path):
    page, count = trained.page, len(areas(truth))

    page.get_by_role("tab", name="Measure").click()
    expect(page.locator(".measure .stat", has_text="Objects").locator("strong")).to_have_text(str(count))
    for button in "Objects", "Images", "Groups":
        trained.download(button).save_as(tmp_path / "tab" / f"{button.lower()}.csv")
    trained.download("Report").save_as(tmp_path / "tab" / "report.html")
    assert_results(tmp_path / "tab", truth)
    assert classes(tmp_path / "tab") == [
        (area, "large" if area > LARGE else "small") for area in areas(truth)
    ]
    assert_shows(iio.imread(trained.export("Overlay picture", tmp_path)), truth)

    exported = {label: trained.export(label, tmp_path / label) for label in EXPORTS}
    assert {label: EXPORTS[label](path) for label, path in exported.items()} == dict.fromkeys(EXPORTS, count)
    numbered = np.bincount(iio.imread(exported["Labels, TIFF"]).ravel())
    assert all(numbered[int(row["object"])] == int(row["area"]) for row in rows(tmp_path / "tab/objects.csv"))

    iio.imwrite(image := tmp_path / "nuclei.tif", scene.image.pixels[..., 0])
    for label, path in exported.items():
        output = tmp_path / "measured" / label
        done = CliRunner().invoke(main, ["measure", str(image), "--labels", str(path), "-o", str(output)])
        assert f"{count} objects in 1 image" in done.output, label
        assert_results(output, truth)
        assert classes(output) == classes(tmp_path / "tab"), label


def test_the_command_line_leaves_excluded_regions_out_of_label_images_too(scene, tmp_path):
    iio.imwrite(image := tmp_path / "a.tif", scene.image.pixels[..., 0])
    iio.imwrite(labels := tmp_path / "a_labels.tif", scene.labels.astype(np.uint16))
    region = {"properties": {"classification": {"name": "Excluded"}}, "geometry": REGION.__geo_interface__}
    (regions := tmp_path / "a.geojson").write_text(json.dumps({"type": "Feature", **region}))
    arguments = ["measure", image, "--labels", labels, "--excluded", regions, "-o", tmp_path / "out"]
    CliRunner().invoke(main, list(map(str, arguments)))
    truth = scene.labels.copy()
    truth[80:150, 90:170] = 0
    assert_results(tmp_path / "out", truth)
