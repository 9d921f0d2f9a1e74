import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers
from scipy import ndimage

from edgewise.geometry.regions import extents_of


@settings(max_examples=30)
@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=integers(0, 4)))
def test_extents_are_those_of_numpy_and_scipy(labels):
    areas, boxes = extents_of(labels)
    assert np.array_equal(areas, np.bincount(labels.ravel()))
    found = [np.s_[top:bottom, left:right] if bottom else None for top, left, bottom, right in boxes[1:]]
    assert found == ndimage.find_objects(labels)
