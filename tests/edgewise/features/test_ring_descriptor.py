import numpy as np
from scipy import ndimage

from edgewise.features import ring_descriptor
from edgewise.features.blur import blur


def test_blur_is_gaussian():
    planes = np.random.default_rng(0).random((2, 20, 31), np.float32)
    expected = ndimage.gaussian_filter(planes, 2, mode="nearest", radius=5, axes=(1, 2))
    assert np.allclose(blur(planes, 2), expected, atol=1e-5)


def test_a_row_is_described_as_its_points_are_in_training():
    planes = ring_descriptor.planes_of(np.random.default_rng(0).random((40, 41, 3), np.float32))
    quarter = np.array([[0.0, 1], [-1, 0]])
    for row, col in [(20, 20), (20, 21), (21, 20), (21, 21), (0, 0)]:
        axes = np.linalg.matrix_power(quarter, row % 2 + 2 * (col % 2))[None]
        point = ring_descriptor.describe_points(
            planes, np.array([[row, col]], float), axes, np.ones(1), np.zeros((1, 3))
        )
        whole = ring_descriptor.describe_row(ring_descriptor.lattice_of(planes), row)
        assert np.allclose(whole[..., col % 2 * 21 + col // 2], point[..., 0], atol=1e-5)
