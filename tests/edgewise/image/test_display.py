from dataclasses import replace

import numpy as np
import pytest

from edgewise.image import as_image
from edgewise.image.display import Channel, default_channels, render

EVERYTHING = slice(None), slice(None)


def test_photograph_is_shown_as_it_is():
    photo = np.random.default_rng(0).integers(30, 200, (8, 9, 3), dtype=np.uint8)
    assert np.array_equal(render(as_image(photo), *EVERYTHING), photo)


def test_hot_pixel_does_not_darken_the_rest():
    pixels = np.random.default_rng(0).integers(100, 200, (100, 100), dtype=np.uint16)
    pixels[0, 0] = 65535
    assert default_channels(as_image(pixels)) == [Channel(100, 199)]


def test_visible_channels_add_their_colours():
    image = as_image(np.array([[[5.0, 10, 10], [np.nan, np.inf, 0]]]))
    channels = [
        Channel(0, 10, "#c80000"),
        Channel(0, 10, "#0000ff"),
        Channel(0, 10, "#00ff00", visible=False),
    ]
    assert render(image, *EVERYTHING, channels).tolist() == [[[100, 0, 255], [0, 0, 255]]]


@pytest.mark.parametrize("value", [0, 7, -3, np.nan])
def test_flat_image_still_has_a_range(value):
    [channel] = default_channels(as_image(np.full((4, 4), value)))
    assert channel.low < channel.high


@pytest.mark.parametrize(("count", "shown"), [(5, 5), (40, 3)])
def test_of_many_channels_only_a_few_are_shown_at_first(count, shown):
    assert sum(channel.visible for channel in default_channels(as_image(np.ones((4, 4, count))))) == shown


@pytest.mark.parametrize(
    ("names", "colours"),
    [
        (("DAPI", "EGFP", "mCherry"), ["#0080ff", "#00ff00", "#ff00ff"]),
        (("Infrared", "GFP", "FITC"), ["#ff00ff", "#00ff00", "#0080ff"]),
        (("Bright red", "Bright green", "Bright blue"), ["#ff0000", "#00ff00", "#0000ff"]),
    ],
)
def test_channels_have_the_colours_that_their_names_suggest_and_no_two_the_same(names, colours):
    image = replace(as_image(np.ones((4, 4, 3))), channel_names=names, is_rgb=False)
    assert [channel.color for channel in default_channels(image)] == colours
