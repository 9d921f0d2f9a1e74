"""The best continuous path through a grid, one column in each row (Horn and Berthold, eq. 3)."""

import numba
import numpy as np


def best_path(score: np.ndarray, *, closed: bool, max_step: int = 1, step_cost: float = 0.0) -> np.ndarray:
    """The path of the highest total score, exactly, by dynamic programming (Viterbi).

    Parameters
    ----------
    score : (N, K) ndarray of float
        The gain of choosing each of K columns in each of N rows; -inf forbids a column.
    closed
        Whether the last row neighbours the first.
    max_step
        The largest change of column between neighbouring rows.
    step_cost
        What a change of column costs, times its square.

    Returns
    -------
    (N,) ndarray of int
        The column of each row.

    Examples
    --------
    >>> best_path(np.array([[4, 0, 0], [0, 5, 0], [0, 1, 3]]), closed=True)
    array([0, 1, 1])
    """
    if score.ndim != 2 or score.size == 0:
        raise ValueError(f"score must have shape (N, K), got {score.shape}")
    score = np.ascontiguousarray(score, dtype=np.float64)
    step_cost = float(step_cost)
    totals, best = _viterbi(score, -1, max_step, step_cost)
    if not closed:
        return best
    # A loop through a column of the last row gains no more than the best open path that ends there.
    best_total = -np.inf
    for column in np.argsort(-totals, kind="stable"):
        if totals[column] <= best_total:
            break
        loops, path = _viterbi(score, column, max_step, step_cost)
        if loops[column] > best_total:
            best, best_total = path, loops[column]
    return best


@numba.njit(cache=True, nogil=True)
def _viterbi(
    score: np.ndarray, anchor: int, max_step: int, step_cost: float
) -> tuple[np.ndarray, np.ndarray]:
    """The best total for each last column, and the path that leaves and ends on `anchor` (-1: anywhere)."""
    rows, columns = score.shape
    total = np.zeros((rows + 1, columns))
    parent = np.zeros((rows, columns), np.intp)
    for k in range(columns):
        if anchor >= 0 and k != anchor:
            total[0, k] = -np.inf
    for i in range(rows):
        for k in range(columns):
            best = -np.inf
            for j in range(max(k - max_step, 0), min(k + max_step + 1, columns)):
                reached = total[i, j] - step_cost * (j - k) * (j - k)
                if reached > best:
                    best, parent[i, k] = reached, j
            total[i + 1, k] = best + score[i, k]

    path = np.empty(rows, np.intp)
    path[-1] = anchor if anchor >= 0 else np.argmax(total[rows])
    for i in range(rows - 1, 0, -1):
        path[i - 1] = parent[i, path[i]]
    return total[rows], path
