"""Start-up times, and how time and memory grow with the work. The images are generated.

Commands are timed from start to exit, with compiled kernels unless a row says otherwise.
"""

import math
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
import tifffile

import edgewise
from benchmarks.running import command, row, server, table, timed
from edgewise import synthetic
from edgewise.annotations import Annotation

PATTERN = (1024, 1024)


def start_up(place: Path) -> None:
    table("Start-up", "Seconds")
    row("edgewise --help", min(command("--help")[0] for _ in range(3)))
    for name, arguments in (("serve", [place / "empty"]), ("demo", ["--workspace", place / "demo"])):
        start = time.perf_counter()
        with server(name, *arguments):
            row(f"edgewise {name} in a new workspace, to the page", time.perf_counter() - start)
    with server("demo", "--workspace", place / "demo", NUMBA_CACHE_DIR=str(place / "cold")) as running:
        hint = running.call("GET", "/api/projects")[0]["hint"]
        stroke = partial(running.trace, hint["image_id"], shapely.Polygon(hint["points"]))
        row("A stroke as soon as the page is up, nothing compiled", timed(stroke)[0])
        row("From then to its proposals", timed(partial(running.await_proposals, hint["image_id"]))[0])


def growth(place: Path, pixels: np.ndarray, labels: np.ndarray, model: Path) -> None:
    table("Ten times the work", "Seconds", "Peak GB")
    for side in (2_000, 6_325):
        path = write_mosaic(place / f"{side}.tif", pixels, side)
        row(
            f"Segment {side**2 / 1e6:.0f} megapixels", *command("segment", model, path, "-o", place / "found")
        )
    for count in (5, 50):
        folder = write_copies(place / f"{count} images", pixels, count)
        segment = ("segment", model, folder, "-o", place / f"found in {count}")
        row(f"Segment {count} images of a megapixel", *command(*segment))
    row("Resume those, with nothing left to do", *command(*segment))
    tracings = synthetic.rough_tracings(labels, 100)
    for count in (5, 50):
        folder = place / f"{count} tracings"
        folder.mkdir()
        for number in range(count):
            edgewise.write_annotations(folder / f"{number}.geojson", tracings, pixels)
        train = ("train", place / f"{count} images", "--tracings", folder, "-o", place / "many.edgewise")
        row(f"Train on {100 * count:,} tracings", *command(*train))


def write_mosaic(path: Path, pixels: np.ndarray, side: int) -> Path:
    """A tiled TIFF of one pattern, mirrored so that no object is cut where it repeats."""

    def tiles() -> Iterator[np.ndarray]:
        for down, across in product(range(math.ceil(side / len(pixels))), repeat=2):
            mirrored = pixels[:: (-1) ** down, :: (-1) ** across]
            yield np.ascontiguousarray(mirrored[: side - down * len(pixels), : side - across * len(pixels)])

    tifffile.imwrite(path, tiles(), shape=(side, side), dtype=pixels.dtype, tile=pixels.shape)
    return path


def write_copies(folder: Path, pixels: np.ndarray, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        tifffile.imwrite(folder / f"{number}.tif", pixels)
    return folder


def trained(path: Path, pixels: np.ndarray, labels: np.ndarray) -> tuple[Path, list[Annotation]]:
    tracings = synthetic.rough_tracings(labels, 10)
    model = edgewise.train([pixels], [tracings + synthetic.background_strokes(labels)])
    model.segment(pixels)
    model.save(path)
    return path, tracings


def main() -> None:
    with TemporaryDirectory() as name:
        place = Path(name)
        cells, labels = synthetic.cells(PATTERN, diameter=40, dtype=np.uint16)
        model, _ = trained(place / "cells.edgewise", cells, labels)
        start_up(place)
        growth(place, cells, labels, model)


if __name__ == "__main__":
    main()
