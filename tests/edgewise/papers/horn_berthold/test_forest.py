import io

import numpy as np
import pytest

import edgewise
from edgewise import synthetic
from edgewise.measuring.accuracy import score_labels


@pytest.fixture(scope="module")
def forest(scene, tracings):
    return edgewise.train([scene.image], [tracings], method="forest", selection="extended")


def test_forest_finds_unseen_nuclei_and_the_same_ones_from_its_file(forest):
    pixels, truth = synthetic.cells((160, 160), seed=1)
    labels = forest.segment(pixels)
    assert score_labels([(truth, labels)])["ap50"] > 0.6
    file = io.BytesIO()
    forest.save(file)
    file.seek(0)
    np.testing.assert_array_equal(edgewise.load_model(file).segment(pixels), labels)


def test_boundary_lies_on_the_rim_and_points_outwards(forest):
    rows, cols = np.indices((64, 64)) - 32
    distance = np.hypot(rows, cols)
    maps = forest.detector.maps((0.7 / (1 + np.exp(1.5 * (distance - 14))))[..., None].astype(np.float32))
    strong = maps.boundary > maps.boundary.max() / 2
    assert np.abs(distance[strong] - 14).max() < 2.5
    assert np.cos(maps.angle - np.arctan2(rows, cols))[strong].mean() > 0.95


def test_pixels_beyond_the_margin_change_nothing(forest, scene):
    pixels, margin = (scene.image.pixels[:100, :100] / 255).astype(np.float32), forest.detector.margin
    whole, part = forest.detector.maps(pixels), forest.detector.maps(pixels[20:, 30:])
    for name in ("boundary", "inside", "depth"):
        expected = getattr(whole, name)[20 + margin :, 30 + margin :]
        np.testing.assert_allclose(getattr(part, name)[margin:, margin:], expected, atol=1e-6)


def test_a_channel_of_noise_is_found_useless_and_dropped(scene, tracings):
    noise = np.random.default_rng(0).integers(0, 255, scene.labels.shape, np.uint8)
    pixels = np.dstack([scene.image.pixels, noise])
    pruned = edgewise.train(
        [pixels], [tracings], method="forest", features="gabor", prune_features=True
    ).detector
    shares = pruned.importance()
    assert sum(shares.values()) == pytest.approx(1)
    assert not any(share for name, share in shares.items() if name.startswith("Channel 1"))
    assert all(cue.name.startswith("Channel 0") for cue in pruned.cues)
    assert pruned.maps(np.zeros((1, 3, 2), np.float32)).boundary.shape == (1, 3)
