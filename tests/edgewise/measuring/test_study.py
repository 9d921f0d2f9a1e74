from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pytest
import shapely
from skimage.draw import disk

from edgewise.errors import InputError
from edgewise.image import PixelSize, as_image
from edgewise.measuring.measurement import measure_labels
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.study import Study

MEDIAN, SPREAD = 24, 0.3


def measured(labels, name="a.tif", size=None, unit="mm", **options):
    image = replace(as_image(labels), name=name, pixel_size=size and PixelSize(size, size, unit))
    return measure_labels(image, labels, **options)


def squares(*sides):
    labels = np.zeros((50, 50 * len(sides)), int)
    for index, side in enumerate(sides):
        labels[5 : 5 + side, 50 * index + 5 : 50 * index + 5 + side] = index + 1
    return labels


@pytest.fixture(scope="module")
def log_normal():
    labels = np.zeros((30 * 72, 30 * 72), np.int16)
    rng = np.random.default_rng(0)
    for index in range(900):
        diameter = MEDIAN * np.exp(SPREAD * NormalDist().inv_cdf((index + 0.5) / 900))
        labels[disk(np.multiply(divmod(index, 30), 72) + 35 + rng.random(2), diameter / 2)] = index + 1
    return measured(labels, size=0.5)


@pytest.mark.parametrize("size", ["equivalent_diameter", "minor_axis", "min_feret"])
@pytest.mark.parametrize(("weight", "power"), [("number", 0), ("area", 2), ("volume", 3)])
def test_log_normal_discs_give_their_d_values(log_normal, size, weight, power):
    for value in Study([log_normal], MeasuringOptions(size=size, weight=weight)).overall.d_values:
        true = 0.5 * MEDIAN * np.exp(power * SPREAD**2 + SPREAD * NormalDist().inv_cdf(value.percent / 100))
        assert value.size == pytest.approx(true, rel=0.03)
        assert (
            value.low <= value.size <= value.high if value.low else weight == "volume" and value.percent > 50
        )


def test_the_border_correction_restores_the_share_of_large_objects():
    rng = np.random.default_rng(0)
    frames = []
    for side in (10, 50) * 200:
        world = np.zeros((200, 200), np.int8)
        row, col = rng.integers(50, 150, 2) - side // 2
        world[row : row + side, col : col + side] = 1
        frames.append(measured(world[50:150, 50:150]))
    small = {
        border: Study(frames, MeasuringOptions(border=border)).overall.distribution.passing(np.array(20))
        for border in ("drop", "correct")
    }
    assert small["drop"] > 70
    assert small["correct"] == pytest.approx(50, abs=6)


@pytest.mark.parametrize(
    "excluded",
    [[], [shapely.box(0, 0, 30, 100)], [shapely.box(45, 0, 55, 100)], [shapely.Point(50, 50).buffer(8)]],
    ids=["none", "a bar at the edge", "a bar across", "a coin"],
)
def test_by_default_all_objects_count_and_their_sizes_are_corrected(excluded):
    """Discs of two sizes, one to a frame, lie equally often at every place."""
    rows, cols = np.indices((100, 100))
    rng = np.random.default_rng(0)
    places = (np.indices((20, 20)).reshape(2, -1).T + rng.random((400, 2))) * 5
    frames = [
        measured((np.hypot(rows - row, cols - col) < radius).astype(int), excluded=excluded)
        for radius in (4, 13)
        for row, col in places
    ]
    pool = Study(frames).overall
    assert pool.counts.counted == sum(frame.count for frame in frames)
    assert pool.counts.on_border > 150
    assert pool.distribution.passing(np.array(16)) == pytest.approx(50, abs=2.5)
    assert pool.mean("equivalent_diameter") == pytest.approx(17, rel=0.03)


def test_cut_objects_alone_give_a_count_and_intensities_but_no_sizes():
    study = Study([measured(np.ones((9, 9), int))])
    pool = study.overall
    assert (pool.counts.counted, pool.intensities, pool.median, pool.mean("area")) == (1, [1], None, None)
    assert "Every object is cut" in study.notes[0]


def test_filters_say_how_many_they_removed():
    labels = squares(2, 4, 10, 20, 45)
    options = MeasuringOptions(size="min_feret", border="drop", min_size=4, max_size=6)
    counts = Study([measured(labels, size=0.5)], options).overall.counts
    assert (counts.removed_border, counts.removed_small, counts.removed_large, counts.counted) == (1, 2, 1, 1)


def test_limits_in_pixels_follow_each_image():
    images = [measured(squares(5, 20), size=size) for size in (0.1, 10)]
    study = Study(images, MeasuringOptions(min_size=10, limit_unit="px"))
    assert [pool.counts.counted for pool in study.images] == [1, 1]


def test_mixed_units_are_converted_and_pooled():
    images = [measured(squares(10), size=2), measured(squares(20, 20, 20), size=0.2, unit="cm")]
    study = Study(images, MeasuringOptions(size="min_feret", unit="m", border="keep"))
    assert study.overall.distribution.sizes == pytest.approx([0.02, 0.04, 0.04, 0.04])
    assert study.overall.mean("area") == pytest.approx((0.02**2 + 3 * 0.04**2) / 4)


def test_an_image_without_a_scale_is_not_pooled_and_the_notes_say_so():
    images = [measured(squares(10), size=2), measured(squares(10), name="b.tif")]
    study = Study(images, MeasuringOptions(min_size=15))
    assert study.overall.counts.counted == 1
    assert [field.unit for field in study.fields] == ["mm", "px"]
    assert sum("b.tif" in note for note in study.notes) == 2


def test_the_unresolved_share_leaves_out_excluded_regions():
    image = measured(squares(10, 10), excluded=[shapely.box(50, 0, 100, 50)])
    assert Study([image], MeasuringOptions(min_size=30)).overall.unresolved == pytest.approx(0.96)


def test_a_wholly_excluded_image_has_no_results():
    image = measured(squares(10), size=1, excluded=[shapely.box(0, 0, 50, 50)])
    pool = Study([image], MeasuringOptions(border="correct")).overall
    assert (pool.d_values, pool.grain_size, pool.mean("area"), pool.intensities) == ([], None, None, [None])


def test_groups_pool_their_own_images():
    images = [
        measured(squares(*[10] * n), name) for n, name in enumerate(["b_1.tif", "a_1.tif", "b_2.tif"], 1)
    ]
    groups = Study(images, MeasuringOptions(group_by="{group}_*")).groups
    assert [(pool.name, pool.counts.counted) for pool in groups] == [("a", 2), ("b", 4)]


@pytest.mark.parametrize(
    ("pattern", "name", "group"),
    [
        ("{group}_*", "plate/drug_a_01.tif", "drug"),
        ("*_{group}_*", "p1_drug_01.tif", "drug"),
        ("*_{group}", "p1_10uM.tif", "10uM"),
        ("({group})*.tif", "(x+y) 3.tif", "x+y"),
        ("{group}_*", "alone.tif", "(no group)"),
        ("*a" * 40 + "{group}b", "a" * 200, "(no group)"),
        ("folder", "a.tif", "plate"),
    ],
)
def test_group_of_a_file(pattern, name, group):
    assert MeasuringOptions(group_by=pattern).group(name, "plate") == group


@pytest.mark.parametrize(
    "options",
    [
        {"min_size": 5, "max_size": 2},
        {"min_size": -1},
        {"max_size": np.nan},
        {"unit": "ell"},
        {"border": "kept"},
        {"size": "area"},
        {"weight": "mass"},
        {"group_by": "*"},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError):
        MeasuringOptions(**options)
