import io

import numpy as np
import pytest
import shapely
from scipy import ndimage

import edgewise
from edgewise.image import as_image
from edgewise.image.channels import MOST, narrow_channels
from edgewise.measuring.accuracy import score_labels
from edgewise.snapper import Snapper

STAIN = 27


@pytest.fixture(scope="module")
def multiplexed(scene):
    """One channel shows the objects. The others are blotchy, blank or not numbers."""
    noise = np.random.default_rng(0).normal(0, 1000, (*scene.image.shape, 30))
    pixels = ndimage.gaussian_filter(noise, (2, 2, 0))
    pixels[..., 0], pixels[..., 1], pixels[..., STAIN] = 0, np.nan, scene.image.pixels[..., 0]
    return as_image(pixels)


def test_of_many_channels_a_model_takes_those_that_show_the_objects(multiplexed, scene, tracings):
    file = io.BytesIO()
    edgewise.train([multiplexed], [tracings], quick=True).save(file)
    model = edgewise.load_model(file)
    channels = model.describe()["channels"]
    assert (len(channels), STAIN in channels, model.settings.channels) == (MOST, True, None)
    assert score_labels([(scene.labels, model.segment(multiplexed))])["ap50"] > 0.8


def test_one_open_stroke_finds_the_channel_and_later_strokes_keep_to_the_same(multiplexed, tracings):
    stroke = shapely.LineString(tracings[0].geometry.exterior.coords[:-5])
    assert STAIN in narrow_channels(None, [(multiplexed, stroke)])
    snapper = Snapper.fit([multiplexed], [tracings], edgewise.Settings())
    told = Snapper.fit([multiplexed], [tracings], edgewise.Settings(channels=snapper.channels))
    assert snapper.snap(multiplexed, tracings[0]).outline == told.snap(multiplexed, tracings[0]).outline


def test_only_chosen_channels_are_taken(multiplexed, tracings):
    drawn = [(multiplexed, shape) for shape in (tracings[0].geometry, shapely.box(-50, -50, -40, -40))]
    assert narrow_channels(range(2 + MOST), drawn) == list(range(2, 2 + MOST))
    assert narrow_channels([5, 3], drawn) == [5, 3]
