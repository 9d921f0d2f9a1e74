"""A slide and a large photo from start to end, on the command line and in a server.

The images are generated, with objects about 100 pixels across.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import PIL.Image

from benchmarks.running import command, row, server, table, timed
from benchmarks.scale import PATTERN, trained, write_mosaic
from edgewise import synthetic
from edgewise.annotations import Annotation

_DIAMETER = 100
_FORMATS = "labels", "geojson", "boundaries", "overlay"


def on_command_line(name: str, path: Path, model: Path) -> None:
    found = path.parent / "found"
    segment = "segment", model, path, "-o", found, "--format", ",".join(_FORMATS)
    row(f"{name}: edgewise segment, four formats", *command(*segment))
    measure = "measure", path, "--labels", found, "-o", path.parent / "sizes"
    row(f"{name}: edgewise measure", *command(*measure))


def in_server(name: str, path: Path, model: Path, tracings: list[Annotation]) -> None:
    with server("serve", path.parent / path.stem) as running:
        running.call("POST", "/api/projects", json={"name": name})

        def view() -> None:
            for zoom in range(running.upload(1, path)["max_zoom"] + 1):
                running.call("GET", f"/api/images/1/tiles/{zoom}/0/0")

        def trace() -> None:
            for tracing in tracings:
                running.trace(1, tracing.geometry)
            running.await_proposals(1, right=1280, bottom=720)

        def export() -> None:
            running.call("POST", "/api/projects/1/models", files={"file": model.read_bytes()})
            running.finish("/api/projects/1/exports", formats=_FORMATS)

        steps: dict[str, Callable[[], object]] = {
            "upload and zoom in": view,
            "trace ten and see proposals": trace,
            "segment and export four formats": export,
            "measure and write the report": lambda: running.finish(
                "/api/projects/1/measure", file="report.html"
            ),
        }
        for step, work in steps.items():
            row(f"{name}: {step}", timed(work)[0], running.peak_gigabytes())


def slide(place: Path) -> tuple[Path, Path, list[Annotation]]:
    cells, labels = synthetic.cells(PATTERN, diameter=_DIAMETER, dtype=np.uint16)
    return write_mosaic(place / "slide.tif", cells, 20_000), *trained(place / "cells.edgewise", cells, labels)


def photo(place: Path) -> tuple[Path, Path, list[Annotation]]:
    stones, labels = synthetic.pebbles(PATTERN, diameter=_DIAMETER)
    pixels = np.pad(stones, ((0, 6144 - len(stones)), (0, 8192 - len(stones)), (0, 0)), "symmetric")
    PIL.Image.fromarray(pixels).save(place / "photo.jpg", quality=90)
    return place / "photo.jpg", *trained(place / "stones.edgewise", stones, labels)


def main() -> None:
    table("Large images", "Seconds", "Peak GB")
    for name, make in ("20,000 × 20,000 TIFF", slide), ("50-megapixel JPEG", photo):
        with TemporaryDirectory() as place:
            path, model, tracings = make(Path(place))
            on_command_line(name, path, model)
            in_server(name, path, model, tracings)


if __name__ == "__main__":
    main()
