"""Time to learn and to segment, beside the baseline in the same run.

Learning is reading the training images and their `more` tracings, snapping, and fitting the quick model.
Segmenting is from the unseen images' files to their labels, with the full model. Both sides run once
untimed first, so that neither pays for imports or compilation.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import edgewise
from benchmarks import baseline
from benchmarks.running import row, table, timed
from benchmarks.sets import read_tracings, sets


def learn(folder: Path, *, quick: bool = True) -> edgewise.Model:
    return edgewise.train(*read_tracings(folder, "more"), quick=quick)


def seconds_per_megapixel(segment: Callable[[Path], np.ndarray], folder: Path) -> float:
    paths = sorted((folder / "test" / "images").iterdir())
    segment(paths[0])
    seconds, pixels = timed(lambda: sum(segment(path).size for path in paths))
    return seconds / pixels * 1e6


def compare(folder: Path) -> tuple[float, float]:
    """Print a set's row, and return how many times faster Edgewise learns and segments."""
    their_learning, forest = timed(partial(baseline.learn, folder))
    our_learning, _ = timed(partial(learn, folder))
    full_learning, model = timed(partial(learn, folder, quick=False))
    theirs = seconds_per_megapixel(partial(baseline.segment, forest), folder)
    ours = seconds_per_megapixel(lambda path: model.segment(edgewise.read_image(path)), folder)
    learning, segmenting = their_learning / our_learning, theirs / ours
    row(folder.name, their_learning, our_learning, learning, theirs, ours, segmenting, full_learning)
    return learning, segmenting


def main(data: Path) -> None:
    folders = sets(data)
    baseline.learn(folders[0])
    learn(folders[0])
    table("Set", "Baseline learns, s", "Ours", "Ratio", "Baseline, s/MP", "Ours", "Ratio", "Full model, s")
    learning, segmenting = map(geometric_mean, zip(*map(compare, folders), strict=True))
    row("Geometric mean", "", "", learning, "", "", segmenting, "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
