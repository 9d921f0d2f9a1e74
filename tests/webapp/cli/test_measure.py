import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from click.testing import CliRunner

import edgewise
from edgewise.annotations import Annotation
from edgewise.image import as_image
from edgewise.webapp.cli import main


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def squares(tmp_path, monkeypatch):
    """Two photos in two folders, each with squares of 10, 20 and 30 pixels; the last is on the border."""
    monkeypatch.chdir(tmp_path)
    labels = np.zeros((60, 100), np.uint16)
    labels[5:15, 5:15], labels[5:25, 30:50], labels[30:60, 60:90] = 1, 2, 7
    Path("labels").mkdir()
    for folder, stem in ("north", "a"), ("south", "b"):
        Path("photos", folder).mkdir(parents=True)
        tifffile.imwrite(f"photos/{folder}/{stem}.tif", labels * 1000)
        tifffile.imwrite(f"labels/{stem}_labels.tif", labels)
    return labels


def test_measure_gives_the_table_that_segment_wrote(scene, model_path):
    tifffile.imwrite("cells.tif", scene.image.pixels[..., 0])
    run(f"segment '{model_path}' cells.tif -o found --pixel-size 0.5x0.7um")
    run(f"measure cells.tif --labels found -o measured --pixel-size 0.5x0.7um --model '{model_path}'")
    assert len(rows("found/objects.csv")) > 10
    assert rows("measured/objects.csv") == rows("found/objects.csv")
    assert model_path.name in Path("measured/report.html").read_text(encoding="utf-8")


def test_scales_rules_and_groups():
    Path("scales.csv").write_text("image,pixel_width,unit\na.tif,1,mm\nb,0.3,cm\n")
    printed = run(
        "measure photos --labels labels -o out --scales scales.csv --unit mm --size min_feret "
        "--border drop --min-size 15 --group-by folder"
    )
    assert "Removed: 2 on the border, 1 too small, 0 too large" in printed
    assert [
        (row["group"], row["object"], row["min_feret"], row["mean_1"]) for row in rows("out/objects.csv")
    ] == [
        ("north", "2", "20", "2000"),
        ("south", "1", "30", "1000"),
        ("south", "2", "60", "2000"),
    ]
    assert [row["d50"] for row in rows("out/groups.csv")] == ["30", "20", "30"]


def test_images_of_one_name_are_grouped_by_that_name_and_listed_with_their_folders():
    for folder, stem in ("north", "a"), ("south", "b"):
        Path(f"photos/{folder}/{stem}.tif").rename(f"photos/{folder}/drug_1.tif")
        Path(f"labels/{stem}_labels.tif").rename(f"labels/{folder}_drug_1_labels.tif")
    run("measure photos --labels labels -o out --group-by '{group}_*'")
    assert [(row["image"], row["group"]) for row in rows("out/images.csv")] == [
        ("north/drug_1.tif", "drug"),
        ("south/drug_1.tif", "drug"),
    ]


def sizes():
    return [(row["pixel_width"], row["unit"]) for row in rows("out/images.csv")]


@pytest.mark.parametrize(
    "table",
    [
        "image, pixel_width, unit\na.tif , 0.5, mm\nb.tif, 1.5, mm\n",
        "\ufeffimage;pixel_width;unit\r\na.tif;0,5;mm\r\nb.tif;1,5;mm\r\n;;\r\n",
    ],
    ids=["typed", "from a European spreadsheet"],
)
def test_scales_are_read_as_people_save_them(table):
    Path("scales.csv").write_bytes(table.encode())
    run("measure photos --labels labels -o out --scales scales.csv")
    assert sizes() == [("0.5", "mm"), ("1.5", "mm")]


def test_scales_can_take_a_size_away_and_an_image_that_they_lack_is_named(caplog):
    Path("scales.csv").write_text("image,pixel_width,unit\na.tif,1,px\nbb.tif,3,mm\n")
    run("measure photos --labels labels -o out --scales scales.csv --pixel-size 2um")
    assert sizes() == [("1", "px"), ("2", "µm")]
    assert caplog.messages == ["b.tif: The table of pixel sizes has no row for it."]


def test_two_scales_for_one_name_are_refused():
    Path("scales.csv").write_text("image,pixel_width,unit\na.tif,1,mm\na.tif,3,mm\n")
    assert "a.tif has two" in run("measure photos --labels labels -o out --scales scales.csv", status=1)


def test_outlines_that_are_not_measured_are_counted(squares, caplog):
    tifffile.imwrite("stack.tif", np.stack([squares] * 2), imagej=True, metadata={"axes": "ZYX"})
    small, large = shapely.box(10, 10, 20, 20), shapely.box(5, 5, 30, 30)
    outlines = [Annotation(small), Annotation(large), *[Annotation(small, plane=1)] * 2]
    edgewise.write_annotations("stack.geojson", outlines, edgewise.read_image("stack.tif"))
    assert "1 object in 1 image" in run("measure stack.tif --labels stack.geojson -o out --plane 0")
    assert "2 of the outlines, which lie on plane 1" in caplog.text
    assert "1 of the outlines, which own no pixel" in caplog.text


def test_excluded_regions_come_from_annotations(squares):
    Path("regions").mkdir()
    region = Annotation(shapely.box(0, 0, 20, 60), "excluded", "as_drawn")
    edgewise.write_annotations("regions/a.geojson", [region], as_image(squares))
    assert "Nothing was excluded" not in run("measure photos --labels labels --excluded regions -o out")
    assert [(row["counted"], row["field_area"]) for row in rows("out/images.csv")] == [
        ("2", "4800"),
        ("3", "6000"),
    ]


