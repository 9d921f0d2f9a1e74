"""Run every command of the Edgewise that this Python has installed, in the current folder."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import tifffile

import edgewise
from edgewise import synthetic

EDGEWISE = str(Path(sys.executable).with_name("edgewise"))


def run(command: str) -> str:
    return subprocess.run([EDGEWISE, *command.split()], check=True, stdout=subprocess.PIPE, text=True).stdout


def use_commands() -> None:
    pixels, labels = synthetic.cells()
    for folder in ("images", "tracings", "truth"):
        Path(folder).mkdir()
    tifffile.imwrite("images/a.tif", pixels)
    tifffile.imwrite("truth/a.tif", labels)
    tracings = synthetic.rough_tracings(labels) + synthetic.background_strokes(labels)
    edgewise.write_annotations("tracings/a.geojson", tracings, edgewise.read_image("images/a.tif"))

    run("snap images --tracings tracings -o snapped")
    run("train images --tracings snapped -o cells.edgewise --quick")
    run("segment cells.edgewise images -o found --format geojson,overlay")
    run("measure images --labels found -o measured")
    run("convert found/a.geojson --image images/a.tif -o RoiSet.zip")
    run("info cells.edgewise")
    assert json.loads(run("info images/a.tif --json"))["width"] == labels.shape[1]
    assert json.loads(run("evaluate found truth --json"))["ap50"] > 0.5


@contextmanager
def serving(command: str) -> Iterator[str]:
    """Start a server, and give the link that it prints."""
    arguments = [EDGEWISE, *command.split(), "--port=0", "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield next(match[0] for line in server.stdout if (match := re.search(r"http://[^#\s]+", line)))
        finally:
            server.terminate()


def list_projects(command: str) -> list[object]:
    """Fetch a server's page, the files that the page names, and its projects."""
    with serving(command) as link:
        address, browser = link.partition("/?")[0], build_opener(ProxyHandler({}), HTTPCookieProcessor())
        files = re.findall(r'"(/static/[^"]+)"', browser.open(link).read().decode())
        assert files and all(browser.open(address + file).read() for file in files)
        return json.load(browser.open(f"{address}/api/projects"))


if __name__ == "__main__":
    assert Path(edgewise.__file__).is_relative_to(Path(sys.prefix).resolve()), "this is not an installed copy"
    use_commands()
    assert list_projects("serve workspace") == []
    assert list_projects("demo --workspace demo")
