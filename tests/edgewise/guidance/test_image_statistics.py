from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from edgewise import synthetic
from edgewise.guidance.image_statistics import (
    central_statistics,
    image_statistics,
    most_instructive,
    unusual_images,
)
from edgewise.image import as_image


@pytest.fixture(scope="module")
def alike(model):
    return {seed: central_statistics(as_image(synthetic.cells(seed=seed)[0]), model) for seed in range(5)}


def test_images_of_one_kind_are_not_unusual(alike):
    assert unusual_images(alike) == {}


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda pixels: pixels // 4, "darker|contrast|objects"),
        (lambda pixels: ndimage.gaussian_filter(pixels, 4), "blurred|sure"),
    ],
)
def test_a_spoilt_image_stands_out(alike, model, spoil, reason):
    odd = unusual_images(alike | {9: central_statistics(as_image(spoil(synthetic.cells(seed=9)[0])), model)})
    assert list(odd) == [9]
    assert any(word in odd[9] for word in reason.split("|"))


def test_an_image_without_objects_is_named_as_such(alike):
    assert unusual_images(alike | {9: image_statistics(as_image(np.zeros((1, 1))), [])}) == {
        9: "No objects were found"
    }


def test_the_image_unlike_the_traced_ones_would_teach_most(alike):
    statistics = alike | {9: replace(alike[1], size=3 * alike[1].size, brightness=3 * alike[1].brightness)}
    key, reason = most_instructive(statistics, {0: 8}, set())
    assert key == 9 and "unlike" in reason
    assert most_instructive(statistics, {0: 8}, {9})[0] not in (0, 9)
    assert most_instructive(statistics, {}, set(statistics)) is None
