import codecs
import csv
from dataclasses import replace

import numpy as np
import pytest
import shapely

from edgewise.annotations import Annotation
from edgewise.formats.tables import write_groups, write_images, write_objects
from edgewise.image import PixelSize, as_image
from edgewise.measuring.measurement import measure_annotations
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.study import Study


def measured(name, values, *boxes, class_name=None):
    image = replace(
        as_image(np.full((40, 40, len(values)), values)), name=name, pixel_size=PixelSize(2, 2, "µm")
    )
    outlines = [Annotation(shapely.box(*box), origin="snapped", class_name=class_name) for box in boxes]
    return measure_annotations(image, outlines)


@pytest.fixture
def rows(tmp_path):
    def written(write, *measurements, **options):
        path = tmp_path / "table.csv"
        write(path, Study(measurements, MeasuringOptions(**options)))
        assert path.read_bytes().startswith(codecs.BOM_UTF8)
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return written


def test_text_stays_text_and_numbers_stay_numbers(rows):
    (row,) = rows(write_objects, measured("=1+1.tif", [-3.5], (5, 5, 15, 10), class_name='@a,"b"\n岩'))
    assert (row["image"], row["class"]) == ("'=1+1.tif", '\'@a,"b"\n岩')
    assert (row["area"], row["unit"], row["mean_1"], row["total_1"], row["x"]) == (
        "200",
        "µm",
        "-3.5",
        "-175",
        "10",
    )


@pytest.mark.parametrize(
    "name", [" =2+2", "a;=1+1", 'a; "@b', "a\t+1", "a\n-1", "\xa0=1", "\uff1d1", "\t=1;=2"]
)
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_begins_a_formula_whatever_parts_the_columns(tmp_path, name, delimiter):
    study = Study(
        [replace(measured("a", [1], (1, 1, 5, 5)), folder=name)], MeasuringOptions(group_by="folder")
    )
    write_images(tmp_path / "a.csv", study)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert [cell for cell in cells if cell.strip().strip('" ').startswith(tuple("=+-@\uff1d"))] == []


def test_harmless_text_is_unchanged(rows):
    assert rows(write_images, measured("a-1; b=2 + c@d.tif", [1]))[0]["image"] == "a-1; b=2 + c@d.tif"


def test_missing_channels_and_values_are_blank(rows):
    one, two = rows(write_objects, measured("a", [7], (1, 1, 3, 3)), measured("b", [np.nan, 9], (1, 1, 3, 3)))
    assert (one["mean_1"], one["mean_2"], two["mean_1"], two["mean_2"]) == ("7", "", "", "9")


def test_removed_objects_are_counted_per_image_and_have_no_row(rows):
    images = measured("a", [1], (0, 0, 5, 5), (10, 10, 20, 20)), measured("empty", [1])
    assert [row["object"] for row in rows(write_objects, *images, border="drop")] == ["2"]
    first, empty = rows(write_images, *images, border="drop", size="min_feret")
    assert (first["counted"], first["removed_border"], first["d50"], first["weight"]) == (
        "1",
        "1",
        "20",
        "number",
    )
    assert (empty["counted"], empty["d50"], empty["unresolved_share"]) == ("0", "", "1")


def test_groups_follow_the_pooled_row(rows):
    images = measured("a_1", [1], (1, 1, 5, 5)), measured("b_1", [3], (1, 1, 9, 9))
    table = rows(write_groups, *images, group_by="{group}_*")
    assert [(row["group"], row["mean_intensity_1"]) for row in table] == [
        ("All images", "2"),
        ("a", "1"),
        ("b", "3"),
    ]


def test_no_images_give_an_empty_table(rows):
    assert rows(write_objects) == []


def test_an_interrupted_table_leaves_the_earlier_one(tmp_path, monkeypatch):
    def interrupt(value):
        raise KeyboardInterrupt

    (path := tmp_path / "objects.csv").write_text("earlier")
    monkeypatch.setattr("edgewise.formats.tables._cell", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_objects(path, Study([measured("a", [1], (1, 1, 5, 5))]))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
