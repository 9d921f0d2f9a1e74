import numpy as np
import pytest
from scipy.spatial.distance import cdist

from edgewise.papers.horn_berthold.gauss_transform import exact_sum, gauss_transform
from edgewise.papers.horn_berthold.permutohedral import Lattice


def cloud(count, dimensions):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count, dimensions))
    return points, np.c_[points[:, 0] + rng.normal(size=count) > 0.5, np.ones(count)]


def test_exact_sum_is_the_definition():
    points, values = cloud(900, 3)
    values[::3] = 0
    expected = np.exp(-cdist(points, points, "sqeuclidean") / 2) @ values
    np.testing.assert_allclose(exact_sum(points, points, values), expected)


def test_few_points_get_the_exact_sum():
    points, values = cloud(100, 3)
    np.testing.assert_array_equal(gauss_transform(points)(values), exact_sum(points, points, values))


@pytest.mark.parametrize("dimensions", [1, 2, 4])
def test_lattice_is_near_the_exact_sum(dimensions):
    points, values = cloud(10_000, dimensions)
    exact, fast = exact_sum(points[:200], points, values), gauss_transform(points)(values)[:200]
    assert np.median(np.abs(fast / exact - 1)) < 0.1
    assert np.abs(fast[:, 0] / fast[:, 1] - exact[:, 0] / exact[:, 1]).mean() < 0.015


def test_lattice_kernel_is_symmetric_and_positive_semidefinite():
    kernel = Lattice(cloud(150, 3)[0])(np.eye(150))
    np.testing.assert_allclose(kernel, kernel.T, atol=1e-12)
    assert np.linalg.eigvalsh(kernel).min() > -1e-9


def test_far_points_do_not_mix_on_the_lattice():
    points = np.repeat([[0.0, 0.0], [-1e6, 3e6]], 5, axis=0)
    sums = Lattice(points)(np.repeat([[1.0], [0.0]], 5, axis=0))
    assert (sums[:5] > 0).all() and (sums[5:] == 0).all()
