"""Time to learn and to segment, beside the baseline in the same run.

Learning is reading the training images and their `more` tracings, snapping, and fitting the quick model.
Segmenting is from the unseen images' files to their labels, with the full model. Both sides run once
untimed first, so that neither pays for imports or compilation.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

import numpy as np

import edgewise
from benchmarks import baseline

Result = TypeVar("Result")


def learn(task: Path, *, quick: bool = True) -> edgewise.Model:
    paths = sorted((task / "train" / "images").iterdir())
    images = [edgewise.read_image(path) for path in paths]
    files = [task / "tracings-more" / f"{path.stem}.geojson" for path in paths]
    return edgewise.train(images, list(map(edgewise.read_annotations, files, images)), quick=quick)


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def seconds_per_megapixel(segment: Callable[[Path], np.ndarray], task: Path) -> float:
    paths = sorted((task / "test" / "images").iterdir())
    segment(paths[0])
    seconds, pixels = timed(lambda: sum(segment(path).size for path in paths))
    return seconds / pixels * 1e6


def compare(task: Path) -> tuple[float, float]:
    """Print a set's row, and return how many times faster Edgewise learns and segments."""
    their_learning, forest = timed(partial(baseline.learn, task))
    our_learning, _ = timed(partial(learn, task))
    full_learning, model = timed(partial(learn, task, quick=False))
    theirs = seconds_per_megapixel(partial(baseline.segment, forest), task)
    ours = seconds_per_megapixel(lambda path: model.segment(edgewise.read_image(path)), task)
    print(
        f"| {task.name} | {their_learning:.2f} | {our_learning:.2f} | {their_learning / our_learning:.1f}× "
        f"| {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}× | {full_learning:.1f} |",
        flush=True,
    )
    return their_learning / our_learning, theirs / ours


def main(data: Path) -> None:
    tasks = [test.parent for test in sorted(data.glob("*/test"))]
    baseline.learn(tasks[0])
    learn(tasks[0])
    print("| Set | Baseline learns, s | Ours | Faster | Baseline, s/MP | Ours | Faster | Full model, s |")
    print("|---|---|---|---|---|---|---|---|")
    learning, segmenting = map(geometric_mean, zip(*map(compare, tasks), strict=True))
    print(f"| geometric mean | | | {learning:.1f}× | | | {segmenting:.1f}× | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
