import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.image.scaled_window import ScaledWindow

RAMP = np.moveaxis(np.indices((90, 70), np.float32), 0, 2)


def read(window):
    return window.resample(lambda rows, cols: RAMP[rows, cols], RAMP.shape[:2])


@settings(max_examples=30)
@given(st.floats(1, 5), st.integers(0, 8), st.integers(0, 8))
def test_windows_agree_where_they_overlap_and_know_where_their_pixels_lie(downscale, top, left):
    whole, part = ScaledWindow(0, 0, 14, 14, downscale), ScaledWindow(top, left, 5, 5, downscale)
    assert np.allclose(read(part), read(whole)[top : top + 5, left : left + 5], atol=1e-3)
    assert np.allclose(read(part)[2, 2], part.to_image(np.array([2, 2])), atol=0.1)
    assert np.allclose(part.from_image(part.to_image(np.array([2, 3]))), (2, 3))
