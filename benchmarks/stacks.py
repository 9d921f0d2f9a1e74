"""Whole objects of z-stacks, and the time and memory of long ones: python -m benchmarks.stacks DATA."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

import edgewise
from benchmarks.generated.series import dividing_cells
from benchmarks.running import command, row, table
from edgewise import synthetic
from edgewise.measuring import score_labels

_SIDE, _TILE = 1024, 256


def accuracy(data: Path, work: Path) -> None:
    """Print the scores by voxels of each stack-* set, through the command line with its defaults."""
    table("Set", "`ap50` by voxels", "Found / true", "`ap50` of the sections")
    for folder in sorted(data.glob("stack-*")):
        image, model = folder / "image.tif", work / "model.edgewise"
        command("train", image, "--tracings", folder / "tracings.geojson", "-o", model)
        command("segment", model, image, "-o", work / folder.name)
        pair = tifffile.imread(folder / "truth.tif"), tifffile.imread(work / folder.name / "image_labels.tif")
        scores = score_labels([pair])
        counts = f"{scores['found_objects']} / {scores['true_objects']}"
        row(folder.name, scores["ap50"], counts, scores["section_ap50"])


def length(work: Path, counts: tuple[int, ...] = (50, 500)) -> None:
    """Print what series of so many megapixels cost. A short one is tiled, and played to and fro."""
    frames, truth, _ = dividing_cells(20, (_TILE, _TILE))
    model = work / "cells.edgewise"
    edgewise.train([frames[0]], [synthetic.rough_tracings(truth[0], 10)], pretrained="off").save(model)
    table("Planes", "Command", "Seconds", "Peak GB")
    for count in counts:
        order, image = np.pad(np.arange(len(frames)), (0, count), "reflect")[:count], work / f"{count}.tif"
        planes = (np.tile(frames[t], (_SIDE // _TILE,) * 2) for t in order)
        tifffile.imwrite(image, planes, shape=(count, _SIDE, _SIDE), dtype=np.uint8, metadata={"axes": "TYX"})
        found = work / f"found{count}"
        row(count, "segment", *command("segment", model, image, "-o", found))
        row(count, "measure", *command("measure", image, "--labels", found, "-o", work / "sizes"))


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        accuracy(data, Path(work))
        length(Path(work))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
