import numpy as np

from edgewise.learning.perceptron import HIDDEN, fit_network, forward, inputs_of
from edgewise.learning.pixel_samples import Samples
from edgewise.learning.pruning import pruned


def samples_of(x):
    y = (x[:, :3] > 5).astype(np.float32)
    return [Samples(x, y, np.ones_like(y), np.zeros(len(x), bool))]


def test_one_of_each_group_of_alike_inputs_stands_for_the_others():
    rng = np.random.default_rng(0)
    x = np.tile(rng.normal(5, 1, (2000, 4)), 5).astype(np.float32)
    layers = fit_network(samples_of(x), 100, 0.2, rng)
    smaller = pruned(layers, samples_of(x), (4, *HIDDEN))
    assert sorted(inputs_of(smaller) % 4) == [0, 1, 2, 3]
    assert np.allclose(forward(smaller, x), forward(layers, x), atol=0.15)
    tuned = fit_network(samples_of(x), 20, 0.2, rng, start=smaller)
    assert np.array_equal(inputs_of(tuned), inputs_of(smaller))


def test_inputs_that_never_vary_leave_the_answers_finite():
    rng = np.random.default_rng(0)
    x = np.ones((300, 12), np.float32)
    layers = fit_network(samples_of(x), 20, 0.2, rng)
    assert np.allclose(forward(pruned(layers, samples_of(x), (6, 5, 4)), x), forward(layers, x), atol=1e-3)


def test_a_few_units_can_stand_for_the_others():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 1, (2000, 4)).astype(np.float32)
    smaller = pruned(fit_network(samples_of(x), 100, 0.2, rng), samples_of(x), (4, 24, 10))
    assert [layer.shape for layer in smaller] == [(5, 24), (25, 10), (11, 3)]
    assert np.mean((forward(smaller, x) > 0) == (x[:, :3] > 5)) > 0.95
