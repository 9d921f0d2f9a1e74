import numpy as np

from edgewise.snapping.livewire import STAY, gradient_strength, wire_tree


def follow(steps, row, col):
    path = [(row, col)]
    while (step := int(steps[path[-1]])) != STAY:
        path.append((path[-1][0] + step // 3 - 1, path[-1][1] + step % 3 - 1))
    return np.array(path)


def test_the_wire_goes_round_a_disc_and_not_across_it():
    radius = np.hypot(*np.ogrid[-40:41, -40:41])
    pixels = (radius < 30)[..., None] * 200 + np.random.default_rng(0).normal(0, 5, (81, 81, 1))
    path = follow(wire_tree(gradient_strength(pixels), (40, 10)), 19, 61)
    assert tuple(path[-1]) == (40, 10)
    assert np.abs(radius[*path.T] - 30).max() < 2


def test_with_no_boundary_the_wire_is_as_short_as_can_be():
    steps = wire_tree(gradient_strength(np.zeros((20, 30, 1), np.uint8)), (3, 4))
    assert len(follow(steps, 15, 29)) == 26


def test_missing_values_are_no_obstacle():
    assert np.isfinite(gradient_strength(np.full((5, 5, 2), np.nan))).all()
