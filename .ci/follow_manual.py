"""Run the manual's commands and snippets as printed, with the Edgewise that this Python has installed.

`.ci/installs follow_manual.py` does so for a wheel and a git URL. Each page gets a new folder of generated
files under the names that the pages use.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from use_install import serving

import edgewise
from edgewise import synthetic, synthetic_series

DOCS = Path(__file__).parent.parent / "docs"
BLOCK = re.compile(r"^```(sh|python|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These need the benchmarks' data, another machine or the cluster extra, or start a server that never ends.
LEFT_OUT = re.compile(r"-m benchmarks|^ssh |^dask |^edgewise (demo|serve)", re.MULTILINE)


def write_inputs(place: Path) -> None:
    def at(name: str) -> Path:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        return place / name

    def prepare(pixels: np.ndarray, labels: np.ndarray, *models: str) -> list[edgewise.Annotation]:
        tracings = synthetic.rough_tracings(labels, 6)
        model = edgewise.train([pixels], [tracings], quick=True)
        for name in models:
            model.save(at(f"{name}.edgewise"))
        return tracings

    cells, labels = synthetic.cells((160, 160))
    tracings = prepare(cells, labels, "cells", "nuclei")
    calibrated = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
    for name in "a", "cells", "images/a", "cells/control/a", "cells/treated/b":
        tifffile.imwrite(at(f"{name}.tif"), cells, **calibrated)
    tifffile.imwrite(at("masks/a.tif"), labels)
    for name in "a.geojson", "tracings/a.geojson", "RoiSet.zip":
        edgewise.write_annotations(at(name), tracings, cells)
    x, y = tracings[0].geometry.centroid.coords[0]
    PIL.Image.fromarray(np.roll(cells, (60 - int(y), 60 - int(x)), (0, 1))).save(at("cells.png"))

    frames, tracks, _ = synthetic_series.dividing_cells(4, (160, 160))
    tifffile.imwrite(at("embryo.tif"), frames, imagej=True, metadata={"axes": "TYX"})
    edgewise.write_annotations(at("embryo.geojson"), synthetic.rough_tracings(tracks[0], 6), frames[0])

    prepare(*synthetic.grains((160, 160)), "steel")
    prepare(*synthetic.pebbles((160, 160)), "stones")
    for number in range(2):
        PIL.Image.fromarray(synthetic.grains((160, 160), number)[0]).save(at(f"fields/{number}.png"))
        stones, labels = synthetic.pebbles((160, 160), number)
        PIL.Image.fromarray(stones).save(at(f"photos/pile_{number}.jpg"))
        outlines = synthetic.rough_tracings(labels, 12)
        edgewise.write_annotations(at(f"outlines/pile_{number}.geojson"), outlines, stones)


def run_block(language: str, text: str, place: Path) -> None:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(*line: str) -> None:
        subprocess.run(line, cwd=place, env=environment, check=True)

    if language == "csv":
        (place / "scales.csv").write_text(text)
    elif language == "sh":
        run("bash", "-ec", text)
    elif "sys.argv" in text:
        with serving(f"serve {place / 'workspace'}") as link:
            run(sys.executable, "-c", text, *link.split("/?token="))
    else:
        run(sys.executable, "-c", text)


if __name__ == "__main__":
    write_inputs(inputs := Path("inputs"))
    for page in sorted(DOCS.rglob("*.md")):
        blocks = [block for block in BLOCK.findall(page.read_text()) if not LEFT_OUT.search(block[1])]
        if blocks:
            print(f"== {page.relative_to(DOCS)}", flush=True)
            place = shutil.copytree(inputs, Path(page.stem).resolve())
            for language, text in blocks:
                run_block(language, text, place)
