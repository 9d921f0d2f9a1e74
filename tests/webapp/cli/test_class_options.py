import csv
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import edgewise
from benchmarks.generated.classed import cells_with_nuclei, classed_tracings
from edgewise.class_training import with_classes
from edgewise.webapp.cli import main

TRAIN = "train cells.tif --tracings cells.geojson -o m.edgewise --quick"


def invoke(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def pixels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels, cells, nuclei = cells_with_nuclei((200, 200), diameter=44)
    tifffile.imwrite("cells.tif", pixels)
    drawn = classed_tracings(cells, "cell", 4) + classed_tracings(nuclei, "nucleus", 4, wobble=1)
    edgewise.write_annotations("cells.geojson", drawn, pixels)
    return pixels


def test_segment_writes_both_levels_with_the_classes_that_python_gives(pixels):
    trained = invoke(f"{TRAIN} --inside nucleus cell --threshold 'large: area above 160 among nucleus'")
    assert "Class nucleus: lies inside cell" in trained.stdout
    assert "Class cell" not in trained.stdout
    assert invoke("segment m.edgewise cells.tif -o found --format geojson").exit_code == 0
    with Path("found/objects.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    names = [row["class"] for row in rows]
    assert set(names) == {"cell", "nucleus", "large"}
    assert names == [each.class_name for each in edgewise.load_model("m.edgewise").objects(pixels)]
    assert names == [each.class_name for each in edgewise.read_annotations("found/cells.geojson", pixels)]
    outer, inner = tifffile.imread("found/cells_labels.tif"), tifffile.imread("found/cells_inner_labels.tif")
    for row in rows[outer.max() :]:
        under = outer[inner == int(row["object"])]
        assert (np.median(under), len(under)) == (int(row["parent"]), float(row["area"]))
        assert (row["class"] == "large") == (len(under) > 160)

    invoke("segment m.edgewise cells.tif -o found --threshold 'large: area above 1e6 among nucleus'")
    with Path("found/objects.csv").open(encoding="utf-8-sig") as file:
        assert {row["class"] for row in csv.DictReader(file)} == {"cell", "nucleus"}


@pytest.mark.parametrize("options", ["", "--threshold 'large: area above 600'"])
def test_a_lone_class_reaches_the_table_of_an_image_and_of_a_stack(model, scene, tracings, pixels, options):
    with_classes(model, [scene.image], [[replace(tracings[0], class_name="nucleus")]]).save("m.edgewise")
    plane = scene.image.pixels[:128, :128, 0]
    tifffile.imwrite("one.tif", plane)
    tifffile.imwrite("two.tif", np.stack([plane] * 2), imagej=True, metadata={"axes": "ZYX"})
    for name in "one", "two":
        assert invoke(f"segment m.edgewise {name}.tif -o {name} {options}").exit_code == 0
        with Path(name, "objects.csv").open(encoding="utf-8-sig") as file:
            names = {row["class"] for row in csv.DictReader(file)}
        assert names == ({"nucleus", "large"} if options else {"nucleus"})


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--inside nuclei cell", "the classes are cell, nucleus"),
        ("--inside cell nucleus", "inside a class itself"),
        ("--threshold 'big area>3'", "is not like"),
        ("--threshold 'big: girth above 3'", "'girth' is no column"),
        ("--threshold 'big: area above 3 ells'", "ells"),
        ("--threshold 'lit: mean_2 above 3'", "channel 2"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(pixels, option, cause):
    result = invoke(f"{TRAIN} {option}")
    assert result.exit_code != 0
    assert cause in result.output
