"""Whether the found sizes follow the specimen, on unseen images resampled to be finer and coarser.

`error_d50` is the found median diameter over the true one, less 1. `response_d50` is its change from fine to
coarse over the true change, in logarithms: 1 follows the specimen, and 0 returns the traced size.
"""

import sys
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import Scene, precisions, read_part, read_tracings, sets
from edgewise.image import Image
from edgewise.measuring.accuracy import SMALLEST_OBJECT

FACTORS = 2**-0.5, 1, 2**0.5


class SizeScores(NamedTuple):
    """One set's scores."""

    map_fine: float
    map: float
    map_coarse: float
    response_d50: float
    error_d50: float


def resampled(image: Image, truth: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels and the labels at `factor` times the size."""
    size = round(image.width * factor), round(image.height * factor)
    pixels = PIL.Image.fromarray(image.pixels.squeeze()).resize(size, PIL.Image.Resampling.LANCZOS)
    labels = PIL.Image.fromarray(truth.astype(np.int32)).resize(size, PIL.Image.Resampling.NEAREST)
    return np.asarray(pixels), np.asarray(labels)


def d50(labels: Sequence[np.ndarray]) -> float:
    """The median equivalent diameter by number."""
    areas = np.concatenate([np.bincount(each.ravel())[1:] for each in labels])
    return float(np.sqrt(np.median(areas[areas >= SMALLEST_OBJECT]) * 4 / np.pi))


def size_scores(models: Sequence[edgewise.Model], unseen: Sequence[Scene]) -> SizeScores:
    """Segment the unseen images at each of the `FACTORS`, with one model for all or one for each."""
    rows = []
    for factor in FACTORS:
        images, truths = zip(*(resampled(*scene, factor) for scene in unseen), strict=True)
        found = [model.segment(image) for model, image in zip(cycle(models), images)]
        rows.append((precisions(zip(truths, found, strict=True)).mean(), d50(found), d50(truths)))
    (fine, same, coarse), own, true = np.transpose(rows)
    response = np.log(own[2] / own[0]) / np.log(true[2] / true[0])
    return SizeScores(fine, same, coarse, response, own[1] / true[1] - 1)


def mean_of(scores: Sequence[SizeScores]) -> SizeScores:
    """The means over sets, with responses capped at 1 and errors unsigned."""
    fair = [s._replace(response_d50=min(s.response_d50, 1), error_d50=abs(s.error_d50)) for s in scores]
    return SizeScores(*np.mean(fair, axis=0))


def main(data: Path) -> None:
    """Print each set's size scores and their means, with the defaults and with our own learner alone."""
    for pretrained in "auto", "off":
        table(f"`--pretrained {pretrained}`", *(f"`{name}`" for name in SizeScores._fields))
        scores = []
        for folder in sets(data):
            model = edgewise.train(*read_tracings(folder), pretrained=pretrained)
            scores.append(size_scores([model], read_part(folder, "test")))
            row(folder.name, *scores[-1])
        row("**Mean**", *(f"**{mean:.3f}**" for mean in mean_of(scores)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
