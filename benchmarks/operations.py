"""Seconds for each feature on some work and on ten times as much, in the browser, as a command and in Python.

The inputs are generated nuclei, and the models are quick ones without SAM. A command's time includes its
start-up. An action in the page is timed from the input event to the painted frame, as a median of five.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import shapely
import tifffile

import edgewise
from benchmarks.browser import start_clock, tab_on
from benchmarks.editor import Editor, stroke_of
from benchmarks.generated.classed import classed_tracings, two_kinds
from benchmarks.generated.series import dividing_cells
from benchmarks.running import Server, command, row, server, table, timed
from edgewise import geometry, synthetic
from edgewise.formats.result_files import SUFFIXES
from tests import microscope_files

Times = Iterator[tuple[str, float]]
"""Features, each with its seconds."""

_SIDE, _FRAME_SIDE = 512, 384
_REPEATS = 5
_CHECK = '(await import("/static/js/review/spot-check.js"))'
_WRITERS: dict[str, Callable[..., None]] = {
    "czi": microscope_files.write_czi,
    "nd2": microscope_files.write_nd2,
    "lif": microscope_files.write_lif,
    "dm4": microscope_files.write_dm,
    "mrc": microscope_files.write_mrc,
    "ome.tif": microscope_files.write_ome_tiff,
    "ome.zarr": partial(microscope_files.write_ome_zarr, chunks=(1, 1, 1, _SIDE, _SIDE)),
}


@dataclass(frozen=True)
class Inputs:
    """An image of two classes, a folder of small ones, a series, their labels and two models, in `place`."""

    place: Path
    labels: np.ndarray
    frames: np.ndarray

    @classmethod
    def make(cls, place: Path, tiles: tuple[int, int], seed: int) -> "Inputs":
        """For each of the image's tiles there are 2.5 small images and 5 frames."""
        for folder in "images", "masks":
            (place / folder).mkdir(parents=True)
        pixels, labels, names = two_kinds("brightness", (_SIDE, _SIDE), seed)
        frames, truth, _ = dividing_cells(10, (_FRAME_SIDE, _FRAME_SIDE), seed)
        train = partial(edgewise.train, quick=True, pretrained="off")
        train([pixels], [classed_tracings(labels, names, 16)]).save(place / "classes.edgewise")
        train([frames[0]], [synthetic.rough_tracings(truth[0], 9)]).save(place / "series.edgewise")

        count, channels = tiles[0] * tiles[1], np.moveaxis(pixels, 2, 0)
        tifffile.imwrite(place / "image.tif", np.tile(channels, tiles), metadata={"axes": "CYX"})
        for number in range(5 * count // 2):
            small, mask = (np.roll(each, number, -1)[..., :256, :256] for each in (channels, labels))
            tifffile.imwrite(place / f"images/{number}.tif", small, metadata={"axes": "CYX"})
            tifffile.imwrite(place / f"masks/{number}.tif", mask)
        order = np.pad(np.arange(len(frames)), (0, 5 * count), "reflect")[: 5 * count]
        tifffile.imwrite(place / "series.tif", frames[order], metadata={"axes": "TYX"})
        offsets = np.kron(np.arange(count).reshape(tiles) * labels.max(), np.ones_like(labels))
        return cls(place, np.tile(labels, tiles) + offsets * np.tile(labels > 0, tiles), truth[order])


def in_python(inputs: Inputs) -> Times:
    place, image = inputs.place, edgewise.read_image(inputs.place / "image.tif")
    shapes = geometry.vectorize(inputs.labels, smooth=True).values()
    outlines = [edgewise.Annotation(shape, origin="imported") for shape in shapes]
    model = edgewise.load_model(place / "classes.edgewise")
    yield "Classify the objects", timed(lambda: model.classify(image, outlines))[0]
    yield "Measure them", timed(lambda: edgewise.measure(image, outlines))[0]

    files = {kind: place / f"image{ending}" for kind, ending in SUFFIXES.items() if kind != "overlay"}
    write = partial(edgewise.write_annotations, annotations=outlines, image=image)
    yield "The slowest export", max(timed(partial(write, files[kind], format=kind))[0] for kind in files)
    read = partial(edgewise.read_annotations, image=image)
    yield "The slowest import", max(timed(partial(read, file))[0] for file in files.values())

    def read_whole(ending: str) -> list[np.ndarray]:
        stack = edgewise.read_image(place / f"stack.{ending}")
        return [stack.at_plane(plane).pixels for plane in range(stack.planes)]

    scenes = np.tile(np.moveaxis(image.pixels, 2, 0).astype(np.uint16), (1, 1, 2, 1, 1, 1))
    for ending, write_file in _WRITERS.items():
        write_file(place / f"stack.{ending}", scenes)
    yield "Two such planes, slowest reader", max(timed(partial(read_whole, each))[0] for each in _WRITERS)

    series = edgewise.load_model(place / "series.edgewise"), edgewise.read_image(place / "series.tif")
    yield "Segment and track the series", timed(lambda: edgewise.segment_stack(*series).to_array())[0]


def as_commands(inputs: Inputs) -> Times:
    place = inputs.place
    images, masks, model = place / "images", place / "masks", place / "classes.edgewise"
    tifffile.imwrite(tracks := place / "tracks.tif", inputs.frames, metadata={"axes": "TYX"})
    lines = {
        "Segment and classify the image": ("segment", model, place / "image.tif"),
        "Measure the folder, with its report": ("measure", images, "--labels", masks),
        "Measure the series, with its report": ("measure", place / "series.tif", "--labels", tracks),
        "A training set of the folder": ("training-set", images, "--tracings", masks, "--format", "yolo"),
    }
    for number, (name, line) in enumerate(lines.items()):
        yield name, command(*line, "-o", place / f"output{number}")[0]


def _project(running: Server, model: Path, *paths: Path) -> tuple[int, int]:
    """Return the ids of a new project with this model, and of its first image."""
    new = {"name": "Nuclei", "settings": {"pretrained": "off"}}
    project = running.call("POST", "/api/projects", json=new)["id"]
    first, *_ = (running.upload(project, path)["id"] for path in paths)
    running.call("POST", f"/api/projects/{project}/models", files={"file": model.read_bytes()})
    return project, first


def _in_page(editor: Editor, event: str, condition: Callable[[], str], act: Callable[[int], None]) -> float:
    times = []
    for number in range(_REPEATS):
        start_clock(editor, "shown", event, condition())
        act(number)
        times.append(editor.read("window.shown") / 1000)
    return median(times)


def _grows(editor: Editor) -> str:
    editor.until("store.history.value && !store.unsaved.value.length")
    count = editor.read("store.annotations.value.size")
    return f"store.annotations.value.size > {count} && !store.unsaved.value.length"


def on_one_image(inputs: Inputs, running: Server, editor: Editor) -> Times:
    project, image = _project(running, inputs.place / "classes.edgewise", inputs.place / "image.tif")
    running.finish(f"/api/projects/{project}/segment")
    get = partial(running.call, "GET")
    yield "The image's Measure tab (HTTP)", timed(partial(get, f"/api/images/{image}/measurements"))[0]
    large = {"name": "large", "threshold": {"column": "area", "value": 500}}
    running.call("POST", f"/api/projects/{project}/classes", json=large)
    yield "A new threshold's classes (HTTP)", timed(partial(get, f"/api/images/{image}/classes"))[0]

    editor.open(project, image)
    editor.until("store.proposals.value.size && !store.pending.value")
    editor.press("c")
    found = geometry.vectorize(inputs.labels[:_SIDE, :_SIDE]).values()
    middles = shapely.get_coordinates([each.centroid for each in found if each.area > 400])[10::5]
    seconds = _in_page(editor, "pointerup", partial(_grows, editor), lambda n: editor.click(middles[n]))
    yield "Click to outline (page)", seconds

    def arrives() -> str:
        editor.until(f"{_CHECK}.confirmFrame.enabled()")
        number = editor.read(f"{_CHECK}.frame.value.number")
        return f"{_CHECK}.frame.value.number > {number} && {_CHECK}.confirmFrame.enabled()"

    editor.read("store.select([])")
    editor.read(f"{_CHECK}.startChecking({{ again: false }})")
    yield (
        "A spot check's next frame (page)",
        _in_page(editor, "keydown", arrives, lambda _: editor.press("Enter")),
    )


def on_the_folder(inputs: Inputs, running: Server, editor: Editor) -> Times:
    images = sorted((inputs.place / "images").iterdir())
    path = f"/api/projects/{_project(running, inputs.place / 'classes.edgewise', *images)[0]}"
    running.finish(f"{path}/segment")
    yield "Start the folder's spot checks (HTTP)", timed(partial(running.finish, f"{path}/checks"))[0]
    model = running.call("GET", f"{path}/status")["model"]["id"]
    for _ in range(8):
        running.call("GET", f"{path}/measurements")
        frame = running.call("POST", f"{path}/checks/frame")["frame"]
        done = {"id": uuid.uuid4().hex, "box": frame["box"], "accept_model_id": model}
        running.call("POST", f"/api/images/{frame['image_id']}/check", json=done)
    yield "Its estimates after a frame (HTTP)", timed(partial(running.call, "GET", f"{path}/measurements"))[0]
    yield "Its report (HTTP)", timed(partial(running.finish, f"{path}/measure", file="report.html"))[0]

    def pack_and_unpack() -> None:
        archive = running.call("GET", f"/api/jobs/{running.finish(f'{path}/archive')}/file")
        running.call("POST", "/api/archives", files={"file": archive})

    yield "Its archive, out and in (HTTP)", timed(pack_and_unpack)[0]


def on_the_series(inputs: Inputs, running: Server, editor: Editor) -> Times:
    project, image = _project(running, inputs.place / "series.edgewise", inputs.place / "series.tif")
    path = f"/api/images/{image}"

    def link() -> None:
        running.finish(f"{path}/link")
        running.call("GET", f"{path}/stack")

    yield "Segment and track the series (HTTP)", timed(link)[0]
    yield "Its tables (HTTP)", timed(partial(running.finish, f"/api/projects/{project}/measure"))[0]
    yield "Its label stack (HTTP)", timed(partial(running.finish, f"{path}/export"))[0]

    def shows_next() -> str:
        editor.until("store.proposals.value.size && store.sections.value")
        editor.page.wait_for_timeout(200)
        plane = editor.read("store.image.value.plane")
        return f"store.image.value.plane > {plane} && store.proposals.value.size && store.sections.value"

    editor.open(project, image)
    editor.press("t")
    yield "Its next plane (page)", _in_page(editor, "keydown", shows_next, lambda _: editor.press("ArrowUp"))
    strokes: list[Any] = list(map(stroke_of, synthetic.rough_tracings(inputs.frames[_REPEATS], _REPEATS + 1)))
    seconds = _in_page(editor, "pointerup", partial(_grows, editor), lambda n: editor.draw(strokes[n]))
    yield "A stroke on it (page)", seconds
    editor.page.goto("about:blank")
    stroke = {"id": uuid.uuid4().hex, "geometry": shapely.Polygon(strokes[-1]).__geo_interface__}
    running.call("POST", f"{path}/changes", json={"id": uuid.uuid4().hex, "created": [stroke]})
    yield "Its tracks after an edit (HTTP)", timed(link)[0]


def measure(inputs: Inputs, running: Server, editor: Editor, *, commands: bool = True) -> Times:
    for part in on_one_image, on_the_folder, on_the_series:
        yield from part(inputs, running, editor)
        editor.page.goto("about:blank")
    yield from ((f"{name} (command)", seconds) for name, seconds in (as_commands(inputs) if commands else ()))
    yield from ((f"{name} (Python)", seconds) for name, seconds in in_python(inputs))


def main() -> None:
    times = defaultdict[str, list[float]](list)
    with (
        TemporaryDirectory() as place,
        server("serve", Path(place, "workspace")) as running,
        tab_on(running) as editor,
    ):
        list(measure(Inputs.make(Path(place, "warm"), (1, 2), 10), running, editor, commands=False))
        for tiles in (1, 2), (4, 5):
            inputs = Inputs.make(Path(place, str(tiles)), tiles, 11)
            image = f"{inputs.labels.size / 1e6:.1f} megapixels with {inputs.labels.max():,} objects"
            print(f"{image}, a folder of {len(inputs.frames) // 2}, and {len(inputs.frames)} frames.")
            for name, seconds in measure(inputs, running, editor):
                times[name].append(seconds)
    table("Feature", "Interface", "Seconds", "For ten times the work")
    for name, both in times.items():
        row(*name.rstrip(")").split(" ("), *both)


if __name__ == "__main__":
    main()
