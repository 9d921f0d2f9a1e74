from itertools import product

import numpy as np

from edgewise.snapping.soft_path import posterior


def test_an_open_posterior_is_the_sum_over_all_paths():
    score = np.random.default_rng(0).normal(size=(5, 4))
    expected = np.zeros(score.shape)
    for path in product(range(4), repeat=5):
        expected[range(5), path] += np.exp(
            score[range(5), path].sum() - 0.5 * (np.diff(path) ** 2).sum() / 0.8**2
        )
    assert np.allclose(posterior(score, closed=False, step_sigma=0.8), expected / expected[0].sum())


def test_a_closed_posterior_does_not_depend_on_where_the_stroke_began():
    score = np.random.default_rng(1).normal(size=(60, 7))
    turned = posterior(np.roll(score, 17, axis=0), closed=True, step_sigma=0.8)
    assert np.allclose(np.roll(posterior(score, closed=True, step_sigma=0.8), 17, axis=0), turned, atol=0.02)
