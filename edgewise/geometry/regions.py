"""What a label image's regions span, in one pass: several times as fast as numpy's and scipy's ways."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def extents_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each label from 0, its area, and its (top, left, bottom, right) as a slice would have them."""
    count, (height, width) = labels.max() + 1, labels.shape
    areas, boxes = np.zeros(count, np.int64), np.zeros((count, 4), np.int64)
    for row in range(height):
        line, start = labels[row], 0
        for stop in range(1, width + 1):
            if stop == width or line[stop] != line[start]:
                box = boxes[line[start]]
                if not areas[line[start]]:
                    box[0], box[1] = row, start
                box[1], box[2], box[3] = min(box[1], start), row + 1, max(box[3], stop)
                areas[line[start]] += stop - start
                start = stop
    return areas, boxes


def areas_of(labels: np.ndarray) -> np.ndarray:
    """The number of pixels of each label from 0."""
    return extents_of(_for_kernels(labels))[0]


def boxes_of(labels: np.ndarray) -> np.ndarray:
    """The (top, left, bottom, right) of each label from 0."""
    return extents_of(_for_kernels(labels))[1]


def relabelled(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """`numbers[labels]`, where the background stays 0 and there is a number for each label."""
    out = np.zeros(labels.shape, numbers.dtype)
    _relabel(_for_kernels(labels).ravel(), numbers, out.ravel())
    return out


@numba.njit(cache=True, nogil=True)
def _relabel(labels: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(labels)):
        if labels[at] > 0:
            out[at] = numbers[labels[at]]


def _for_kernels(labels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(labels, np.uint8 if labels.dtype == np.uint8 else np.int32)
