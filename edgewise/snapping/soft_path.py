"""All continuous paths through a grid at once, each weighted by its score."""

import numba
import numpy as np

_RUN_IN = 24  # rows; a closed path has no start, so each pass takes a run-up from before its first row


def posterior(score: np.ndarray, *, closed: bool, step_sigma: float) -> np.ndarray:
    """The probability that the path passes through each sample of a grid, by the forward-backward algorithm.

    Parameters
    ----------
    score : (N, K) ndarray
        Log-likelihood of each sample, up to a constant per row.
    step_sigma : float
        Standard deviation of the path's change of column from one row to the next.

    Returns
    -------
    (N, K) ndarray whose rows sum to one.
    """
    columns = np.arange(score.shape[1])
    steps = np.exp(-0.5 * ((columns[:, None] - columns) / step_sigma) ** 2) + 1e-12
    likelihood = np.exp(score - score.max(axis=1, keepdims=True), dtype=np.float64) + 1e-12
    run_in = _RUN_IN if closed else 0
    forward = _arrivals(likelihood, steps, run_in)
    backward = _arrivals(np.ascontiguousarray(likelihood[::-1]), steps, run_in)[::-1]
    joint = forward * likelihood * backward
    return joint / joint.sum(axis=1, keepdims=True)


@numba.njit(cache=True, nogil=True)
def _arrivals(likelihood: np.ndarray, steps: np.ndarray, run_in: int) -> np.ndarray:
    """arrivals[i + 1] ∝ steps @ (arrivals[i] * likelihood[i])"""
    rows, columns = likelihood.shape
    arrivals = np.ones((rows, columns))
    for turn in range(-run_in, rows - 1):
        row, following = turn % rows, (turn + 1) % rows
        total = 0.0
        for j in range(columns):
            total += arrivals[row, j] * likelihood[row, j]
        for k in range(columns):
            reach = 0.0
            for j in range(columns):
                reach += steps[k, j] * arrivals[row, j] * likelihood[row, j]
            arrivals[following, k] = reach / total
    return arrivals
