from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

import edgewise
from edgewise import synthetic
from edgewise.features import ring_descriptor
from edgewise.features.blur import blur
from edgewise.learning.perceptron import HIDDEN, forward, sigmoid
from edgewise.learning.ring_network import RingNetwork


def test_blur_is_gaussian():
    planes = np.random.default_rng(0).random((2, 20, 31), np.float32)
    expected = ndimage.gaussian_filter(planes, 2, mode="nearest", radius=5, axes=(1, 2))
    assert np.allclose(blur(planes, 2), expected, atol=1e-5)


def test_edge_strength_is_that_of_numpys_gradient():
    pixels = np.random.default_rng(0).random((9, 12, 3), np.float32)
    slopes = np.gradient(blur(np.moveaxis(pixels, 2, 0), 0.6), axis=(1, 2))
    edge = np.sqrt(np.square(slopes).sum(axis=0).mean(axis=0))
    assert np.allclose(ring_descriptor.planes_of(pixels)[0, 3], blur(edge / (edge + 0.05), 0.6), atol=1e-6)


@pytest.mark.parametrize("shape", [(2, 2, 1), (21, 37, 3), (170, 12, 1)])
def test_a_pruned_network_answers_each_pixel_as_it_was_described_in_training(shape):
    rng = np.random.default_rng(0)
    pixels, inputs = rng.random(shape, np.float32), len(ring_descriptor.POINTS) * (shape[2] + 3)
    layers = [rng.normal(0, 0.2, (a + 1, b)).astype(np.float32) for a, b in pairwise((inputs, *HIDDEN, 3))]
    layers[0][rng.permutation(inputs)[99:]] = 0
    centres = np.argwhere(np.ones(shape[:2]))
    quarter = np.array([[0.0, 1], [-1, 0]])
    axes = np.array([np.linalg.matrix_power(quarter, row % 2 + 2 * (col % 2)) for row, col in centres])
    unchanged = np.ones(len(centres)), np.zeros((len(centres), shape[2]))
    planes = ring_descriptor.planes_of(pixels)
    described = ring_descriptor.describe_points(planes, centres.astype(float), axes, *unchanged)
    logits = forward(layers, described.reshape(inputs, -1).T).T.reshape(3, *shape[:2])
    maps = RingNetwork(layers, sparing=False).maps(pixels)
    assert np.allclose([maps.boundary, maps.inside, maps.depth], sigmoid(blur(logits, 0.9)), atol=1e-3)


def test_a_sparing_network_does_not_depend_on_where_its_window_begins():
    pixels, truth = synthetic.cells((96, 160))
    network = edgewise.train([pixels], [synthetic.rough_tracings(truth, 4)], quick=True).detector
    pixels = np.atleast_3d(pixels / np.float32(pixels.max()))
    whole, part = network.maps(pixels), network.maps(pixels[:, 2:])
    assert np.allclose(whole.depth[:, 50:], part.depth[:, 48:], atol=1e-4)
    thorough = replace(network, sparing=False).maps(pixels)
    assert 0 < np.abs(whole.boundary - thorough.boundary).mean() < 0.01
