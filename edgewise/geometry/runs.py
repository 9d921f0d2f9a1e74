"""Label images as runs of equal pixels along their rows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Runs:
    """Runs in reading order. Run i covers columns start[i] to stop[i] - 1 of row[i]."""

    label: np.ndarray
    row: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Runs":
        return Runs(self.label[which], self.row[which], self.start[which], self.stop[which])


def find_runs(labels: np.ndarray) -> Runs:
    """The run-length encoding of an (H, W) array, with the background's runs."""
    begins = np.ones(labels.shape, bool)
    begins[:, 1:] = labels[:, 1:] != labels[:, :-1]
    first = np.flatnonzero(begins)
    row, start = np.divmod(first, labels.shape[1])
    return Runs(labels[row, start], row, start, start + np.diff(first, append=labels.size))


def paired_runs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both labels and the length of each run along which neither of two arrays of one shape changes."""
    first, second = first.ravel(), second.ravel()
    begins = np.ones(first.size, bool)
    begins[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.flatnonzero(begins)
    return first[starts], second[starts], np.diff(starts, append=first.size)
