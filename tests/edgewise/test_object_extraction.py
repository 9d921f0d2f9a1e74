"""The papers' three routes from maps to objects, on maps drawn from known labels."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import segmentation

from edgewise import synthetic
from edgewise.learning.detector import Maps
from edgewise.measuring.accuracy import score_labels
from edgewise.papers.horn_berthold.polar_contours import polar_contour, polar_objects
from edgewise.papers.horn_berthold.region_merging import watershed_objects
from edgewise.papers.od_moe.decomposition import separated
from edgewise.papers.od_moe.threshold import threshold_objects

ROUTES = [watershed_objects, polar_objects, threshold_objects]


def maps_of(labels):
    away = ndimage.distance_transform_edt(~segmentation.find_boundaries(labels))
    down, right = np.gradient(ndimage.gaussian_filter(away, 1))
    tensor = ndimage.gaussian_filter((right + 1j * down) ** 2, 2)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random(labels.shape), 1)
    depth = np.minimum(away / 12, 1) * (labels > 0)
    return Maps(0.8 * np.exp(-(away**2)) + 0.2 * noise, np.angle(tensor) / 2, separated(labels) * 1.0, depth)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("make", [synthetic.cells, synthetic.grains])
def test_objects_come_back_from_their_maps(route, make):
    truth = make((160, 160), seed=3, diameter=28)[1]
    labels = route(maps_of(truth), 28, truth.all())
    assert score_labels([(truth, labels)])["ap50"] > 0.7
    assert labels.all() == truth.all()
    assert labels.dtype == np.int32 and np.bincount(labels.ravel())[1:].all()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("shape", [(1, 1), (40, 50)])
def test_blank_maps_hold_no_objects(route, shape):
    assert not route(Maps(*np.zeros((4, *shape), np.float32)), 26, False).any()


def test_polar_contour_bridges_a_gap_and_ignores_a_farther_ring():
    rows, cols = np.indices((100, 100)) - 50
    distance = np.hypot(rows, cols)
    boundary = np.exp(-((distance - 15) ** 2) / 2) * ((np.abs(rows) > 3) | (cols < 0))
    boundary += np.exp(-((distance - 26) ** 2) / 2)
    contour = polar_contour(boundary, (53, 47), 12)
    assert np.abs(np.hypot(*(contour - 50).T) - 15).max() < 1
