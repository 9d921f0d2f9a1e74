"""Chooses the constants that show their worth only on unseen images.

Each is tried at a few values, with the others as they are. A model learns from two training images and is
scored on the third, so the test images are never read. The choice is judged by leaving one set out: a set is
scored at the value that is best on all the others. Each value takes minutes, so this is not run with the
benchmarks. Names after DATA restrict it to those constants.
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
    (candidate_scorer, "_AREA_POWER", (0.65, 0.75, 0.85)),
    (candidate_scorer, "_WORTH_IF_FILLED", (0.12, 0.16, 0.22)),
    (candidate_scorer, "_INNER_BORDER_LENIENCE", (0, 1.5, 3)),
    (candidate_scorer, "_SIZE_LENIENCE", (0, 0.3, 0.6)),
]
_WEIGHTS = SizeScores(map_fine=0.5, map=3, map_coarse=0.5, response_d50=0.1, error_d50=-0.15)


def best(by_value: Sequence[Sequence[SizeScores]], left_out: int | None = None) -> int:
    """The index of the value whose sets score best, without the set that is `left_out`."""
    means = [mean_of([each for n, each in enumerate(scores) if n != left_out]) for scores in by_value]
    return int(np.argmax(np.array(means) @ _WEIGHTS))


def held_out_scores(folder: Path) -> SizeScores:
    """A set's scores on each training image, by our own learner with the tracings of the others."""
    images, tracings = read_tracings(folder)
    models = [
        edgewise.train(images[:n] + images[n + 1 :], tracings[:n] + tracings[n + 1 :], pretrained="off")
        for n in range(len(images))
    ]
    return size_scores(models, read_part(folder, "train"))


def choose(data: Path, names: Sequence[str]) -> None:
    """Print each constant's best value, and the mean scores of the sets when they are left out."""
    table("Constant", "In use", "Best", *(f"`{name}`, left out" for name in SizeScores._fields))
    for module, name, values in TRIED:
        if names and name not in names:
            continue
        by_value = []
        for value in values:
            with mock.patch.object(module, name, value):
                by_value.append(list(map(held_out_scores, sets(data))))
        left_out = mean_of([by_value[best(by_value, n)][n] for n in range(len(sets(data)))])
        row(f"`{name}`", getattr(module, name), values[best(by_value)], *(f"{each:.3f}" for each in left_out))


if __name__ == "__main__":
    choose(Path(sys.argv[1]), sys.argv[2:])
