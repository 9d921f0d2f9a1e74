import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from edgewise.measuring.distribution import PERCENTS, Distribution


def by_number(sizes):
    return Distribution(np.asarray(sizes, float), np.ones(len(sizes)))


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 9)), min_size=1))
def test_a_d_value_is_the_least_size_that_its_percentage_passes(objects):
    distribution = Distribution(*np.array(objects, float).T)
    sizes = distribution.percentiles()
    assert (distribution.passing(sizes) >= np.array(PERCENTS) - 1e-9).all()
    assert (distribution.passing(sizes - 0.5) < PERCENTS).all()


def test_the_interval_of_the_median_has_the_width_that_theory_gives():
    sizes = np.random.default_rng(1).normal(100, 10, 2000)
    median = by_number(sizes).d_values(pixel=1)[PERCENTS.index(50)]
    assert median.low < 100 < median.high
    assert median.high - median.low == pytest.approx(2 * 1.96 * 1.2533 * 10 / np.sqrt(2000), rel=0.25)


SIZES = {
    "narrow log-normal": lambda rng, n: rng.lognormal(0, 0.3, n),
    "log-normal": lambda rng, n: rng.lognormal(0, 0.7, n),
    "wide log-normal": lambda rng, n: rng.lognormal(0, 1, n),
    "Rosin-Rammler": lambda rng, n: rng.weibull(1.4, n),
    "uniform": lambda rng, n: rng.uniform(1, 10, n),
    "two modes": lambda rng, n: rng.lognormal(0, 0.3, n) * np.where(rng.random(n) < 0.1, 4, 1),
    "power law": lambda rng, n: rng.uniform(100**-2.5, 1, n) ** (-1 / 2.5),
}


@pytest.mark.parametrize("power", [0, 2, 3], ids=["number", "area", "volume"])
@pytest.mark.parametrize("name", SIZES)
def test_intervals_that_are_given_hold_the_truth_nine_times_in_ten(name, power):
    rng, draws = np.random.default_rng(0), 150
    population = SIZES[name](rng, 500_000)
    truth = Distribution(population, population**power).percentiles()
    for count in 15, 100, 300, 2000:
        given_, missed = np.zeros((2, len(PERCENTS)))
        for sizes in rng.choice(population, (draws, count)):
            values = Distribution(sizes, sizes**power).d_values(pixel=1)
            low, high = np.array([(value.low, value.high) for value in values], float).T
            given_ += np.isfinite(low)
            missed += (truth < low) | (truth > high)
        assert missed.sum() <= 0.1 * max(given_.sum(), draws / 2), count
        assert (missed <= 0.1 * np.maximum(given_, draws / 2)).all(), count


@pytest.mark.parametrize(
    ("count", "power", "percents"),
    [(5, 0, []), (15, 0, [50]), (100, 0, PERCENTS), (300, 3, []), (20_000, 2, PERCENTS)],
)
def test_intervals_are_given_where_there_are_enough_objects(count, power, percents):
    sizes = np.exp(0.7 * ndtri((np.arange(count) + 0.5) / count))
    values = Distribution(sizes, sizes**power).d_values(pixel=1)
    assert [value.percent for value in values if value.low] == list(percents)


def test_d_values_under_twenty_pixels_are_flagged():
    values = by_number(range(1, 101)).d_values(pixel=2)
    assert [value.percent for value in values if value.too_small] == [10, 16]


def test_rosin_rammler_recovers_its_parameters():
    fit = by_number(35 * np.random.default_rng(2).weibull(1.4, 20_000)).rosin_rammler()
    assert (fit.size, fit.uniformity, fit.r_squared) == pytest.approx((35, 1.4, 1), rel=0.02)


def test_equal_sizes_have_no_rosin_rammler_fit():
    assert by_number([5] * 100).rosin_rammler() is None