@pytest.mark.parametrize(("name", "kind"), [("a.zip", "object"), ("data bar.geojson", "excluded")])
def test_regions_that_exclude_nothing_are_not_passed_over_in_silence(squares, name, kind):
    edgewise.write_annotations(f"regions/{name}", [Annotation(shapely.box(0, 0, 20, 60), kind)], squares)
    assert "Nothing was excluded" in run("measure photos --labels labels --excluded regions -o out")


def test_an_image_is_not_the_mask_of_its_namesake():
    shutil.copy("photos/north/a.tif", "photos/a.tif")
    shutil.copy("labels/b_labels.tif", "photos/south")
    assert run("measure photos --labels photos -o out", status=1).count("it has no labels") == 2
    assert [row["image"] for row in rows("out/images.csv")] == ["b.tif"]


def test_masks_in_a_folder_among_the_images_are_not_taken_for_images():
    Path("photos/masks").mkdir()
    for stem in "ab":
        Path(f"labels/{stem}_labels.tif").rename(f"photos/masks/{stem}.tif")
    run("measure photos --labels photos/masks -o out")
    assert [(row["image"], row["counted"]) for row in rows("out/images.csv")] == [
        ("a.tif", "3"),
        ("b.tif", "3"),
    ]


def test_a_unit_that_cannot_be_given_is_noted():
    assert "Results in µm need a pixel size" in run("measure photos --labels labels -o out --unit um")


def test_a_table_that_cannot_be_replaced_is_named():
    Path("out/objects.csv").mkdir(parents=True)
    assert "objects.csv: " in run("measure photos --labels labels -o out", status=1)


def test_a_bad_pair_is_listed_and_the_rest_is_measured():
    tifffile.imwrite("labels/b_labels.tif", np.ones((5, 5), np.uint8))
    assert "the mask is 5 x 5" in run("measure photos --labels labels -o out", status=1)
    assert [row["image"] for row in rows("out/images.csv")] == ["a.tif"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--labels photos/north", "is named after an image"),
        ("--labels labels --min-size 9 --max-size 3", "Size limits"),
        ("--labels labels --group-by plate", "{group}"),
        ("--labels labels --scales labels/a_labels.tif", "a_labels.tif"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(options, cause):
    assert cause in run(f"measure photos -o out {options}", status=1)
    assert not Path("out").exists()


def test_a_zip_of_all_images_labels_is_to_be_unzipped():
    shutil.make_archive("export", "zip", "labels")
    assert "unzip it" in run("measure photos --labels export.zip -o out", status=1)


@pytest.fixture
def stack(squares):
    """The squares on three planes, where the first has the values 10, 20 and 30."""
    planes = np.stack([squares * 10, squares * 20, squares * 30])
    tifffile.imwrite("stack.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    Path("of").mkdir()

    def label(name, plane):
        outline = Annotation(shapely.box(5, 5, 15, 15), origin="imported", plane=plane)
        edgewise.write_annotations(f"of/{name}", [outline], edgewise.read_image("stack.tif", plane=plane))

    return label


@pytest.mark.parametrize(
    "name", ["stack_labels.tif", "stack_plane2_labels.png", "stack.geojson", "stack_plane2.json"]
)
@pytest.mark.parametrize("alone", [False, True])
def test_labels_are_measured_on_the_plane_that_they_name(stack, name, alone):
    stack(name, 2)
    run(f"measure stack.tif --labels of/{name if alone else ''} -o out")
    assert [row["plane"] for row in rows("out/images.csv")] == ["2"]
    assert [row["mean_1"] for row in rows("out/objects.csv")] == ["30"]


def test_the_labels_of_several_planes_are_each_measured_on_their_own(stack):
    stack("stack_labels.tif", 1)
    stack("stack_plane2_labels.tif", 2)
    run("measure stack.tif --labels of -o out")
    assert {row["image"]: row["mean_1"] for row in rows("out/objects.csv")} == {
        "stack.tif (plane 1)": "20",
        "stack.tif (plane 2)": "30",
    }
    assert "1 object" in run("measure stack.tif --labels of -o out --plane 2")
    assert "labels are of planes 1, 2" in run("measure stack.tif --labels of -o out --plane 0", status=1)


def test_segmented_labels_know_their_plane(scene, model_path):
    pixels = scene.image.pixels[..., 0]
    tifffile.imwrite("cells.tif", np.stack([pixels // 2, pixels]), metadata={"axes": "ZYX"})
    run(f"segment '{model_path}' cells.tif -o found --plane 1")
    run(f"measure cells.tif --labels found -o measured --model '{model_path}'")
    assert rows("measured/objects.csv") == rows("found/objects.csv") != []


def test_notes_come_once_and_files_for_no_image_are_named(caplog):
    Path("labels/a_labels.tif").rename("labels/typo_labels.tif")
    shapes = [shapely.box(5, 5, 15, 15), shapely.Point(40, 40)]
    features = [{"type": "Feature", "geometry": each.__geo_interface__, "properties": {}} for each in shapes]
    Path("labels/a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    run("measure photos --labels labels -o out")
    assert caplog.messages == [
        "Not used, as named after no image: typo_labels.tif",
        "a.geojson: Left out 1 point: no area to outline.",
    ]


def test_the_report_says_how_many_objects_its_means_are_of():
    run("measure photos --labels labels -o out")
    means = Path("out/report.html").read_text(encoding="utf-8").partition("Means per object")[2]
    assert re.findall(r"<td>(.*?)</td>", means)[:3] == ["2", "6", "4"]
