"""What a few more tracings do to a model that is built on, and what they would do without it.

python -m benchmarks.building_on DATA

The tracings are simulated on the first unseen image, and the others are scored. SAM is off, as it would hide
what the learner gains or loses.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import edgewise
from benchmarks import sets
from benchmarks.accuracy import LEAST_TRACED, Task
from benchmarks.running import row, table
from edgewise import synthetic
from edgewise.image import as_image
from edgewise.measuring.accuracy import overlaps

TRACINGS = 3


def task_on(labelled: list[sets.Scene], missed_by: edgewise.Model | None = None) -> Task:
    """Tracings of random objects in the first image, or of those that a model misses, if it misses any."""
    (image, truth), *unseen = labelled
    wanted = truth * (np.bincount(truth.ravel())[truth] >= LEAST_TRACED)
    drawn = synthetic.rough_tracings(wanted, TRACINGS)
    if missed_by:
        missed = wanted * ~np.isin(wanted, overlaps(truth, missed_by.segment(image)).matches()[:, 0])
        drawn = synthetic.rough_tracings(missed, TRACINGS) or drawn
    return Task([image], [drawn], unseen)


def scores(base: edgewise.Model, labelled: list[sets.Scene]) -> Iterator[float]:
    """The `ap50` of each column."""

    def built(task: Task) -> float:
        return task.score_of(edgewise.train(task.images, task.annotations, base=base))[0]

    same = task_on(labelled)
    yield from (same.score_of(base)[0], built(same), built(task_on(labelled, base)))
    yield same.score_of(edgewise.train(same.images, same.annotations, settings=base.settings))[0]
    negative = task_on([(as_image(np.invert(image.pixels)), truth) for image, truth in labelled])
    yield from (negative.score_of(base)[0], built(negative))


def main(data: Path) -> None:
    table("`ap50`", "Base", "Random objects", "Missed objects", "Afresh", "Negatives: base", "Built on")
    for folder in sets.sets(data):
        base = edgewise.train(*sets.read_tracings(folder), pretrained="off")
        row(folder.name, *scores(base, sets.read_part(folder, "test")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
