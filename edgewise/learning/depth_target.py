"""The target that tells an object's middle from its rim."""

import numpy as np
from scipy import ndimage


def depth_of(labels: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the outside of its object, over the largest in that object; 0 outside."""
    depth = np.zeros(labels.shape, np.float32)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            distance = ndimage.distance_transform_edt(np.pad(labels[box] == label, 1))[1:-1, 1:-1]
            depth[box] += distance / distance.max()
    return depth
