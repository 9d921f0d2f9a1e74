from dataclasses import astuple, replace

import numpy as np
import pytest
import shapely

from benchmarks.spot_checks import checked
from edgewise.annotations import Annotation
from edgewise.image import PixelSize, as_image
from edgewise.measuring.checked_numbers import check_status, checked_numbers, differences
from edgewise.measuring.distribution import PERCENTS
from edgewise.measuring.frame_sampling import draw_frames, next_frame
from edgewise.measuring.measurement import measure_labels
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.spot_checks import Checks, checks_of
from edgewise.measuring.study import Study

SIDE, CELL = 320, 20


def squares(seed, *, largest=18, name="a"):
    """The true measurement of random squares, and that of a model which misses most of the small ones."""
    rng = np.random.default_rng(seed)
    true, found = np.zeros((2, SIDE, SIDE), int)
    for label, (row, col) in enumerate(np.ndindex(SIDE // CELL, SIDE // CELL), 1):
        height, width = rng.integers(4, largest, 2)
        place = np.s_[row * CELL : row * CELL + height, col * CELL : col * CELL + width]
        if rng.random() < 0.7:
            true[place] = label
            found[place] = label * (height * width > 70 or rng.random() < 0.3)
    return [
        replace(
            measure_labels(true * 0.0, labels, origin=origin), name=name, pixel_size=PixelSize(2, 2, "µm")
        )
        for labels, origin in ((true, "reviewed"), (found, "model"))
    ]


@pytest.fixture(scope="module")
def specimen():
    return tuple(zip(*map(squares, range(4)), strict=True))


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize(
    "options", [{}, {"border": "correct", "weight": "area"}, {"min_size": 11, "size": "min_feret"}], ids=str
)
def test_the_intervals_hold_the_truth_of_a_model_that_misses_small_objects(specimen, options):
    options, rng = MeasuringOptions(**options), np.random.default_rng(0)
    true = Study(specimen[0], options).overall
    draws = [Study(checked(*specimen, 20, rng), options).overall.correction for _ in range(60)]
    for truth, estimates in (
        (true.counts.counted, [each.count for each in draws]),
        (true.median, [each.d_value(50) for each in draws]),
        (true.mean("area"), [each.mean("area") for each in draws]),
    ):
        assert np.mean([holds(each, truth) for each in estimates]) >= 0.9
        assert np.mean([each.value for each in estimates]) == pytest.approx(truth, rel=0.025)


def test_checking_every_frame_gives_the_true_numbers_exactly(specimen):
    truth, found = specimen[0][:1], specimen[1][:1]
    study = Study(checked(truth, found, 100, np.random.default_rng(0)), MeasuringOptions(grain_size=True))
    numbers = checked_numbers(study, study.overall)
    assert {"count", "mean_size", "d10", "d90", "g_planimetric"} <= {each.name for each in numbers}
    for each in numbers:
        assert [each.value, each.low, each.high] == pytest.approx([each.found] * 3), each.name


def test_frames_without_an_error_still_leave_room_for_a_few(specimen):
    truth = specimen[0]
    pool = Study(checked(truth, truth, 20, np.random.default_rng(0))).overall
    count = pool.correction.count
    assert count.value == pytest.approx(pool.counts.counted)
    assert 0.02 < count.high / count.value - 1 < 0.05


def test_the_promised_number_of_frames_gives_the_wanted_precision(specimen):
    def correction(frames, seed):
        return Study(checked(*specimen, frames, np.random.default_rng(seed))).overall.correction

    margins = []
    for seed in range(8):
        later = correction(20 + correction(20, seed).frames_for(0.05), seed)
        margins.append(max((e.high - e.low) / 2 / e.value for e in (later.count, later.d_value(50))))
    assert np.median(margins) == pytest.approx(0.05, abs=0.01)


def test_the_promised_number_of_frames_also_serves_g(specimen):
    rng = np.random.default_rng(0)
    truth = [  # The model has the count right, but not the areas.
        replace(
            each, objects=each.objects | {"area": each.objects["area"] * rng.lognormal(0, 0.5, each.count)}
        )
        for each in specimen[0]
    ]

    def correction(frames, seed):
        return Study(checked(truth, specimen[0], frames, np.random.default_rng(seed))).overall.correction

    margins = []
    for seed in range(5):
        first = correction(20, seed)
        assert first.frames_for(0.08) == 0
        g = correction(20 + first.frames_for(0.08, grains=True), seed).grain_number
        margins.append((2 ** (g.high - g.value) - 2 ** (g.low - g.value)) / 2)
    assert 0.05 < np.median(margins) <= 0.08


@pytest.mark.parametrize("seed", [10, 15, 27])
def test_the_intervals_of_rising_percentiles_rise(specimen, seed):
    """In these draws, of a model that invents small objects, two neighbours cross when taken one by one."""
    truth = [
        replace(each, objects=each.objects | {"origin": np.full(each.count, "reviewed")})
        for each in specimen[1]
    ]
    correction = Study(checked(truth, specimen[0], 8, np.random.default_rng(seed))).overall.correction
    alone = np.array([astuple(correction.d_value(percent)) for percent in PERCENTS])
    given = np.array([astuple(correction.estimates[f"d{percent}"]) for percent in PERCENTS])
    assert (np.diff(alone, axis=0) < 0).any()
    assert given.tolist() == np.sort(alone, axis=0).tolist()


def test_no_number_is_corrected_by_too_few_frames_or_for_images_that_had_no_chance(specimen):
    rng = np.random.default_rng(0)
    few = Study(checked(*specimen, 5, rng)).overall
    assert few.correction is None and "takes 3 more" in check_status(few)
    grown = Study([*checked(*specimen, 20, rng), specimen[1][0]]).overall
    assert grown.correction is None and "1 of the images came after" in check_status(grown)


def test_the_difference_between_groups_has_an_interval_that_holds_it():
    groups = [
        squares(seed, largest=largest, name=f"{name}_1")
        for seed, largest, name in [(0, 19, "a"), (1, 13, "b")]
    ]
    options, rng = MeasuringOptions(group_by="{group}_*"), np.random.default_rng(0)
    coarse, fine = Study([true for true, _ in groups], options).groups
    numbers = []
    for _ in range(20):
        study = Study([checked([true], [found], 12, rng)[0] for true, found in groups], options)
        (pair,) = differences(study)
        numbers += [each for each in pair.numbers if each.name == "d50"]
    assert (pair.group, pair.minus) == ("a", "b")
    assert sum(holds(each, coarse.median - fine.median) for each in numbers) >= 18
    assert sum(each.low > 0 for each in numbers) >= 15


def test_every_frame_has_the_same_chance_and_the_first_are_spread_over_the_images(specimen):
    rng = np.random.default_rng(0)
    draws = [draw_frames(specimen[1], "", rng) for _ in range(300)]
    chosen = np.array([np.concatenate([each.turns for each in drawn]) < 16 for drawn in draws])
    assert np.abs(chosen.mean(axis=0) - 16 / chosen.shape[1]).max() < 0.08
    assert all(min(each.turns) < 16 for drawn in draws for each in drawn)


def test_a_small_group_gets_its_share_of_the_frames(specimen):
    rng = np.random.default_rng(0)
    drawn = draw_frames(specimen[1][:3], "large", rng) + draw_frames(specimen[1][3:], "small", rng)
    checks = [Checks(baseline=each, checked=[], settled=[]) for each in drawn]
    for _ in range(22):
        image, frame = next_frame(checks)
        checks[image].checked.append(frame)
    assert len(checks[3].checked) >= 8


def test_frames_tile_the_image_and_skip_what_is_excluded_or_was_checked_before(specimen):
    image = as_image(np.zeros((SIDE, SIDE)))
    (baseline,) = draw_frames(specimen[1][:1], "", np.random.default_rng(0))
    frames = shapely.box(*baseline.boxes(image.shape).T)
    assert shapely.area(frames).sum() == shapely.union_all(frames).area == SIDE**2

    earlier, later = (Annotation(frames[index], "check", "as_drawn") for index in (3, 4))
    excluded = Annotation(frames[0].buffer(10), "excluded")
    checks = checks_of([earlier, baseline.annotation(image.shape), later, excluded], image)
    assert (checks.checked, checks.settled) == ([4], [0])
