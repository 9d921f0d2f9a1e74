import numpy as np
import pytest

from edgewise.objects.scale_search import STEP, Census, TracedSizes, best_steps

PEBBLES = np.random.default_rng(0).lognormal(3, 0.3, 80)


def censuses(diameters):
    return lambda steps: Census.of(diameters / STEP**steps, np.full(len(diameters), 0.8))


@pytest.mark.parametrize(
    ("diameters", "alone", "beside_sam"),
    [(2 * PEBBLES, 2, 2), (PEBBLES / 2, -2, -2), (STEP * PEBBLES, 1, 0), (np.r_[PEBBLES, 250], 2, 0)],
    ids=["coarse", "fine", "a step coarser", "a boulder"],
)
def test_beside_sam_only_sure_signs_make_the_scale_coarser(diameters, alone, beside_sam):
    traced = TracedSizes.fit([tuple(map(censuses(PEBBLES), (0, 1)))])
    assert best_steps(traced, censuses(diameters)) == alone
    assert best_steps(traced, censuses(diameters), beside_sam=True) == beside_sam
