import numpy as np
import pytest
import shapely

from edgewise import geometry, synthetic


@pytest.mark.parametrize("generate", [synthetic.cells, synthetic.pebbles, synthetic.grains])
def test_a_seed_gives_one_picture_with_gapless_labels(generate):
    pixels, labels = generate((120, 150), 3)
    assert pixels.shape[:2] == labels.shape == (120, 150)
    assert set(np.unique(labels)) - {0} == set(range(1, labels.max() + 1))
    assert np.array_equal(pixels, generate((120, 150), 3)[0])
    assert not np.array_equal(pixels, generate((120, 150), 4)[0])


def test_cells_come_in_16_bits_and_several_channels():
    pixels, labels = synthetic.cells((100, 100), channels=3, dtype=np.uint16)
    assert (pixels.shape, pixels.dtype) == ((100, 100, 3), np.uint16)
    assert pixels[labels > 0, 0].mean() > 4 * pixels[labels == 0, 0].mean()


def test_tracings_are_rough_but_round_their_objects(scene):
    for tracing in synthetic.rough_tracings(scene.labels, 8):
        drawn, true = (
            geometry.rasterize([tracing.geometry], scene.labels.shape) > 0,
            scene.labels == int(tracing.name),
        )
        assert 0.6 < (drawn & true).sum() / (drawn | true).sum() < 0.95


def test_background_strokes_touch_no_object(scene):
    objects = shapely.union_all(list(geometry.vectorize(scene.labels).values()))
    strokes = synthetic.background_strokes(scene.labels, 5)
    assert len(strokes) == 5
    assert not any(stroke.geometry.intersects(objects) for stroke in strokes)
    assert synthetic.background_strokes(synthetic.grains((64, 64))[1]) == []
