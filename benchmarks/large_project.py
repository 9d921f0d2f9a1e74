"""How a server answers with many images, and with many outlines in one. The images are generated."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from shapely.affinity import translate

import edgewise
from benchmarks import running
from benchmarks.running import Server, row, table, timed
from edgewise import geometry, samples
from edgewise.annotations import Annotation


def report(server: Server, name: str, work: Callable[[], object]) -> None:
    row(name, timed(work)[0], server.peak_gigabytes())


def many_images(server: Server, folder: Path) -> None:
    server.call("POST", "/api/projects", json={"name": "Many images"})

    def upload(pixels: np.ndarray, numbers: range) -> None:
        paths = [folder / f"{number}.tif" for number in numbers]
        for number, path in zip(numbers, paths, strict=True):
            tifffile.imwrite(path, pixels + np.uint16(number))
        name = f"Upload {len(paths):,} 16-bit TIFFs of {len(pixels):,} × {len(pixels):,}"
        report(server, name, lambda: [server.upload(1, path) for path in paths])

    cells, labels = samples.cells((1000, 1000), dtype=np.uint16)
    upload(cells // 2, range(200))
    upload(cells[:128, :128] // 2, range(200, 2000))
    report(server, "List 2,000 images", partial(server.call, "GET", "/api/projects/1/images"))
    first, second = samples.rough_tracings(labels, 2)
    server.trace(1, first.geometry)
    server.await_proposals(1)
    report(server, "A stroke among them", partial(server.trace, 1, second.geometry))
    report(server, "The next image's proposals", partial(server.await_proposals, 2))


def many_outlines(server: Server, folder: Path) -> None:
    server.call("POST", "/api/projects", json={"name": "Many outlines"})
    cells, labels = samples.cells((512, 512), diameter=20)
    outlines = geometry.vectorize(labels, smooth=True).values()
    across = int(np.sqrt(20_000 / len(outlines))) + 1
    shifted = [
        Annotation(translate(outline, 512 * right, 512 * down), origin="imported")
        for down, right in np.ndindex(across, across)
        for outline in outlines
    ][:20_000]
    pixels = np.tile(cells, (across, across))
    tifffile.imwrite(folder / "a.tif", pixels)
    edgewise.write_annotations(folder / "a.geojson", shifted, pixels)
    server.upload(1, folder / "a.tif")
    with (folder / "a.geojson").open("rb") as file:
        bring = partial(server.call, "POST", "/api/projects/1/imports", files={"file": file})
        report(server, "Import 20,000 outlines to one image", bring)
    view = partial(server.await_proposals, 1, right=1280, bottom=720)
    report(server, "Train on them and see proposals", view)
    report(server, "Load them", partial(server.call, "GET", "/api/images/1/annotations"))
    (tracing,) = samples.rough_tracings(labels, 1)
    report(server, "A stroke among them", partial(server.trace, 1, tracing.geometry))
    report(server, "Undo it", partial(server.call, "POST", "/api/images/1/undo", json={"id": "undo"}))


def main(data: Path) -> None:
    table("Large projects", "Seconds", "Peak GB")
    for work in many_images, many_outlines:
        with TemporaryDirectory() as folder, running.server("serve", Path(folder, "workspace")) as server:
            work(server, Path(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
