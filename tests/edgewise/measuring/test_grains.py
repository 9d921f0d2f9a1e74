from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree
from skimage.segmentation import find_boundaries

from edgewise.image import Image, PixelSize, as_image
from edgewise.linking.stack import LinkedStack
from edgewise.measuring.grains import LINES, grain_number, intercept_number, planimetric_number
from edgewise.measuring.measurement import measure_labels
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.stack_measurement import measure_stack
from edgewise.measuring.study import Study


def grid(height=20, width=20):
    """280 × 280 pixels of rectangular grains, cut by every edge."""
    rows, cols = np.indices((280, 280))
    return (rows + 7) // height * 100 + (cols + 7) // width + 1


def study_of(labels, size=(1, 1), excluded=(), **options):
    image = replace(as_image(labels), pixel_size=PixelSize(*size, "µm"))
    return Study([measure_labels(image, labels, excluded=excluded)], MeasuringOptions(**options))


def numbers(labels, **options):
    found = study_of(labels, **options).overall.grain_size
    return found.planimetric.number, found.intercept.number


@pytest.fixture(scope="module")
def mosaic():
    """Six hundred Voronoi cells."""
    seeds = np.random.default_rng(0).uniform(0, 700, (600, 2))
    return KDTree(seeds).query(np.indices((700, 700)).T)[1] + 1


@pytest.mark.parametrize(("number", "density", "length"), [(5, 248, 56.6), (8, 1984, 20), (10, 7936, 10)])
def test_formulas_give_the_tabulated_numbers(number, density, length):
    assert planimetric_number(density) == pytest.approx(number, abs=0.005)
    assert intercept_number(length / 1000) == pytest.approx(number, abs=0.005)


@pytest.mark.parametrize(("labels", "size"), [(grid(), (1, 1)), (grid(10, 40), (0.5, 2))])
def test_a_grid_of_20_micron_squares(labels, size):
    study = study_of(labels, size, border="drop")
    found = study.overall.grain_size
    assert study.gives_grain_size
    assert found.planimetric.value == pytest.approx(2500)
    assert found.intercept.value == pytest.approx(0.02)
    assert found.intercept.number == pytest.approx(8, abs=0.005)


def test_hits_lie_on_the_boundaries():
    lines = study_of(grid()).fields[0].intercepts
    assert lines.lines[0].tolist() == [[0, 20.5], [280, 20.5]]
    assert lines.hits[:2].tolist() == [[13, 20.5], [33, 20.5]]
    assert lines.hits[-1].tolist() == [260.5, 273]


def test_an_unlabelled_boundary_line_is_one_hit():
    labels = np.where(find_boundaries(grid()), 0, grid())
    assert numbers(labels) == pytest.approx(numbers(grid()), abs=0.01)


@pytest.mark.parametrize("etched", [False, True])
@pytest.mark.parametrize("lost", ["none", "30%", "60%", "one side"])
def test_g_is_that_of_the_grains_however_much_else_there_is(mosaic, lost, etched):
    chance = np.random.default_rng(1).random(601)
    gone = {"none": [], "30%": np.flatnonzero(chance < 0.3), "60%": np.flatnonzero(chance < 0.6)}
    labels = np.where(etched & find_boundaries(mosaic), 0, mosaic)
    some = np.where(np.isin(mosaic, gone.get(lost, mosaic[:, :300])), 0, labels)
    assert numbers(some) == pytest.approx(numbers(labels if lost != "none" else mosaic), abs=0.25)


def test_lines_end_at_another_phase_with_half_a_hit():
    labels = np.tile(np.repeat([1, 2, 0, 3], [10, 20, 30, 10]), (70, 1))
    found = study_of(labels).fields[0].intercepts
    assert found.lines[:2, :, 0].tolist() == [[0, 30], [60, 70]]
    assert (sorted(set(found.hits[:, 0])), found.count) == ([10, 30, 60], 2 * LINES)


@pytest.mark.parametrize(("outlined", "side"), [(10, 700), (100, 700), (600, 90)])
def test_g_is_withheld_for_few_or_scattered_grains(mosaic, outlined, side):
    study = study_of(np.where(mosaic <= outlined, mosaic, 0)[:side, :side], grain_size=True)
    assert study.overall.grain_size is None
    assert "No grain size number" in study.notes[-1]


def test_a_field_that_is_hardly_outlined_is_left_out_and_named(mosaic):
    filled, begun = (study_of(each).fields[0].measurement for each in (mosaic, mosaic * (mosaic <= 10)))
    study = Study([filled, replace(begun, name="b.tif")], MeasuringOptions(grain_size=True))
    assert study.overall.grain_size == Study([filled]).overall.grain_size
    assert "b.tif" in study.notes[-1]


def test_a_ragged_boundary_is_one_hit():
    labels = np.tile(np.repeat([1, 2, 1, 2], [30, 1, 1, 38]), (70, 1))
    labels[:, 60:] = 3
    hits = study_of(labels).fields[0].intercepts.hits
    assert len(hits) == 2 * LINES


def test_a_grain_inside_another_is_two_hits():
    labels = np.ones((70, 70), int)
    labels[30:40, 30:40] = 2
    assert len(study_of(labels).fields[0].intercepts.hits) == 4


def test_specks_under_the_size_limit_are_no_grains():
    labels = grid()
    labels[19:22, 19:22] = 9999
    assert numbers(labels, min_size=15) == pytest.approx(numbers(grid()), abs=0.001)


def test_an_excluded_data_bar_changes_nothing_but_the_counts():
    found = study_of(grid(), excluded=[shapely.box(0, 200, 280, 280)]).overall.grain_size
    assert found.grains == 140
    assert (found.planimetric.value, found.intercept.value) == pytest.approx((2500, 0.02))


def test_the_interval_is_taken_before_converting():
    half = 4.303 * 0.002 / np.sqrt(3)
    found = grain_number([0.018, 0.020, 0.022], intercept_number)
    expected = [intercept_number(length) for length in (0.02 + half, 0.02, 0.02 - half)]
    assert [found.low, found.number, found.high] == pytest.approx(expected, abs=1e-3)
    assert found.relative_accuracy == pytest.approx(100 * half / 0.02, rel=1e-3)


def test_an_interval_that_reaches_zero_is_open():
    assert grain_number([100, 900], planimetric_number).low is None
    assert grain_number([0.01, 0.09], intercept_number).high is None


def test_the_planes_of_a_stack_give_g_but_no_interval():
    planes = [grid(20, 20), grid(20, 40), grid(40, 40)]
    image = Image(np.array(planes)[..., None], pixel_size=PixelSize(1, 1, "µm"))
    linked, separate = (
        Study([], stacks=[measure_stack(LinkedStack(image, pages, planes))]).overall.grain_size
        for pages in ("z", "separate")
    )
    assert separate.intercept.low < separate.intercept.number
    for own, other in (linked.planimetric, separate.planimetric), (linked.intercept, separate.intercept):
        assert own == replace(other, low=None, high=None, relative_accuracy=None)
