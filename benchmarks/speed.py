"""Time to learn and to segment, beside the baseline in the same run.

Learning is reading the training images and their `more` tracings, snapping, and fitting the quick model.
Segmenting is from the unseen images' files to their labels, with the full model of our own learner, and
with the default one, which may use SAM. Both sides run once
untimed first, so that neither pays for imports or compilation.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import edgewise
from benchmarks import baseline
from benchmarks.running import row, table, timed
from benchmarks.sets import read_tracings, sets


def learn(folder: Path, **options: Any) -> edgewise.Model:
    return edgewise.train(*read_tracings(folder, "more"), **options)


def segment_file(model: edgewise.Model, path: Path) -> np.ndarray:
    return model.segment(edgewise.read_image(path))


def seconds_per_megapixel(segment: Callable[[Path], np.ndarray], folder: Path) -> float:
    paths = sorted((folder / "test" / "images").iterdir())
    segment(paths[0])
    seconds, pixels = timed(lambda: sum(segment(path).size for path in paths))
    return seconds / pixels * 1e6


def compare(folder: Path) -> list[float]:
    """Print a set's row, and return how many times faster Edgewise learns, and segments in both ways."""
    their_learning, forest = timed(partial(baseline.learn, folder))
    our_learning, _ = timed(partial(learn, folder, quick=True))
    theirs = seconds_per_megapixel(partial(baseline.segment, forest), folder)
    ratios, full_learning = [their_learning / our_learning], []
    for pretrained in "off", "auto":
        seconds, model = timed(partial(learn, folder, pretrained=pretrained))
        ratios.append(theirs / seconds_per_megapixel(partial(segment_file, model), folder))
        full_learning.append(f"{seconds:.1f}")
    row(folder.name, their_learning, ratios[0], theirs, *ratios[1:], " / ".join(full_learning))
    return ratios


def main(data: Path) -> None:
    folders = sets(data)
    baseline.learn(folders[0])
    learn(folders[0])
    table(
        "Set", "Baseline learns, s", "Times faster", "Baseline segments, s/MP", "Times faster, off",
        "Times faster, defaults", "Full model, s: off / defaults",
    )  # fmt: skip
    learning, *segmenting = map(geometric_mean, zip(*map(compare, folders), strict=True))
    row("Geometric mean", "", learning, "", *segmenting, "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
