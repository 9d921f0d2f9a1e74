"""How a server answers with many images, and with many outlines in one. The images are generated."""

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
from edgewise import geometry, synthetic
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

    cells, labels = synthetic.cells((1000, 1000), dtype=np.uint16)
    upload(cells // 2, range(200))
    upload(cells[:128, :128] // 2, range(200, 2000))
    report(server, "List 2,000 images", partial(server.call, "GET", "/api/projects/1/images"))
    first, second = synthetic.rough_tracings(labels, 2)
    server.trace(1, first.geometry)
    server.await_proposals(1)
    report(server, "A stroke among them", partial(server.trace, 1, second.geometry))
    report(server, "The next image's proposals", partial(server.await_proposals, 2))


def stroke_to_proposals(server: Server, tracing: Annotation, **view: float) -> None:
    server.trace(1, tracing.geometry)
    await_model(server, quick=True)
    server.await_proposals(1, **view)


def await_model(server: Server, *, quick: bool) -> None:
    """Wait for one that has learned from the latest edit."""
    status = server.call("GET", "/api/projects/1/status")
    while not (
        (model := status["model"]) and model["revision"] == status["revision"] and model["quick"] == quick
    ):
        status = server.call("GET", "/api/projects/1/status", params={"since": status["stamp"]})


def many_tracings(server: Server, folder: Path) -> None:
    server.call("POST", "/api/projects", json={"name": "Much to learn from"})
    cells, labels = synthetic.cells((1024, 1024), dtype=np.uint16)
    found = list(geometry.vectorize(labels, smooth=True).values())[::3][:100]
    edgewise.write_annotations(folder / "some.geojson", [Annotation(shape) for shape in found], cells)
    for number in range(50):
        tifffile.imwrite(folder / f"{number}.tif", cells // 2 + np.uint16(number))
        server.upload(1, folder / f"{number}.tif")
    files = [("file", (f"{n}.geojson", (folder / "some.geojson").read_bytes())) for n in range(50)]
    server.call("POST", "/api/projects/1/imports", files=files, data={"mode": "finished"})
    report(server, "Both models of 5,000 outlines in 50 images", partial(await_model, server, quick=False))
    first, second = synthetic.rough_tracings(np.where(geometry.rasterize(found, labels.shape), 0, labels), 2)
    stroke_to_proposals(server, first)
    report(server, "From a stroke among them to new proposals", partial(stroke_to_proposals, server, second))


def many_outlines(server: Server, folder: Path) -> None:
    server.call("POST", "/api/projects", json={"name": "Many outlines"})
    cells, labels = synthetic.cells((512, 512), diameter=20)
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
    first, second = synthetic.rough_tracings(labels, 2)
    renewed = partial(stroke_to_proposals, server, first, right=1280, bottom=720)
    report(server, "From a stroke among them to new proposals", renewed)
    report(server, "A stroke alone", partial(server.trace, 1, second.geometry))
    report(server, "Undo it", partial(server.call, "POST", "/api/images/1/undo", json={"id": "undo"}))


def main() -> None:
    table("Large projects", "Seconds", "Peak GB")
    for work in many_images, many_tracings, many_outlines:
        with TemporaryDirectory() as folder, running.server("serve", Path(folder, "workspace")) as server:
            work(server, Path(folder))


if __name__ == "__main__":
    main()
