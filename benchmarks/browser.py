"""How long the user waits, timed inside Chromium from the input event to the frame that shows the result.

python -m benchmarks.browser DATA. The images are generated and the tracings simulated, so DATA is not read.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import shapely
from playwright.sync_api import sync_playwright

from benchmarks import running
from benchmarks.editor import Editor, as_upload, stroke_of, system_chromium
from edgewise import samples
from edgewise.annotations import Annotation

IMAGES, TRACED_IMAGES, TRACINGS_EACH = 50, 10, 20
REPEATS = 20
SIDE = 1024

_DRAWN = "await new Promise((done) => { map.once('rendercomplete', done); map.render(); })"
_PAINTED = "await new Promise((done) => setTimeout(done))"
_FRAME = "await new Promise(requestAnimationFrame)"
_UP_TO_DATE = "store.proposedBy.value === store.modelId.value && store.status.value.model?.outlines >= {}"


def start_clock(editor: Editor, name: str, event: str, condition: str, *, tiles: bool = False) -> None:
    """Time from the next `event` until `condition` holds and is painted, with all `tiles` if asked."""
    editor.read(
        f"""void (window.{name} = new Promise((stop) => addEventListener("{event}", async (event) => {{
            do {_FRAME}; while (!({condition}));
            {_DRAWN if tiles else ""};
            {_PAINTED};
            stop(performance.now() - event.timeStamp);
        }}, {{ once: true }})))"""
    )


def frame_times(editor: Editor, gesture: Callable[[], None]) -> list[float]:
    editor.read(
        f"""void (window.frames_ = [], (async (times) => {{
            while (window.frames_ === times) times.push({_FRAME});
        }})(window.frames_))"""
    )
    gesture()
    return list(np.diff(editor.read("[window.frames_, window.frames_ = null][0]")))


def report(what: str, milliseconds: list[float], target: object) -> None:
    running.row(what, len(milliseconds), *(f"{t:.0f}" for t in np.percentile(milliseconds, [50, 95])), target)


def fill_project(editor: Editor) -> list[Annotation]:
    """Leave the project open on its first image, and return more tracings for that one."""
    scenes = [samples.cells((SIDE, SIDE), seed) for seed in range(-(-IMAGES // 8))]
    turned = [
        [np.rot90(array.T if turn > 3 else array, turn) for array in scene]
        for scene in scenes
        for turn in range(8)
    ][:IMAGES]
    editor.create(*(as_upload(f"{n:02}.tif", pixels) for n, (pixels, _) in enumerate(turned)))
    tracings = [
        samples.rough_tracings(labels, TRACINGS_EACH + 2 * REPEATS) for _, labels in turned[:TRACED_IMAGES]
    ]
    for image_id, some in reversed(
        list(zip(editor.read("store.images.value.map((i) => i.id)"), tracings, strict=False))
    ):
        editor.open(editor.project_id, image_id)
        editor.add(some[:TRACINGS_EACH])
    editor.until(_UP_TO_DATE.format(TRACED_IMAGES * TRACINGS_EACH))
    return tracings[0][TRACINGS_EACH:]


def time_strokes(editor: Editor, tracings: list[Annotation]) -> None:
    """The first half wait for the overlay. The second follow each other, so the model is always training."""
    snapped, overlay = [], []
    for number, tracing in enumerate(tracings):
        start_clock(editor, "snapped", "pointerup", "!store.unsaved.value.length")
        if waits := number < REPEATS:
            count = editor.read("store.status.value.model.outlines") + 1
            start_clock(editor, "overlay", "pointerup", _UP_TO_DATE.format(count), tiles=True)
        editor.draw(stroke_of(tracing))
        snapped.append(editor.read("window.snapped"))
        if waits:
            overlay.append(editor.read("window.overlay"))
    report("Stroke to snapped outline", snapped[:REPEATS], 100)
    report("The same during training", snapped[REPEATS:], 100)
    report("Stroke to new proposals and boundaries", overlay, 1500)


def time_edits(editor: Editor, what: str, shapes: str, key: str) -> None:
    times = []
    for _ in range(REPEATS // 2):
        editor.read(f"store.select([store.{shapes}.value.values().next().value])")
        start_clock(editor, "edit", "keydown", "!store.selection.value.length")
        editor.press(key)
        times.append(editor.read("window.edit"))
        editor.until("!store.unsaved.value.length")
    report(what, times, 100)


def time_wire(editor: Editor, tracing: Annotation) -> None:
    first, *rest = stroke_of(tracing, REPEATS)
    editor.press("w")
    editor.click(first)
    times = []
    for x, y in editor.on_screen(rest):
        start_clock(editor, "wire", "pointermove", "true")
        editor.page.mouse.move(x, y)
        times.append(editor.read("window.wire"))
    editor.press("Escape", "t")
    report("Live wire follows a move", times, 30)


def time_next_image(editor: Editor) -> None:
    shown, proposed = [], []
    for _ in range(REPEATS):
        moved = f"store.imageId.value !== {editor.read('store.imageId.value')}"
        start_clock(editor, "shown", "keydown", f"{moved} && store.history.value", tiles=True)
        start_clock(editor, "proposed", "keydown", f"{moved} && store.proposedBy.value")
        editor.press("ArrowRight")
        shown.append(editor.read("window.shown"))
        proposed.append(editor.read("window.proposed"))
        editor.page.wait_for_timeout(400)
    report("Next image, with its outlines", shown, 300)
    report("Next image, with its proposals", proposed, "")


def time_crowd(editor: Editor, count: int) -> None:
    """`count` outlines of 48 vertices, all in view."""
    across = int(np.ceil(np.sqrt(count)))
    side = 24 * across
    editor.create(as_upload("crowd.tif", np.full((side, side), 60, np.uint8)))
    editor.api("PATCH", f"/projects/{editor.project_id}", {"auto_train": False})
    centres = shapely.points(24 * np.transpose(np.divmod(np.arange(count), across)) + 12)
    discs = shapely.set_precision(shapely.buffer(centres, 9, quad_segs=12), 0.01)
    editor.add(Annotation(disc, origin="imported") for disc in discs)
    editor.read(_DRAWN)

    angles = np.linspace(0, 2 * np.pi, 90)
    circle = side * (0.5 + 0.08 * np.transpose([np.cos(angles), np.sin(angles)]))
    for gesture, key in (("panning", "Space"), ("drawing", "Alt")):
        editor.page.keyboard.down(key)
        times = frame_times(editor, lambda: editor.draw(circle, release=False))
        editor.page.mouse.up()
        editor.page.keyboard.up(key)
        report(f"Frame while {gesture}, {count:,} outlines in view", times, 17 if count <= 5000 else "")
    time_edits(editor, f"Delete, {count:,} outlines in view", "annotations", "Delete")


@contextmanager
def editor_of(*arguments: str) -> Iterator[Editor]:
    """A dark 1280 × 720 tab on the server that these arguments to `edgewise` start."""
    with running.server(*arguments) as server, sync_playwright() as playwright:
        token = str(server.session.headers["Authorization"]).removeprefix("Bearer ")
        browser = playwright.chromium.launch(executable_path=system_chromium())
        page = browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme="dark")
        yield Editor(page, f"{server.address}/?token={token}")


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as workspace, editor_of("serve", workspace) as editor:
        tracings = fill_project(editor)
        running.table("In Chromium", "Times", "Median (ms)", "95th percentile (ms)", "Target (ms)")
        time_strokes(editor, tracings)
        time_edits(editor, "Accept a proposal", "proposals", "Enter")
        editor.api("PATCH", f"/projects/{editor.project_id}", {"auto_train": False})
        time_wire(editor, tracings[0])
        time_next_image(editor)
        for count in (5000, 20_000):
            time_crowd(editor, count)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
