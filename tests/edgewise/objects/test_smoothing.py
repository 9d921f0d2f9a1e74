import numpy as np

from edgewise.objects.smoothing import smoothed

ROWS, COLS = np.indices((80, 80)) - 40
RADIUS = np.hypot(ROWS, COLS)
RAGGED = (25 + 3 * np.sin(16 * np.arctan2(ROWS, COLS)) > RADIUS).astype(np.int32)
NO_BOUNDARY = np.zeros(RAGGED.shape, np.float32)


def test_a_ragged_rim_becomes_smooth_and_keeps_its_area():
    disc = smoothed(RAGGED, NO_BOUNDARY) > 0
    assert disc[RADIUS < 24].all()
    assert not disc[RADIUS > 26].any()
    assert abs(disc.sum() / RAGGED.sum() - 1) < 0.03


def test_a_fibre_is_not_smoothed_away():
    fibre = (np.abs(ROWS) < 1).astype(np.int32)
    assert np.array_equal(smoothed(fibre, NO_BOUNDARY), fibre)
