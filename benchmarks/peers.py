"""Accuracy and time beside both peers, on the first unseen image of each set: `DATA [CHART.png]`.

SAM as published takes most of a minute for an image, hence only one. The others run once untimed first.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from matplotlib.figure import Figure

import edgewise
from benchmarks import baseline, sam_peer
from benchmarks.running import row, table, timed
from benchmarks.sets import read_part, read_tracings, sets
from benchmarks.speed import segment_file
from edgewise.measuring.accuracy import average_precision, overlaps
from edgewise.pretrained.mosaic import as_rgb

NAMES = "ilastik's recipe", "SAM 2.1 tiny as published", "Edgewise, SAM off", "Edgewise"


def published_sam(path: Path) -> np.ndarray:
    """SAM's labels. It is given 8-bit images as they are, and deeper ones stretched."""
    pixels = edgewise.read_image(path).pixels
    return sam_peer.segment(as_rgb(pixels / (255 if pixels.dtype == np.uint8 else pixels.max())))


def compare(folder: Path) -> list[tuple[float, float]]:
    """Each method's `map` and seconds, in the order of `NAMES`."""
    path, *_, last = sorted((folder / "test" / "images").iterdir())
    truth = read_part(folder, "test")[0][1]

    def scored(segment: Callable[[Path], np.ndarray]) -> tuple[float, float]:
        seconds, labels = timed(partial(segment, path))
        return float(average_precision(overlaps(truth, labels).counts()).mean()), seconds

    models = [edgewise.train(*read_tracings(folder), pretrained=each) for each in ("off", "auto")]
    trained = [partial(baseline.segment, baseline.learn(folder)), *(partial(segment_file, m) for m in models)]
    for segment in trained:
        segment(last)
    (_, seconds), *ours = map(scored, trained)
    return [(float(baseline.accuracy(folder, "more", 1).mean()), seconds), scored(published_sam), *ours]


def chart(results: np.ndarray, path: Path) -> None:
    """Draw each method's mean `map` against the geometric mean of its times."""
    figure = Figure((7, 3.6), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", xlabel="Seconds for an image, on two cores", ylabel="AP over IoU 0.5 to 0.95")
    for name, (scores, seconds) in zip(NAMES, results.transpose(1, 2, 0), strict=True):
        at = geometric_mean(seconds), scores.mean()
        axes.scatter(*at, s=90, color="#0072b2" if name.startswith("Edgewise") else "#777")
        axes.annotate(name, at, (0, 9), textcoords="offset points", ha="center")
    axes.set_ylim(0, 1.25 * results[..., 0].mean(axis=0).max())
    axes.margins(x=0.22)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def main(data: Path, picture: Path | None = None) -> None:
    sam_peer.published_model()
    table("`map` / seconds", *NAMES, "SAM's time over ours")
    results = []
    for folder in sets(data):
        results.append(own := compare(folder))
        row(folder.name, *("{:.2f} / {:.2f}".format(*each) for each in own), f"{own[1][1] / own[3][1]:.0f}")
    row("**Mean `map`**", *np.mean(results, axis=0)[:, 0], "")
    if picture:
        chart(np.array(results), picture)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
