"""How well the defaults snap tracings and find objects, and how that holds when the conditions change."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import shapely
from shapely import affinity

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import (
    Scene,
    outer_ring,
    outline_error,
    precisions_of,
    read_part,
    read_tracings,
    sets,
    snap_errors,
)
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.fine_tuning import Checkpoint, TrainingSet, fine_tune
from edgewise.image import Image, as_image
from edgewise.image.scaled_window import resize
from edgewise.measuring.accuracy import overlaps

SEEDS = 0, 1, 2
LEAST_TRACED = 150  # pixels; nobody traces less
_NOTICEABLE = 0.25  # pixels by which an outline is worse than its tracing


@dataclass(frozen=True)
class Task:
    images: Sequence[Image]
    annotations: Sequence[Sequence[Annotation]]
    unseen: Sequence[Scene]

    @classmethod
    def read(cls, folder: Path, budget: str = "more") -> "Task":
        return cls(*read_tracings(folder, budget), read_part(folder, "test"))

    def changed(self, change: Callable[[Annotation], Annotation]) -> "Task":
        return replace(self, annotations=[list(map(change, drawn)) for drawn in self.annotations])

    def score(self, seed: int, *, quick: bool = False) -> tuple[float, float]:
        return self.score_of(edgewise.train(self.images, self.annotations, quick=quick, seed=seed))

    def score_of(self, model: edgewise.Model) -> tuple[float, float]:
        precision = precisions_of(model, self.unseen)
        return precision[0], precision.mean()


def fine_tuned(task: Task, seed: int, *, quick: bool) -> edgewise.Model:
    """Trained without every fifth outline, which is then added one by one, as in the browser."""
    snapped = edgewise.snap(task.images, task.annotations)
    late = [(n, each) for n, drawn in enumerate(snapped) for each in drawn if each.is_outline][4::5]
    known = [[each for each in drawn if (n, each) not in late] for n, drawn in enumerate(snapped)]
    checkpoint = Checkpoint(
        edgewise.train(task.images, known, quick=quick, seed=seed), TrainingSet(task.images, known)
    )
    for image, outline in late:
        known = [[*drawn, outline] if n == image else drawn for n, drawn in enumerate(known)]
        following = fine_tune([checkpoint], TrainingSet(task.images, known))
        assert following
        checkpoint = following
    return checkpoint.model


def without_background(folder: Path) -> Task:
    task = Task.read(folder)
    return replace(task, annotations=[[a for a in drawn if a.kind == "object"] for drawn in task.annotations])


def fresh_tracings(folder: Path) -> Task:
    truths = [truth for _, truth in read_part(folder, "train")]
    drawn = [
        synthetic.rough_tracings(truth, 10, 7) + synthetic.background_strokes(truth, 5, 7) for truth in truths
    ]
    return replace(Task.read(folder), annotations=drawn)


def true_outlines(truth: np.ndarray) -> list[Annotation]:
    return [Annotation(shape, origin="imported") for shape in geometry.vectorize(truth, smooth=True).values()]


def all_objects(folder: Path) -> Task:
    drawn = [
        [*true_outlines(truth), Annotation(geometry.image_box(image.shape), "complete", "imported")]
        for image, truth in read_part(folder, "train")
    ]
    return replace(Task.read(folder), annotations=drawn)


def enlarged(folder: Path) -> Task:
    def grown(image: Image) -> Image:
        planes = np.moveaxis(image.pixels.astype(np.float32), 2, 0)
        return as_image(np.dstack([resize(plane, (3 * image.height, 3 * image.width)) for plane in planes]))

    task = Task.read(folder).changed(
        lambda each: Annotation(shapely.transform(each.geometry, lambda xy: 3 * xy), each.kind, each.origin)
    )
    unseen = [(grown(image), truth.repeat(3, axis=0).repeat(3, axis=1)) for image, truth in task.unseen]
    return Task(list(map(grown, task.images)), task.annotations, unseen)


def oversized_area(folder: Path) -> float:
    """The area of objects found from tracings 10% too wide, over that of the true ones they match."""
    task = Task.read(folder).changed(
        lambda each: (
            Annotation(affinity.scale(each.geometry, 1.1, 1.1, origin="centroid"))
            if each.is_outline
            else each
        )
    )
    model, found, true = edgewise.train(task.images, task.annotations), 0, 0
    for image, truth in task.unseen:
        labels = model.segment(image)
        true_ids, found_ids = overlaps(truth, labels).matches().T
        true += np.isin(truth, true_ids).sum()
        found += np.isin(labels, found_ids).sum()
    return found / true


def careful_movement(folder: Path) -> float:
    """Mean pixels that snapping moves up to ten true outlines in each training image."""
    images, drawn = [], []
    for image, truth in read_part(folder, "train"):
        outlines = [
            replace(each, origin="traced")
            for each in true_outlines(truth)
            if each.geometry.area > LEAST_TRACED
        ]
        images.append(image)
        drawn.append(outlines[:: math.ceil(len(outlines) / 10)])
    pairs = zip(chain(*drawn), chain(*edgewise.snap(images, drawn)), strict=True)
    return float(np.mean([outline_error(outer_ring(a.geometry), outer_ring(b.geometry)) for a, b in pairs]))


def snapping(data: Path) -> None:
    table("Set", "Tracing, px", "Outline, px", "`error_left`", "`made_worse`", "A true outline moves, px")
    rows = []
    for folder in dict.fromkeys([*sets(data), *(part.parent for part in sorted(data.glob("*/train")))]):
        before, after = snap_errors(folder).T
        left, worse = after.mean() / before.mean(), np.mean(after > before + _NOTICEABLE)
        rows.append([before.mean(), after.mean(), left, worse, careful_movement(folder)])
        row(folder.name, *rows[-1])
        if len(rows) == len(sets(data)):
            row("**Mean**", *(f"**{mean:.3f}**" for mean in np.mean(rows, axis=0)))


def conditions(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    more, few = Task.read(folder), Task.read(folder, "few")
    yield "`more`", np.mean([more.score(seed) for seed in SEEDS], axis=0)
    yield "`few`", np.mean([few.score(seed) for seed in SEEDS], axis=0)
    yield "`first`", np.mean([Task.read(folder, "first").score(seed) for seed in SEEDS], axis=0)
    yield "`more`, quick model", np.mean([more.score(seed, quick=True) for seed in SEEDS], axis=0)
    for name, quick in ("full", False), ("quick", True):
        scores = [more.score_of(fine_tuned(more, seed, quick=quick)) for seed in SEEDS]
        yield f"`more`, {name} model fine-tuned", np.mean(scores, axis=0)
    yield "`more`, no background strokes", np.array(without_background(folder).score(0))
    yield "`more`, enlarged 3 times", np.array(enlarged(folder).score(0))
    yield "30 fresh simulated tracings", np.array(fresh_tracings(folder).score(0))
    yield "All training objects", np.array(all_objects(folder).score(0))


def main(data: Path) -> None:
    snapping(data)
    folders = sets(data)
    table("`ap50` / `map`", *(folder.name for folder in folders), "Mean")
    for results in zip(*map(conditions, folders), strict=True):
        scores = np.array([score for _, score in results])
        cells = ("{:.2f} / {:.2f}".format(*each) for each in scores)
        row(results[0][0], *cells, "**{:.3f} / {:.3f}**".format(*scores.mean(axis=0)))
    row("Area found over true, tracings 10% too wide", *map(oversized_area, folders), "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
