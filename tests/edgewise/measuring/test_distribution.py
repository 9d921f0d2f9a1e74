import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewise.measuring.distribution import PERCENTS, Distribution


def by_number(sizes):
    return Distribution(np.asarray(sizes, float), np.ones(len(sizes)))


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 9)), min_size=1))
def test_a_d_value_is_the_least_size_that_its_percentage_passes(objects):
    distribution = Distribution(*np.array(objects, float).T)
    sizes = distribution.percentiles()
    assert (distribution.passing(sizes) >= np.array(PERCENTS) - 1e-9).all()
    assert (distribution.passing(sizes - 0.5) < PERCENTS).all()


def test_bootstrap_interval_of_the_median_has_the_width_that_theory_gives():
    sizes = np.random.default_rng(1).normal(100, 10, 2000)
    median = by_number(sizes).d_values(pixel=1)[PERCENTS.index(50)]
    assert median.low < 100 < median.high
    assert median.high - median.low == pytest.approx(2 * 1.96 * 1.2533 * 10 / np.sqrt(2000), rel=0.25)


def test_d_values_under_twenty_pixels_are_flagged():
    values = by_number(range(1, 101)).d_values(pixel=2)
    assert [value.percent for value in values if value.too_small] == [10, 16]


def test_rosin_rammler_recovers_its_parameters():
    fit = by_number(35 * np.random.default_rng(2).weibull(1.4, 20_000)).rosin_rammler()
    assert (fit.size, fit.uniformity, fit.r_squared) == pytest.approx((35, 1.4, 1), rel=0.02)


def test_equal_sizes_have_no_rosin_rammler_fit():
    assert by_number([5] * 100).rosin_rammler() is None
