from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.papers.horn_berthold.constraints import Contours
from edgewise.papers.horn_berthold.sample_selection import automatic_theta, select, select_samples
from edgewise.settings import Settings
from edgewise.snapping.grid import Grid, Strip

RADIUS = 20
EXTENDED = Settings(selection="extended")


def disk_strip(shift, seed=0, rows=120, half_width=6):
    """A noisy disk, traced by a circle of its own size that is moved upwards."""
    distance = np.hypot(*(np.indices((100, 100)) - 50))
    pixels = np.clip(RADIUS + 0.5 - distance, 0, 1) + np.random.default_rng(seed).normal(0, 0.05, (100, 100))
    turn = np.linspace(0, 2 * np.pi, rows, endpoint=False)
    normals = np.c_[np.sin(turn), np.cos(turn)]
    grid = Grid(RADIUS * normals + (50 - shift, 50), normals, half_width, True, np.ones(rows, bool))
    return Strip(pixels[..., None].astype(np.float32), grid)


def error(strip, path):
    return np.abs(np.hypot(*(strip.grid.follow(path) - 50).T) - RADIUS).mean()


@st.composite
def random_problems(draw):
    """Grids of mixed widths, open and closed, with some fixed rows, and random features."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    grids = []
    for _ in range(draw(st.integers(1, 3))):
        rows = draw(st.sampled_from([1, 4, 30, 200]))
        free = np.r_[True, rng.random(rows - 1) < 0.95]
        grids.append(
            Grid(np.zeros((rows, 2)), np.zeros((rows, 2)), draw(st.integers(1, 4)), draw(st.booleans()), free)
        )
    contours = Contours(grids)
    offsets = contours.offsets[np.nonzero(contours.allowed & contours.free[:, None])[1]]
    return grids, contours, rng.normal(size=(len(offsets), 3)) + 0.2 * np.abs(offsets[:, None] - 1)


@settings(max_examples=30)
@given(random_problems(), st.sampled_from([None, 0.3, 3.0]))
def test_objective_of_algorithm_1_never_falls(problem, theta):
    _, contours, samples = problem
    objective = select_samples(samples, contours, Settings(selection="basic", theta=theta)).homogeneity
    assert len(objective) > 1
    assert (np.diff(objective) >= -1e-8).all()


@settings(max_examples=30)
@given(random_problems(), st.booleans(), st.booleans(), st.sampled_from([0, 10]))
def test_result_of_algorithm_2_meets_both_constraints(problem, drop_outliers, drop_flat, row_contrast):
    grids, contours, samples = problem
    options = Settings(
        selection="extended", drop_outliers=drop_outliers, drop_flat=drop_flat, row_contrast=row_contrast
    )
    paths = select_samples(samples, contours, options).paths
    assert np.concatenate(paths).sum() == 0
    for grid, path in zip(grids, paths, strict=True):
        assert (np.abs(np.diff(path, append=path[:1] if grid.closed else [])) <= 1).all()
        assert (np.abs(path) <= grid.half_width * grid.free).all()


def test_homogeneity_starts_at_equation_2_on_the_tracing():
    samples = np.random.default_rng(0).normal(size=(12, 3, 2))
    contours = Contours([Grid(np.zeros((12, 2)), np.zeros((12, 2)), 1, True, np.ones(12, bool))])
    chosen = select_samples(samples.reshape(-1, 2), contours, Settings(selection="basic", theta=0.8))
    expected = np.mean(
        [np.exp(-((a - b) ** 2).sum() / (2 * 0.8**2)) for a in samples[:, 1] for b in samples[:, 1]]
    )
    assert chosen.homogeneity[0] == pytest.approx(expected)


@pytest.mark.parametrize("features", ["profile", "gabor", "contrast"])
def test_algorithm_2_moves_shifted_tracings_onto_the_disk(features):
    strips = [disk_strip(4), disk_strip(-3, seed=1, half_width=8)]
    chosen = select(strips, Settings(selection="extended", features=features))
    assert max(map(error, strips, chosen.paths)) < 0.5
    assert chosen.homogeneity[-1] > chosen.homogeneity[0]


def test_rows_without_a_boundary_are_left_out():
    strip = disk_strip(2)
    strip.pixels[:, 56:] = np.random.default_rng(1).normal(0, 0.02, (100, 44, 1))
    (kept,) = select([strip], EXTENDED).confidences
    (dropped,) = select([strip], Settings(selection="extended", drop_flat=True)).confidences
    assert kept[0] > 0 and dropped[0] == 0
    assert (dropped[35:85] > 0).all()


def test_a_row_that_breaks_ranks_is_left_out():
    samples = np.tile(np.abs(np.arange(-3.0, 4)), (20, 1))
    samples[7] = np.abs(np.arange(-6.0, 1))
    contours = Contours([Grid(np.zeros((20, 2)), np.zeros((20, 2)), 3, True, np.ones(20, bool))])
    options = Settings(selection="extended", drop_outliers=True, theta=0.3)
    (confidence,) = select_samples(samples.reshape(-1, 1), contours, options).confidences
    assert np.flatnonzero(confidence == 0).tolist() == [7]


def test_row_contrast_leads_algorithm_1_from_the_background_to_the_edge():
    strip = disk_strip(7, half_width=12)
    plain, led = (
        select([strip], Settings(selection="basic", row_contrast=weight)).paths[0] for weight in (0, 10)
    )
    assert error(strip, led) < error(strip, plain) / 2


def test_automatic_theta_scales_with_the_features():
    samples = np.random.default_rng(0).normal(size=(3000, 4))
    assert automatic_theta(50 * samples) == pytest.approx(50 * automatic_theta(samples), rel=1e-3)


def test_blank_pixels_and_fixed_rows_stay_where_they_were_drawn():
    strip = disk_strip(3)
    blank = replace(strip, pixels=np.zeros_like(strip.pixels))
    fixed = replace(strip, grid=replace(strip.grid, free=np.zeros(120, bool)))
    assert not select([blank], EXTENDED).paths[0].any()
    assert not select([fixed], EXTENDED).paths[0].any()
