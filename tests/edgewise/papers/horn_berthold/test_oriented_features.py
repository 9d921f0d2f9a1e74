import numpy as np
import pytest

from edgewise.papers.horn_berthold.oriented_features import FeatureImage, oriented_cues

MIDDLE, DOWN, RIGHT = np.array([[40.0, 40.0]]), np.array([1.0, 0.0]), np.array([0.0, 1.0])


def describe(plane, features, normal, points=MIDDLE):
    return FeatureImage(plane[..., None].astype(np.float32), oriented_cues(features, 1)).at(points, normal)[
        :, 0
    ]


def test_line_profile_of_a_ramp_is_the_ramp():
    ramp = np.indices((81, 81))[1]
    np.testing.assert_allclose(
        describe(ramp, "profile", np.array([0.6, 0.8])), 40 + 0.8 * np.arange(-6, 7), atol=1e-3
    )


@pytest.mark.parametrize("features", ["profile", "gabor", "contrast"])
def test_features_turn_with_the_image(features):
    plane = np.random.default_rng(0).random((81, 81))
    np.testing.assert_allclose(
        describe(plane, features, DOWN), describe(np.rot90(plane), features, RIGHT), atol=1e-5
    )


@pytest.mark.parametrize(("scale", "wavelength"), list(enumerate([4, 8, 16])))
def test_gabor_filters_answer_their_own_wavelength_and_direction(scale, wavelength):
    wave = np.cos(2 * np.pi * (np.indices((81, 81))[0] - 40) / wavelength)
    even, odd, energy = describe(wave, "gabor", DOWN).reshape(3, 3).T
    assert energy.argmax() == scale
    assert even[scale] > 0.5 and abs(odd[scale]) < 1e-4
    assert np.abs(describe(wave, "gabor", RIGHT)).max() < 1e-4


def test_contrast_profiles_ignore_brightness_and_nearly_contrast():
    edge = (np.indices((81, 81))[0] > 40) * 1.0
    np.testing.assert_allclose(
        describe(edge, "contrast", DOWN), describe(2 * edge + 3, "contrast", DOWN), atol=0.03
    )


def test_points_beyond_the_image_read_its_edge():
    assert describe(np.ones((1, 1)), "profile", DOWN, np.array([[-1e9, np.inf]])) == pytest.approx(1)


@pytest.mark.parametrize("features", ["profile", "gabor", "contrast"])
def test_runs_along_rows_are_their_pixels_one_by_one(features):
    pixels, normal = np.random.default_rng(0).random((5, 40, 2), np.float32), np.array([0.28, -0.96])
    image, every = FeatureImage(pixels, oriented_cues(features, 2)), np.argwhere(np.ones((5, 40)))
    np.testing.assert_allclose(image.at(every[::40], normal, run=40), image.at(every, normal), atol=1e-6)
