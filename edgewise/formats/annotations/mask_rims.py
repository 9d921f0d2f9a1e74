"""Rims and drawn outlines in masks: telling them from objects, and giving their pixels to the objects."""

import numpy as np
from scipy import ndimage


def surrounding_value(values: np.ndarray) -> int | None:
    """The value, not 0, that takes part in most of the others' contacts and touches most of them, if any."""
    sides = (values[1:], values[:-1]), (values[:, 1:], values[:, :-1])
    contacts = np.hstack([np.stack([a[a != b], b[a != b]]) for a, b in sides])
    present, counts = np.unique(contacts[contacts != 0], return_counts=True)
    if len(present) < 2:
        return None
    value = present[counts.argmax()]
    neighbours = contacts[:, (contacts == value).any(axis=0)]
    touched = np.setdiff1d(neighbours, [0, value])
    surrounds = len(touched) > (len(present) - 1) / 2 and counts.max() > 0.25 * contacts.shape[1]
    return int(value) if surrounds else None


def is_thin(area: np.ndarray, width: int) -> bool:
    """Whether most of a boolean image's pixels lie where it is at most `width` pixels wide."""
    wide = ndimage.maximum_filter(ndimage.minimum_filter(area, width + 1), width + 1)
    return bool(wide.sum() < area.sum() / 2)


def with_rim(labels: np.ndarray, rim: np.ndarray) -> np.ndarray:
    """The labels, with `rim` shared out among the nearest objects. A rim that touches none is nobody's."""
    inside = labels > 0
    if not inside.any():
        return labels
    nearest = ndimage.distance_transform_edt(~inside, return_distances=False, return_indices=True)
    return np.where(ndimage.binary_propagation(inside, mask=inside | rim), labels[tuple(nearest)], 0)


def enclosed_by(lines: np.ndarray) -> np.ndarray:
    """A label for each area between the lines, with its part of them. The largest is the background."""
    areas = ndimage.label(~lines)[0]
    sizes = np.bincount(areas.ravel(), minlength=2)
    areas[areas == 1 + sizes[1:].argmax()] = 0
    return with_rim(areas, lines)
