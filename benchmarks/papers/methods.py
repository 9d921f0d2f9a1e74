"""The papers' learners and routes to objects as the product runs them: how well, and how fast."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import edgewise
from benchmarks.papers.result import Result
from benchmarks.running import timed
from benchmarks.sets import precisions_of, read_part, read_tracings, sets
from edgewise import synthetic

_TIMED: dict[str, dict[str, Any]] = {
    "Forest, watershed": {"method": "forest", "selection": "extended"},
    "Forest on Gabor features, polar": {
        "method": "forest",
        "selection": "basic",
        "features": "gabor",
        "objects": "polar",
    },
    "OD-MoE, trees": {"method": "od-moe"},
    "OD-MoE, trees, α = 1": {"method": "od-moe", "alpha": 1},
    "OD-MoE, linear": {"method": "od-moe", "expert": "linear"},
}
_TIMED_SET = "gravel"  # the slowest: in colour, textured all over, and worked at full resolution


def accuracy(data: Path) -> Result:
    """Object AP at IoU 0.5 on each set's first three unseen images."""
    scores = defaultdict(list)
    for folder in sets(data):
        forest = partial(_train, folder, method="forest", selection="extended")
        models = {
            "The default, quick": _train(folder, quick=True),
            "with watershed and merging": _train(folder, quick=True, objects="watershed"),
            "with polar contours": _train(folder, quick=True, objects="polar"),
            "Forest, watershed and merging": forest(),
            "Forest, polar contours": forest(objects="polar"),
            "OD-MoE, from three label masks": _train(folder, method="od-moe"),
        }
        unseen = read_part(folder, "test")[:3]
        for name, model in models.items():
            scores[name].append(precisions_of(model, unseen)[0])
    rows = [[name, *values, f"**{fmean(values):.2f}**"] for name, values in scores.items()]
    return Result(["Method", *(folder.name for folder in sets(data)), "Mean"], rows)


def timing(data: Path) -> Result:
    """From files to a model, snapping included, and from a mosaic of 1000 × 1000 pixels to labels."""
    folder = data / _TIMED_SET
    mosaic = np.tile(read_part(folder, "test")[0][0].pixels, (2, 2, 1))[:1000, :1000]
    _warm_up()
    rows = []
    for name, options in _TIMED.items():
        training, model = timed(partial(_train, folder, **options))
        rows.append([name, f"{training:.1f}", f"{timed(partial(model.segment, mosaic))[0]:.1f}"])
    return Result(["Method", "Train, s", "Segment a megapixel, s"], rows)


def _warm_up() -> None:
    """So that no method pays for imports or compilation."""
    pixels, labels = synthetic.cells((96, 96))
    tracings = synthetic.rough_tracings(labels, 2)
    edgewise.train([pixels], [tracings], method="forest", selection="extended", objects="polar").segment(
        pixels
    )


def _train(folder: Path, **options: Any) -> edgewise.Model:
    """OD-MoE needs complete regions, so it learns from the true masks; the others from the tracings."""
    images, annotations = read_tracings(folder)
    if options.get("method") == "od-moe":
        annotations = list(
            map(edgewise.read_annotations, sorted((folder / "train" / "truth").iterdir()), images)
        )
    return edgewise.train(images, annotations, **options)
