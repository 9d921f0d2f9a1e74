"""Chooses the constants that show their worth only on unseen images.

Each is tried at a few values, with the others as they are. The choice is judged by leaving one set out: a set
is scored at the value that is best on all the others. Each value takes as long as `benchmarks.sizes`, so this
is not run with the benchmarks. Names after DATA restrict it to those constants.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import read_part, read_tracings, sets
from benchmarks.sizes import SizeScores, mean_of, size_scores
from edgewise.objects import candidate_scorer, scale_search

TRIED = [
    (scale_search, "_SIZE_POWER", (1, 1.5, 2)),
    (scale_search, "_RELUCTANCE", (0.1, 0.25, 0.4)),
    (scale_search, "_QUALITY_WEIGHT", (0, 150, 300)),
    (candidate_scorer, "_WORTH_IF_FILLED", (0.12, 0.16, 0.22)),
    (candidate_scorer, "_INNER_BORDER_LENIENCE", (0, 1.5, 3)),
    (candidate_scorer, "_SIZE_LENIENCE", (0, 0.3, 0.6)),
]
_WEIGHTS = SizeScores(map_fine=0.5, map=3, map_coarse=0.5, response_d50=0.1, error_d50=-0.15)


def best(by_value: Sequence[Sequence[SizeScores]], left_out: int | None = None) -> int:
    """The index of the value whose sets score best, without the set that is `left_out`."""
    means = [mean_of([each for n, each in enumerate(scores) if n != left_out]) for scores in by_value]
    return int(np.argmax(np.array(means) @ _WEIGHTS))


def choose(data: Path, names: Sequence[str]) -> None:
    """Print each constant's best value, and the mean scores of the sets when they are left out."""
    tasks = [(read_tracings(folder), read_part(folder, "test")) for folder in sets(data)]
    table("Constant", "In use", "Best", *(f"`{name}`, left out" for name in SizeScores._fields))
    for module, name, values in TRIED:
        if names and name not in names:
            continue
        by_value = []
        for value in values:
            with mock.patch.object(module, name, value):
                by_value.append([size_scores(edgewise.train(*traced), unseen) for traced, unseen in tasks])
        left_out = mean_of([by_value[best(by_value, n)][n] for n in range(len(tasks))])
        row(f"`{name}`", getattr(module, name), values[best(by_value)], *(f"{each:.3f}" for each in left_out))


if __name__ == "__main__":
    choose(Path(sys.argv[1]), sys.argv[2:])
