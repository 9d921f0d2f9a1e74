"""Run the manual's commands and snippets as printed, with the Edgewise that this Python has installed.

`.ci/installs follow_manual.py` does so for a wheel and a git URL. Each page gets a new folder of generated
files under the names that the pages use.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from scipy import ndimage
from skimage.segmentation import find_boundaries
from use_install import serving

import edgewise
from edgewise import synthetic

DOCS = Path(__file__).parent.parent / "docs"
SHAPE = 160, 160
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These need the benchmarks' data, another machine or the cluster extra, or start a server that never ends.
LEFT_OUT = re.compile(r"-m benchmarks|^ssh |^dask |^edgewise (demo|serve)", re.MULTILINE)


def write_inputs(place: Path) -> None:
    def at(name: str) -> Path:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        return place / name

    cells, labels = synthetic.cells(SHAPE)
    tracings = synthetic.rough_tracings(labels, 6)
    edgewise.train([cells], [tracings], quick=True).save(at("cells.edgewise"))
    for name in "a", "cells", "images/a", "cells/control/a", "cells/treated/b":
        tifffile.imwrite(at(f"{name}.tif"), cells)
    tifffile.imwrite(at("masks/a.tif"), labels)
    for name in "a.geojson", "tracings/a.geojson", "outlines/a.geojson", "outlines/b.geojson", "RoiSet.zip":
        edgewise.write_annotations(at(name), tracings, cells)
    x, y = tracings[0].geometry.centroid.coords[0]
    PIL.Image.fromarray(np.roll(cells, (60 - int(y), 60 - int(x)), (0, 1))).save(at("cells.png"))

    plain, outer = synthetic.cells(diameter=56)
    inner = outer * (ndimage.distance_transform_edt(~find_boundaries(outer)) > 15)
    tissue = plain // 2 + np.uint8(100) * (inner > 0)
    tifffile.imwrite(at("tissue/a.tif"), tissue)
    nested = [
        replace(each, class_name=name)
        for name, level in (("cell", outer), ("nucleus", inner))
        for each in synthetic.rough_tracings(level)
    ]
    edgewise.write_annotations(at("traced/a.geojson"), nested, tissue)

    frames = np.stack([np.roll(cells, 2 * t, axis=1) for t in range(4)])
    tifffile.imwrite(at("embryo.tif"), frames, imagej=True, metadata={"axes": "TYX"})
    edgewise.write_annotations(at("embryo.geojson"), tracings, cells)

    for name, generate in ("fields/steel.png", synthetic.grains), ("photos/pile.jpg", synthetic.pebbles):
        pixels, labels = generate(SHAPE)
        PIL.Image.fromarray(pixels).save(at(name))
        outlines = synthetic.rough_tracings(labels, 12)
        edgewise.write_annotations(at(f"outlines/{Path(name).stem}.geojson"), outlines, pixels)
    at("scales.csv").write_text("image,pixel_width,unit\na.tif,0.5,um\nb.tif,0.5,um\npile.jpg,2,mm\n")


def run_block(language: str, text: str, place: Path) -> None:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(*line: str) -> None:
        subprocess.run(line, cwd=place, env=environment, check=True)

    if language == "sh":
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
