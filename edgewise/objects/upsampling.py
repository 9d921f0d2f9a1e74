"""Labels from the working scale to the image's own pixels, without the stair steps."""

import numba
import numpy as np

from edgewise.image.scaled_window import ScaledWindow


def upsample_labels(
    labels: np.ndarray, say: np.ndarray, window: ScaledWindow, rows: slice, cols: slice
) -> tuple[np.ndarray, np.ndarray]:
    """The labels on the image's pixels, by a vote of the four nearest in the window, and which remain.

    A vote counts by nearness, and by that pixel's `say`, which is positive and least on a boundary.
    Also returns, for each label from 0, whether it won any pixel.
    """
    labels, present = np.ascontiguousarray(labels, np.int32), np.zeros(labels.max() + 1, bool)
    voted = _vote(labels, np.ascontiguousarray(say, np.float32), *window.coordinates(rows, cols), present)
    return voted, present


@numba.njit(cache=True, nogil=True)
def _vote(
    labels: np.ndarray, say: np.ndarray, rows: np.ndarray, cols: np.ndarray, present: np.ndarray
) -> np.ndarray:
    out = np.empty((len(rows), len(cols)), np.int32)
    for r in range(len(rows)):
        for c in range(len(cols)):
            i, j = int(rows[r]), int(cols[c])
            near = labels[i, j], labels[i, j + 1], labels[i + 1, j], labels[i + 1, j + 1]
            out[r, c] = near[0]
            if near[0] == near[1] == near[2] == near[3]:
                present[near[0]] = True
                continue
            down, right = rows[r] - i, cols[c] - j
            votes = (
                say[i, j] * (1 - down) * (1 - right),
                say[i, j + 1] * (1 - down) * right,
                say[i + 1, j] * down * (1 - right),
                say[i + 1, j + 1] * down * right,
            )
            best = 0.0
            for label in near:
                total = 0.0
                for k in range(4):
                    total += votes[k] * (near[k] == label)
                if total > best:
                    best, out[r, c] = total, label
            present[out[r, c]] = True
    return out
