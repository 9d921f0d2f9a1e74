"""How a server answers with many images, and with many outlines in one. The images are generated."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
import tifffile

import edgewise
from benchmarks.running import Server, row, server, table, timed
from edgewise import geometry, samples
from edgewise.annotations import Annotation


def report(running: Server, name: str, work: Callable[[], object]) -> None:
    row(name, timed(work)[0], running.peak_gigabytes())


def many_images(running: Server, place: Path) -> None:
    running.call("POST", "/api/projects", json={"name": "Many images"})

    def upload(pixels: np.ndarray, numbers: range) -> None:
        paths = [place / f"{number}.tif" for number in numbers]
        for number, path in zip(numbers, paths, strict=True):
            tifffile.imwrite(path, pixels + np.uint16(number))
        name = f"Upload {len(paths):,} 16-bit TIFFs of {len(pixels):,} × {len(pixels):,}"
        report(running, name, lambda: [running.upload(1, path) for path in paths])

    cells, labels = samples.cells((1000, 1000), dtype=np.uint16)
    upload(cells // 2, range(200))
    upload(cells[:128, :128] // 2, range(200, 2000))
    report(running, "List 2,000 images", partial(running.call, "GET", "/api/projects/1/images"))
    first, second = samples.rough_tracings(labels, 2)
    running.trace(1, first.geometry)
    running.await_proposals(1)
    report(running, "A stroke among them", partial(running.trace, 1, second.geometry))
    report(running, "The next image's proposals", partial(running.await_proposals, 2))


def many_outlines(running: Server, place: Path) -> None:
    running.call("POST", "/api/projects", json={"name": "Many outlines"})
    cells, labels = samples.cells((512, 512), diameter=20)
    outlines = geometry.vectorize(labels, smooth=True).values()
    across = int(np.sqrt(20_000 / len(outlines))) + 1
    shifted = [
        Annotation(shapely.affinity.translate(outline, 512 * right, 512 * down), origin="imported")
        for down, right in np.ndindex(across, across)
        for outline in outlines
    ][:20_000]
    pixels = np.tile(cells, (across, across))
    tifffile.imwrite(place / "a.tif", pixels)
    edgewise.write_annotations(place / "a.geojson", shifted, pixels)
    running.upload(1, place / "a.tif")
    with (place / "a.geojson").open("rb") as file:
        bring = partial(running.call, "POST", "/api/projects/1/imports", files={"file": file})
        report(running, "Import 20,000 outlines to one image", bring)
    view = partial(running.await_proposals, 1, right=1280, bottom=720)
    report(running, "Train on them and see proposals", view)
    report(running, "Load them", partial(running.call, "GET", "/api/images/1/annotations"))
    (tracing,) = samples.rough_tracings(labels, 1)
    report(running, "A stroke among them", partial(running.trace, 1, tracing.geometry))
    report(running, "Undo it", partial(running.call, "POST", "/api/images/1/undo", json={"id": "undo"}))


def main(data: Path) -> None:
    table("Large projects", "Seconds", "Peak GB")
    for work in many_images, many_outlines:
        with TemporaryDirectory() as place, server("serve", Path(place, "workspace")) as running:
            work(running, Path(place))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
