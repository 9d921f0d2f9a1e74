import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.image import as_image
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow

RAMP = np.moveaxis(np.indices((701, 803), np.uint16), 0, 2)


def read(pixels, window):
    return 1000 * Stretched(as_image(pixels), [0, 1], np.zeros(2), np.full(2, 1000.0)).read(window)


@settings(max_examples=30)
@given(st.floats(1, 40), st.integers(0, 12), st.integers(0, 12))
def test_coarse_windows_agree_where_they_overlap_and_keep_their_place(downscale, top, left):
    whole, part = ScaledWindow.around((0, 0, 803, 701), downscale), ScaledWindow(top, left, 5, 5, downscale)
    everything = read(RAMP, whole)
    assert np.allclose(read(RAMP, part), everything[top : top + 5, left : left + 5], atol=0.01)
    assert np.allclose(everything[top + 2, left + 2], part.to_image(np.array([2, 2])), atol=0.05 * downscale)
    assert np.allclose(everything[-1, -1], (700, 802), atol=downscale)


@pytest.mark.parametrize(("dtype", "hot", "missing"), [(float, 1e9, np.nan), (np.uint16, 65535, 0)])
def test_a_hot_or_missing_pixel_counts_only_for_its_own_area(dtype, hot, missing):
    pixels = np.full((64, 64, 2), 500, dtype)
    pixels[20, 20], pixels[40, 40] = hot, missing
    assert np.allclose(read(pixels, ScaledWindow(0, 0, 4, 4, 16)), 500, atol=15)
