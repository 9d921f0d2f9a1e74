"""Classes in measurements, tables and files."""

import csv
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import PIL.Image
import pytest
from shapely import box

import edgewise
from edgewise.annotations import Annotation
from edgewise.batch.inputs import Reader
from edgewise.batch.labelled_folder import LabelledFolder
from edgewise.classes import ObjectClass, Threshold, marked
from edgewise.editing.remaining_proposals import remaining
from edgewise.errors import InputError
from edgewise.formats.report.html_report import write_report
from edgewise.formats.result_files import RESULT_SUFFIXES, Result, write_result
from edgewise.formats.tables import TABLES
from edgewise.image import PixelSize, as_image
from edgewise.measuring.checked_numbers import checked_numbers
from edgewise.measuring.frame_sampling import draw_frames
from edgewise.measuring.measurement import measure_annotations
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.study import Study
from edgewise.measuring.thresholds import ruled, ruled_annotations

AWKWARD = '=1+1;<b>"細胞"</b>'
CLASSES = (
    ObjectClass(name="cell", colour="#112233"),
    ObjectClass(name=AWKWARD, colour="#abcdef"),
    ObjectClass(name="nucleus", colour="#ff8800", inside="cell"),
)
IMAGE = as_image(np.tile(np.arange(100.0), (40, 1)))


def outline(left, top, side, name):
    return Annotation(box(left, top, left + side, top + side), origin="as_drawn", class_name=name)


SHAPES = marked(
    [
        outline(4, 4, 4, "nucleus"),
        outline(2, 2, 20, "cell"),
        outline(12, 12, 4, "nucleus"),
        outline(30, 2, 10, "cell"),
        outline(32, 4, 3, "nucleus"),
        outline(50, 2, 20, AWKWARD),
        outline(80, 2, 10, None),
        outline(80, 30, 3, "nucleus"),
    ],
    CLASSES,
)


def table(name, study, folder):
    TABLES[name](folder / name, study)
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_outer_objects_keep_their_area_and_count_their_children(tmp_path):
    study = Study([measure_annotations(IMAGE, SHAPES)])
    rows = [(row["area"], row["parent"], row["children"]) for row in table("objects.csv", study, tmp_path)]
    outer = [("400", "", "2"), ("100", "", "1"), ("400", "", "0"), ("100", "", "0")]
    assert rows == [*outer, ("16", "1", ""), ("16", "1", ""), ("9", "2", ""), ("9", "", "")]
    assert study.overall.counts.counted == 4
    assert study.overall.unresolved == 0.75


def test_size_limits_are_for_outer_objects_and_take_their_children_along():
    study = Study([measure_annotations(IMAGE, SHAPES)], MeasuringOptions(min_size=15))
    counts = {pool.name: pool.counts.counted for pool in study.by_class(study.overall)}
    assert counts == {"cell": 1, AWKWARD: 1, "nucleus": 3, "(no class)": 0}


def test_classes_have_shares_and_area_fractions_in_every_group(tmp_path):
    whole, part = (measure_annotations(IMAGE, some) for some in (SHAPES, SHAPES[:3]))
    measured = [replace(whole, name="a_1"), replace(part, name="b_1")]
    study = Study(measured, MeasuringOptions(group_by="{group}_*"), classes=CLASSES)
    rows = table("classes.csv", study, tmp_path)
    cells = [(r["group"], r["counted"], r["share"], r["area_fraction"]) for r in rows if r["class"] == "cell"]
    assert cells == [("All images", "3", "0.6", "0.1125"), ("a", "2", "0.5", "0.125"), ("b", "1", "1", "0.1")]
    assert [row["per_parent"] for row in rows if row["class"] == "nucleus"][1:] == ["0.75", "2"]
    assert {row["unresolved_share"] for row in rows if row["group"] == "a"} == {"0.75"}
    assert rows[1]["class"] == f"'{AWKWARD}"
    assert [row["counted_of_nucleus"] for row in table("images.csv", study, tmp_path)] == ["4", "2"]

    by_class = Study(measured, MeasuringOptions(group_by="class"), classes=CLASSES)
    assert [row["counted"] for row in table("groups.csv", by_class, tmp_path)] == ["5", "3", "1", "6", "1"]
    for each in study, by_class:
        write_report(tmp_path / "report.html", each, lambda *_: PIL.Image.new("RGB", (9, 9)), title="Cells")
        report = (tmp_path / "report.html").read_text("utf-8")
        assert "&lt;b&gt;" in report and AWKWARD not in report and "#abcdef" in report
        assert "<td>2</td><td>1</td><td>4</td><td>1</td>" in report.partition("<h2>Images")[2]


