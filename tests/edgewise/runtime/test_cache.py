import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgewise.runtime import cache
from edgewise.runtime.cache import Cache, nbytes, weightless


@pytest.fixture(autouse=True)
def budget(monkeypatch):
    monkeypatch.setattr(cache, "BUDGET", 100)


def test_the_values_used_longest_ago_in_any_cache_make_room():
    first, second, small = Cache(len), Cache(len), Cache(weightless, most=1)
    small.put("kept", "x")
    for each, key in (first, "a"), (second, "a"), (second, "b"), (first, "a"), (first, "b"):
        each.get(key, lambda: 30 * "x")
    assert [[key for key, _ in each.items()] for each in (first, second)] == [["b", "a"], ["b"]]
    assert second.get("a", lambda: "new") == "new"
    assert "kept" in small
    small.put("next", "x")
    assert "kept" not in small


def test_a_value_above_the_budget_is_kept_and_travels_with_its_cache():
    kept = Cache(len)
    kept.get("a", lambda: 500 * "x")
    assert pickle.loads(pickle.dumps(kept)).get("a", lambda: "other") == 500 * "x"


def test_values_go_with_their_cache_and_leave_their_room_to_others():
    lasting, passing = Cache(), Cache()
    lasting.put("a", np.zeros(5))
    value = weakref.ref(passing.put("a", np.zeros(5)))
    del passing
    assert value() is None
    lasting.put("b", np.zeros(5))
    assert "a" in lasting


def test_threads_that_ask_together_make_a_value_once():
    shared, made, together = Cache(), [], threading.Barrier(4)

    def ask(_):
        together.wait()
        return shared.get("a", lambda: made.append(1))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [None] * 4
    assert made == [1]


def test_the_size_of_a_model_is_about_that_of_its_pickle(model):
    assert 0.5 < nbytes(model) / len(pickle.dumps(model)) < 2
