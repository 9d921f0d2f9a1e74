"""How often the class is right, and how well objects inside others are found.

`class_accuracy` is over the true objects of unseen images that were found with an IoU over 0.5. All tracings
are simulated.
"""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import edgewise
from benchmarks.generated.classed import cells_with_nuclei, classed_tracings, two_kinds
from benchmarks.generated.stained_tissue import section
from benchmarks.running import row, table
from benchmarks.sets import precisions, read_part, read_tracings
from edgewise import synthetic
from edgewise.geometry import rasterize
from edgewise.image import Image
from edgewise.measuring.accuracy import average_precision, overlaps

Scene = tuple[Image | np.ndarray, np.ndarray, np.ndarray]
"""An image, its true labels, and the class of each label from 0 on."""

SIDE = 384, 384


def matches(truth: np.ndarray, found: np.ndarray) -> dict[int, int]:
    """The found label of each true one that has a match."""
    return dict(overlaps(truth, found).matches().tolist())


def class_scores(model: edgewise.Model, unseen: Sequence[Scene]) -> tuple[float, float, float]:
    """`class_accuracy`, the share of errors that the classes' doubts lead one to expect, and `map`."""
    right, doubts, pairs = [], [], []
    for image, truth, names in unseen:
        objects = model.objects(image)
        found = rasterize([each.geometry for each in objects], truth.shape)
        pairs.append((truth, found))
        for true, own in matches(truth, found).items():
            right.append(objects[own - 1].class_name == names[true])
            doubts.append(objects[own - 1].class_doubt or 0)
    return float(np.mean(right)), float(np.mean(doubts)), precisions(pairs).mean()


def on_set(folder: Path, each_class: int | None) -> tuple[float, float, float]:
    """The scores on a set with classes, from all its tracings, or with a class for only so many of each."""
    images, tracings = read_tracings(folder, "classes")
    seen: list[str | None] = []
    for drawn in tracings if each_class else ():
        for index, each in enumerate(drawn):
            seen.append(each.class_name)
            if seen.count(each.class_name) > (each_class or 0):
                drawn[index] = replace(each, class_name=None)
    unseen: list[Scene] = []
    for image, truth in read_part(folder, "test"):
        names = json.loads((folder / "test" / "classes" / f"{Path(image.name).stem}.json").read_text())
        unseen.append((image, truth, np.array([names.get(str(n), "") for n in range(truth.max() + 1)])))
    return class_scores(edgewise.train(images, tracings), unseen)


def on_generated(make: Callable[..., Scene]) -> tuple[float, float, float]:
    """The scores on six generated images, from ten tracings on each of three others."""
    scenes = [make(seed=seed) for seed in range(9)]
    tracings = [
        classed_tracings(labels, names, wobble=1, shift=1) + synthetic.background_strokes(labels)
        for _, labels, names in scenes[:3]
    ]
    model = edgewise.train([pixels for pixels, _, _ in scenes[:3]], tracings, pretrained="off")
    return class_scores(model, scenes[3:])


def nested_scores(count: int, seed: int = 0) -> tuple[float, float, float]:
    """`ap50` of cells and of nuclei, and the share of found nuclei with the right parent."""
    (pixels, cells, nuclei), *unseen = (cells_with_nuclei((512, 512), 10 * seed + n) for n in range(5))
    tracings = classed_tracings(cells, "cell", count)
    within = nuclei * np.isin(cells, [int(each.name or 0) for each in tracings])
    tracings += classed_tracings(within, "nucleus", count)
    model = edgewise.train([pixels], [tracings])
    counts, right = [], []
    for pixels, cells, nuclei in unseen:
        objects = model.objects(pixels)
        outer, inner = (
            rasterize([each.geometry for each in objects if each.class_name == name], cells.shape)
            for name in ("cell", "nucleus")
        )
        counts.append([overlaps(cells, outer).counts(), overlaps(nuclei, inner).counts()])
        parents, found_as = edgewise.measure(pixels, objects)["parent"][outer.max() :], matches(cells, outer)
        right += [
            parents[own - 1] == found_as.get(cells[nuclei == true].max(), -1)
            for true, own in matches(nuclei, inner).items()
        ]
    of_cells, of_nuclei = (average_precision(each)[0] for each in np.sum(counts, axis=0))
    return of_cells, of_nuclei, float(np.mean(right))


def main(data: Path) -> None:
    table("Objects", "class_accuracy", "mean doubt", "map")
    for folder in sorted(path.parent for path in data.glob("*/tracings-classes")):
        row(folder.name, *on_set(folder, None))
        row(f"{folder.name}, two of each class", *on_set(folder, 2))
    row("stained sections", *on_generated(section))
    for difference in "brightness", "texture", "surroundings":
        row(f"differing in {difference}", *on_generated(partial(two_kinds, difference, SIDE)))
    table("Cells traced", "ap50 of cells", "ap50 of nuclei", "parents right")
    for count in 3, 8:
        row(str(count), *np.mean([nested_scores(count, seed) for seed in range(2)], axis=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
