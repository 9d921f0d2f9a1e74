"""Labels from the working scale to the image's own pixels, without the stair steps."""

import numba
import numpy as np

from edgewise.image.scaled_window import ScaledWindow
from edgewise.runtime.threads import parallel_map

_BAND = 2**22  # pixels
_LARGE = 2**23


def upsample_labels(
    labels: np.ndarray, say: np.ndarray, window: ScaledWindow, rows: slice, cols: slice
) -> tuple[np.ndarray, np.ndarray]:
    """The labels on the image's pixels, by a vote of the four nearest in the window, and which remain.

    A vote counts by nearness, and by that pixel's `say`, which is positive and least on a boundary.
    Also returns, for each label from 0, whether it won any pixel. The labels are int32, but bytes for a
    large window with few objects, where fresh memory would take most of the time.
    """
    labels, say = np.ascontiguousarray(labels, np.int32), np.ascontiguousarray(say, np.float32)
    at_rows, at_cols = window.coordinates(rows, cols)
    present, shape = np.zeros(labels.max() + 1, bool), (len(at_rows), len(at_cols))
    voted = np.zeros(shape, np.uint8 if shape[0] * shape[1] > _LARGE and len(present) <= 256 else np.int32)
    parallel_map(lambda part: _vote(labels, say, at_rows[part], at_cols, voted[part], present), bands(voted))
    return voted, present


def bands(plane: np.ndarray) -> list[slice]:
    """The rows of a plane, in parts that are worth a thread each."""
    step = max(_BAND // max(plane.shape[1], 1), 1)
    return [slice(top, top + step) for top in range(0, len(plane), step)]


@numba.njit(cache=True, nogil=True)
def _vote(
    labels: np.ndarray,
    say: np.ndarray,
    rows: np.ndarray,
    cols: np.ndarray,
    out: np.ndarray,
    present: np.ndarray,
) -> None:
    """`out` starts as zeros. It is filled in runs: the pixels of a row that have the same four voters."""
    starts = np.zeros(labels.shape[1], np.uintp)
    for col in cols:
        starts[int(col) + 1] += 1
    for j in range(1, len(starts)):
        starts[j] += starts[j - 1]
    for r in range(len(rows)):
        i, line = int(rows[r]), out[r]
        for j in range(len(starts) - 1):
            near = labels[i, j], labels[i, j + 1], labels[i + 1, j], labels[i + 1, j + 1]
            if near[0] == near[1] == near[2] == near[3]:
                if starts[j] < starts[j + 1] and not present[near[0]]:
                    present[near[0]] = True
                if near[0]:
                    for c in range(starts[j], starts[j + 1]):
                        line[c] = near[0]
                continue
            for c in range(starts[j], starts[j + 1]):
                down, right = rows[r] - i, cols[c] - j
                votes = (
                    say[i, j] * (1 - down) * (1 - right),
                    say[i, j + 1] * (1 - down) * right,
                    say[i + 1, j] * down * (1 - right),
                    say[i + 1, j + 1] * down * right,
                )
                best, winner = 0.0, near[0]
                for label in near:
                    total = (
                        votes[0] * (near[0] == label)
                        + votes[1] * (near[1] == label)
                        + votes[2] * (near[2] == label)
                        + votes[3] * (near[3] == label)
                    )
                    if total > best:
                        best, winner = total, label
                line[c] = winner
                if not present[winner]:
                    present[winner] = True
