"""SAM's advice to snapping, with the real weights."""

import numpy as np
import pytest
from scipy import ndimage

import edgewise
from edgewise import geometry, synthetic


def errors(pixels, labels):
    """The share of a stone's area that is snapped wrongly, alone and with advice."""
    tracings, stones = synthetic.rough_tracings(labels, 6, wobble=3), geometry.vectorize(labels).values()

    def error(outline):
        return min(outline.geometry.symmetric_difference(stone).area / stone.area for stone in stones)

    return [
        np.mean([error(each) for each in edgewise.snap([pixels], [tracings], pretrained=use)[0]])
        for use in ("off", "auto")
    ]


@pytest.mark.parametrize("seed", [0, 1])
def test_blurred_and_mottled_stones_snap_better_with_advice(seed):
    pixels, labels = synthetic.pebbles((224, 224), seed, diameter=44)
    mottle = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=labels.shape), 1)
    hidden = ndimage.gaussian_filter(pixels * 1.0, (1.5, 1.5, 0)) + 25 * (mottle / mottle.std())[..., None]
    alone, advised = errors(hidden.clip(0, 255).astype(np.uint8), labels)
    assert advised < 0.85 * alone


def test_clear_stones_need_no_advice():
    alone, advised = errors(*synthetic.pebbles((224, 224), diameter=44))
    assert advised == alone
