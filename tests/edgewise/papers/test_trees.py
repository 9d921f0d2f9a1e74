from dataclasses import replace

import numpy as np
import pytest

from edgewise.errors import InputError
from edgewise.papers.trees import Trees

FEATURES = np.random.default_rng(0).random((4, 500), np.float32)
TARGETS = np.array([FEATURES[1] > 0.5, (FEATURES[0] > 0.3) & (FEATURES[3] < 0.6)], float)


@pytest.fixture(scope="module")
def trees():
    return Trees.fit(FEATURES, TARGETS, np.random.default_rng(0), min_leaf=1)


def test_each_tree_answers_its_own_target(trees):
    np.testing.assert_array_equal(trees.predict(FEATURES), TARGETS)
    np.testing.assert_array_equal(trees[1:].predict(FEATURES), TARGETS[1:])
    assert trees.importance[2] == 0 and trees.importance[1] == pytest.approx(1)


def test_progress_is_asked_before_each_tree_and_can_cancel():
    shares = []
    Trees.fit(FEATURES, TARGETS, np.random.default_rng(0), progress=shares.append)
    assert sorted(shares) == [0, 0.5]
    with pytest.raises(ZeroDivisionError):
        Trees.fit(FEATURES, TARGETS, np.random.default_rng(0), progress=lambda share: 1 / share)


def test_trees_survive_their_arrays(trees):
    loaded = Trees.from_arrays(trees.to_arrays("t"), "t", 2, 4)
    np.testing.assert_array_equal(loaded.predict(FEATURES), TARGETS)


@pytest.mark.parametrize(
    "damage",
    [
        lambda t: {"roots": t.roots + len(t.value)},
        lambda t: {"roots": t.roots[:1]},
        lambda t: {"feature": t.feature + 4},
        lambda t: {"feature": t.feature.astype(np.int32) - 1},
        lambda t: {"children": t.children + 1},
        lambda t: {"children": t.children[:, :1]},
        lambda t: {"threshold": t.threshold[:-1]},
        lambda t: {"value": t.value * np.nan},
        lambda t: {"value": None},
    ],
)
def test_damaged_arrays_are_refused(trees, damage):
    with pytest.raises(InputError, match="damaged"):
        Trees.from_arrays(replace(trees, **damage(trees)).to_arrays("t"), "t", 2, 4)


def test_a_cycle_of_nodes_still_ends(trees):
    looped = replace(
        trees, children=np.roll(np.arange(len(trees.value), dtype=np.uint32), 1).repeat(2).reshape(-1, 2)
    )
    assert np.isfinite(Trees.from_arrays(looped.to_arrays("t"), "t", 2, 4).predict(FEATURES)).all()


def test_too_few_features_are_refused(trees):
    with pytest.raises(ValueError, match="shape"):
        trees.predict(FEATURES[:3])
