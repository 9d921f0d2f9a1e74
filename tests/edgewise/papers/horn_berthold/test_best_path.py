from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from edgewise.papers.horn_berthold.best_path import best_path

scores = arrays(
    int, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.integers(-9, 9), fill=st.nothing()
)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(scores, st.booleans(), st.integers(1, 2), st.sampled_from([0, 0.5]))
def test_best_path_equals_brute_force(score, closed, max_step, step_cost):
    def totals(paths):
        steps = np.diff(paths, append=paths[:, :1]) if closed else np.diff(paths)
        gain = score[np.arange(len(score)), paths].sum(1) - step_cost * (steps**2).sum(1)
        return np.where((np.abs(steps) <= max_step).all(1), gain, -np.inf)

    every_path = np.array(list(product(range(score.shape[1]), repeat=len(score))))
    path = best_path(score, closed=closed, max_step=max_step, step_cost=step_cost)
    assert totals(path[None])[0] == totals(every_path).max()


def test_forbidden_columns_are_avoided():
    score = np.tile([5.0, 1.0, 0.0], (4, 1))
    score[2, :2] = -np.inf
    assert best_path(score, closed=True).tolist() == [0, 1, 2, 1]


def test_an_empty_grid_is_refused():
    with pytest.raises(ValueError, match="shape"):
        best_path(np.zeros((0, 3)), closed=True)
