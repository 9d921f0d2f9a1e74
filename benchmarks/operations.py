"""Seconds for each of the other operations, from Python and as a command, on a small and a large input.

The inputs are generated 16-bit nuclei with their true labels. A command's time includes its start-up.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

import edgewise
from benchmarks.running import command, row, table, timed
from edgewise import synthetic
from edgewise.formats.annotations.masks import read_labels
from edgewise.formats.images.reading import describe
from edgewise.formats.overlay import draw_overlay
from edgewise.formats.report.html_report import write_report
from edgewise.formats.result_files import SUFFIXES
from edgewise.formats.tables import TABLES
from edgewise.image import display
from edgewise.measuring.accuracy import score_labels
from edgewise.measuring.measurement import measure_labels
from edgewise.measuring.study import Study

Operation = tuple[str, Callable[[], object], tuple[object, ...]]
"""A name, the work in Python, and the arguments of the command that does the same, if there is one."""


def operations(place: Path, side: int, diameter: float) -> Iterator[Operation]:
    pixels, labels = synthetic.cells((side, side), diameter=diameter, dtype=np.uint16)
    path, masks, tracings, out = place / "a.tif", place / "masks", place / "tracings", place / "out"
    for folder in (masks, tracings, out):
        folder.mkdir(parents=True)
    tifffile.imwrite(path, pixels)
    tifffile.imwrite(masks / "a.tif", labels)
    image = edgewise.read_image(path)
    outlines = [each for each in edgewise.read_annotations(masks / "a.tif", image) if each.is_outline]
    edgewise.write_annotations(place / "a.geojson", outlines, image)
    rough = synthetic.rough_tracings(labels, len(outlines) // 20)
    edgewise.write_annotations(tracings / "a.geojson", rough, image)
    print(f"{side:,} × {side:,} pixels, {len(outlines):,} objects, {len(rough):,} tracings.")

    yield "Read and describe the image", lambda: describe(edgewise.read_image(path)), ("info", path)
    yield "Render a 512-pixel tile", partial(display.render, image, slice(512), slice(512)), ()
    yield "Snap", partial(edgewise.snap, [image], [rough]), ("snap", path, "--tracings", tracings, "-o", out)
    for kind, ending in SUFFIXES.items():
        file = out / f"exported{ending}"
        export = ("convert", place / "a.geojson", "--image", path, "-o", file, "--format", kind)
        yield (
            f"Export {kind}",
            partial(edgewise.write_annotations, file, outlines, image, format=kind),
            export,
        )
        if kind != "overlay":
            back = ("convert", file, "--image", path, "-o", out / "imported.geojson")
            yield f"Import {kind}", partial(edgewise.read_annotations, file, image), back

    def report() -> None:
        study = Study([measure_labels(image, read_labels(masks / "a.tif"))])
        for name, write in TABLES.items():
            write(out / name, study)
        write_report(
            out / "report.html",
            study,
            lambda _, side: draw_overlay(image, labels, longest_side=side),
            title="a",
        )

    yield "Measure, with tables and report", report, ("measure", path, "--labels", masks, "-o", out)
    yield "Evaluate", lambda: score_labels([(labels, labels)]), ("evaluate", masks, masks)


def measure(place: Path, side: int, diameter: float, *, warm_up: bool) -> dict[str, list[object]]:
    seconds: dict[str, list[object]] = {}
    for name, work, arguments in operations(place, side, diameter):
        if warm_up:
            work()
        seconds[name] = [timed(work)[0], command(*arguments)[0] if arguments else ""]
    return seconds


def main() -> None:
    with TemporaryDirectory() as place:
        small = measure(Path(place, "small"), 1000, 28, warm_up=True)
        large = measure(Path(place, "large"), 5000, 20, warm_up=False)
    table("Operation", "Small, Python", "Small, command", "Large, Python", "Large, command")
    for name in small:
        row(name, *small[name], *large[name])


if __name__ == "__main__":
    main()
