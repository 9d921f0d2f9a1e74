import numpy as np
import pytest

from edgewise.objects.scale_search import STEP, Census, TracedSizes, best_steps

PEBBLES = np.random.default_rng(0).lognormal(3, 0.3, 80)


def censuses(diameters):
    return lambda steps: Census.of(diameters / STEP**steps, np.full(len(diameters), 0.8))


@pytest.mark.parametrize(
    ("diameters", "steps"),
    [(2 * PEBBLES, 2), (PEBBLES / 2, -2), (STEP * PEBBLES, 1), (np.r_[PEBBLES, 300], 1)],
    ids=["coarse", "fine", "a step coarser", "a boulder"],
)
def test_the_scale_follows_the_sizes_but_a_boulder_moves_it_one_step_at_most(diameters, steps):
    traced = TracedSizes.fit([tuple(map(censuses(PEBBLES), (0, 1)))])
    assert best_steps(traced, censuses(diameters)) == steps