def test_a_threshold_picks_among_a_class_and_gives_back_what_fails_it():
    bright = ObjectClass(name="bright", threshold=Threshold(column="mean_1", value=20, among="cell"))
    once = ruled_annotations(IMAGE, SHAPES, [*CLASSES, bright])
    assert [a.class_name for a, b in zip(once, SHAPES, strict=True) if a != b] == ["bright"]
    dim = ObjectClass(
        name="bright", threshold=Threshold(column="mean_1", value=20, side="below", among="cell")
    )
    again = ruled_annotations(IMAGE, once, [*CLASSES, dim])
    assert (again[1].class_name, again[3].class_name) == ("bright", "cell")


def test_a_threshold_on_a_size_has_a_unit():
    large = [ObjectClass(name="large", threshold=Threshold(column="area", value=1e-3, unit="mm"))]
    measured = measure_annotations(IMAGE, SHAPES)
    scaled = ruled(replace(measured, pixel_size=PixelSize(2, 2, "µm")), large)
    assert np.flatnonzero(scaled.objects["class"] == "large").tolist() == [0, 2]
    with pytest.raises(InputError, match="needs a pixel size"):
        ruled(measured, large)


def test_a_cell_and_its_nucleus_do_not_settle_each_other():
    proposed = {str(n): replace(each, origin="proposed") for n, each in enumerate(SHAPES[:3])}
    assert remaining(proposed, SHAPES[1:2]) == {"0": proposed["0"], "2": proposed["2"]}
    assert remaining(proposed, SHAPES[:1]) == {"1": proposed["1"], "2": proposed["2"]}


def test_spot_checks_correct_the_share_of_a_class():
    rng, image = np.random.default_rng(0), as_image(np.zeros((400, 400)))
    corners = [(x, y) for y in range(2, 400, 10) for x in range(2, 400, 10)]
    is_dead = rng.random(len(corners)) < 0.4
    true = [
        outline(x, y, 6, "dead" if dead else "live") for (x, y), dead in zip(corners, is_dead, strict=True)
    ]
    found = [
        replace(a, origin="proposed", class_name="live" if rng.random() < 0.5 else a.class_name) for a in true
    ]
    (baseline,) = draw_frames([measure_annotations(image, found)], "all", rng)
    frames = [box(*each) for each in baseline.boxes(image.shape)[np.argsort(baseline.turns)[:60]]]
    seen = [any(frame.covers(each.geometry.centroid) for frame in frames) for each in true]
    present = [a if is_seen else b for a, b, is_seen in zip(true, found, seen, strict=True)]
    checks = [baseline.annotation(image.shape), *(Annotation(each, "check", "as_drawn") for each in frames)]
    study = Study([measure_annotations(image, present + checks)])
    numbers = {each.name: each for each in checked_numbers(study, study.by_class(study.overall)[0])}
    truth = {"count": is_dead.sum(), "share": 100 * is_dead.mean(), "area_fraction": 36 * is_dead.mean()}
    for name, value in truth.items():
        assert numbers[name].found < numbers[name].low < value < numbers[name].high < 1.3 * value


@pytest.mark.parametrize(
    "name", ["a.geojson", "a.json", "a.labelme.json", "a.zip", "a.xml", "a.tif", "a.png"]
)
def test_classes_come_back_from_every_format_with_their_colours(tmp_path, name):
    edgewise.write_annotations(tmp_path / name, SHAPES, IMAGE)
    read = edgewise.read_annotations(tmp_path / name, IMAGE, complete=False)
    kept = [each for each in SHAPES if not (each.inside and name.endswith(("tif", "png")))]
    assert [(a.class_name, a.colour, a.inside) for a in read] == [
        (a.class_name, a.colour, a.inside) for a in kept
    ]


def test_a_mask_of_class_numbers_gives_classes(tmp_path):
    mask = np.zeros(IMAGE.shape, np.uint8)
    for index in range(8):
        mask[10:18, 12 * index + 2 : 12 * index + 10] = (3, 7)[index % 2]
    iio.imwrite(path := tmp_path / "a.png", mask)
    for meaning, names in {"auto": ["3", "7"], "3,7": ["3", "7"], "pieces": [None, None]}.items():
        read = edgewise.read_annotations(path, IMAGE, complete=False, mask=meaning)
        assert [each.class_name for each in read] == names * 4


def test_the_command_line_measures_inner_labels_with_their_outer_ones(tmp_path):
    iio.imwrite(tmp_path / "a.tif", IMAGE.pixels[..., 0].astype(np.uint8))
    (found := tmp_path / "found").mkdir()
    for format in "labels", "inner-labels":
        write_result(found / f"a{RESULT_SUFFIXES[format]}", format, Result(IMAGE, SHAPES))
    folder = LabelledFolder({"a": tmp_path / "a.tif"}, found, Reader(), {})
    (measured,), expected = folder.measure("a", origin="model"), measure_annotations(IMAGE, SHAPES)
    for name in "object", "class", "area", "parent", "children":
        assert measured.objects[name].tolist() == expected.objects[name].tolist()
    assert set(measured.objects["origin"]) == {"model"}
