from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
import shapely

from edgewise.annotations import Annotation
from edgewise.formats.report import charts
from edgewise.formats.report.html_report import MAX_OVERLAYS, write_report
from edgewise.image import PixelSize, as_image
from edgewise.measuring.measurement import measure_annotations
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.study import Study

MARKUP = "<img src=x onerror=alert(1)>"


def measured(name="a.tif", sides=(2, 10, 12, 30), origins=("snapped", "snapped", "proposed", "proposed")):
    image = replace(as_image(np.zeros((40, 160))), name=name, pixel_size=PixelSize(0.5, 0.5, "mm"))
    squares = [shapely.box(40 * i + 2, 2, 40 * i + 2 + side, 2 + side) for i, side in enumerate(sides)]
    return measure_annotations(
        image, [Annotation(shape, origin=by) for shape, by in zip(squares, origins, strict=False)]
    )


@pytest.fixture
def report(tmp_path):
    def text(*measurements, title="Quarry", model=None, **options):
        study, path = Study(measurements, MeasuringOptions(**options)), tmp_path / "report.html"
        write_report(path, study, lambda index, side: PIL.Image.new("RGB", (16, 4)), title=title, model=model)
        return " ".join(path.read_text(encoding="utf-8").split())

    return text


def test_the_methods_state_rules_units_model_and_counts(report):
    page = report(
        measured(), model="version 3", size="min_feret", weight="area", border="correct", min_size=2
    )
    for stated in (
        "the model version 3.",
        "The pixel size was 0.500 mm.",
        "Miles-Lantuéjoul",
        "Objects under 2 mm were removed (1).",
        "Of the n = 3 objects counted, 1 were drawn or reviewed by a person and 2 are the model’s alone.",
        "<dt>D50 by area</dt><dd>15.0 mm</dd>",
    ):
        assert stated in page


def test_the_first_column_says_whether_its_rows_are_groups_or_classes(report):
    def classed(name):
        plain = measured(name)
        return replace(plain, objects=plain.objects | {"class": np.array(["a", "a", "b", "b"])})

    images = classed("x_1"), classed("y_1")
    for group_by, heading in (None, "Class"), ("class", "Class"), ("{group}_*", "Group or class"):
        assert f"<th>{heading}</th><th>Sized</th>" in report(*images, group_by=group_by)


def test_names_stay_text(report):
    page = report(measured(f"{MARKUP}_1"), measured("b_1"), title=MARKUP, model=MARKUP, group_by="{group}_*")
    assert "<img" not in page
    assert "&lt;img src=x" in page


def test_a_report_of_nothing_has_no_charts(report):
    page = report(measured(sides=()), grain_size=True)
    assert "0 objects in 1 image" in page
    assert "Size distribution" not in page


def test_many_images_are_all_listed_but_only_some_shown(report):
    page = report(*[replace(measured(), name="photo")] * 30)
    assert (page.count("<th>photo</th>"), page.count("data:image/jpeg")) == (30, MAX_OVERLAYS)


@pytest.mark.parametrize("sides", [(1,), (10, 10), (1, 10, 12, 30)])
def test_the_histogram_holds_all_of_the_weight(sides):
    bars = ElementTree.fromstring(charts.histogram(Study([measured(sides=sides)]))).findall("rect/title")
    assert sum(float(bar.text.split(": ")[1].rstrip("%")) for bar in bars) == pytest.approx(100, abs=0.2)


def test_the_curve_names_its_weight_and_d_values():
    curve = charts.cumulative_curve(Study([measured()], MeasuringOptions(size="min_feret", weight="volume")))
    assert {"Passing (% by volume)", "D50 15.0"} <= set(ElementTree.fromstring(curve).itertext())


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (0.012345, "0.0123"), (9.996, "10.0"), (12345.6, "12,346"), (None, "–")]
)
def test_figures_have_three_digits(value, text):
    assert charts.figure(value) == text
