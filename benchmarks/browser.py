"""How long the user waits, timed inside Chromium from the input event to the frame that shows the result.

The images are generated and the tracings simulated.
"""

import io
import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import PIL.Image
from playwright.sync_api import sync_playwright

from benchmarks import running
from benchmarks.editor import Editor, as_upload, stroke_of, system_chromium
from edgewise import synthetic
from edgewise.annotations import Annotation

IMAGES, TRACED_IMAGES, TRACINGS_EACH = 50, 10, 20
LISTED = 2000
REPEATS = 20
SIDE = 1024

_DRAWN = "await new Promise((done) => { map.once('rendercomplete', done); map.render(); })"
_PAINTED = "await new Promise((done) => setTimeout(done))"
_FRAME = "await new Promise(requestAnimationFrame)"
_OUTLINES = "store.images.value.reduce((sum, image) => sum + image.outlines, 0)"
_UP_TO_DATE = "store.proposedBy.value === store.modelId.value && store.status.value.model?.outlines === {}"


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
    scenes = [synthetic.cells((SIDE, SIDE), seed) for seed in range(math.ceil(IMAGES / 8))]
    turned = [
        [np.rot90(array.T if turn > 3 else array, turn) for array in scene]
        for scene in scenes
        for turn in range(8)
    ][:IMAGES]
    editor.create(*(as_upload(f"{n:02}.tif", pixels) for n, (pixels, _) in enumerate(turned)))
    tracings = [
        synthetic.rough_tracings(labels, TRACINGS_EACH + 2 * REPEATS) for _, labels in turned[:TRACED_IMAGES]
    ]
    for image_id, some in reversed(
        list(zip(editor.read("store.images.value.map((i) => i.id)"), tracings, strict=False))
    ):
        editor.open(editor.project_id, image_id)
        editor.add(some[:TRACINGS_EACH])
    editor.until(_UP_TO_DATE.format(TRACED_IMAGES * TRACINGS_EACH) + " && !store.status.value.model.quick")
    return tracings[0][TRACINGS_EACH:]


def time_strokes(editor: Editor, tracings: list[Annotation]) -> None:
    """The first half wait for the overlay. The second follow each other, so the model is always training."""
    snapped, overlay = [], []
    for number, tracing in enumerate(tracings):
        start_clock(editor, "snapped", "pointerup", "!store.unsaved.value.length")
        if waits := number < REPEATS:
            count = editor.read(_OUTLINES) + 1
            start_clock(editor, "overlay", "pointerup", _UP_TO_DATE.format(count), tiles=True)
        editor.draw(stroke_of(tracing))
        snapped.append(editor.read("window.snapped"))
        if waits:
            overlay.append(editor.read("window.overlay"))
    report("Stroke to snapped outline", snapped[:REPEATS], 100)
    report("The same during training", snapped[REPEATS:], 100)
    report("Stroke to new proposals and boundaries", overlay, 500)


def time_deletions(editor: Editor) -> None:
    times = []
    for _ in range(REPEATS // 2):
        editor.until(_UP_TO_DATE.format(count := editor.read(_OUTLINES)))
        editor.read("store.select([store.annotations.value.values().next().value])")
        start_clock(editor, "overlay", "keydown", _UP_TO_DATE.format(count - 1), tiles=True)
        editor.press("Delete")
        times.append(editor.read("window.overlay"))
    report("Deleting an early outline to the same", times, "")


def time_edits(editor: Editor, what: str, shapes: str, key: str) -> None:
    times = []
    for _ in range(REPEATS):
        editor.read(f"store.select([store.{shapes}.value.values().next().value])")
        editor.read(_FRAME)
        start_clock(editor, "edit", "keydown", "!store.selection.value.length")
        editor.press(key)
        times.append(editor.read("window.edit"))
        editor.until("!store.unsaved.value.length")
    report(what, times, 100)


def time_classes(editor: Editor) -> None:
    """Half of the open image's outlines get each class. Then one of them changes, again and again."""
    editor.read("Promise.all(['a', 'b'].map((name) => store.addClass({ name })))")
    editor.until("store.classes.value.length === 2")
    outlines = "[...store.annotations.value.values()]"
    for half in 0, 1:
        editor.read(
            f"store.giveClass(store.classes.value[{half}], {outlines}.filter((_, i) => i % 2 === {half}))"
        )
    editor.until("[...store.proposals.value.values()].some(store.classDoubt)")
    doubts, times = "String([...store.proposals.value.values()].map(store.classDoubt))", []
    for _ in range(REPEATS):
        editor.until("store.status.value.model.revision === store.status.value.revision")
        editor.read(f"(store.select({outlines}.slice(0, 1)), window.doubts = {doubts})")
        key = 3 - editor.read(f"{outlines}[0].class_id")
        start_clock(editor, "classed", "keydown", f"{doubts} !== window.doubts")
        editor.press(str(key))
        times.append(editor.read("window.classed"))
    editor.read("store.select([])")
    report("A changed class to the proposals' classes", times, 300)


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


def time_photo(editor: Editor, enlarged: int) -> None:
    """The first strokes round large stones, with the whole photo in view."""
    pixels, labels = synthetic.pebbles((600, 800), diameter=60)
    photo = PIL.Image.fromarray(pixels).resize((800 * enlarged, 600 * enlarged))
    photo.save(file := io.BytesIO(), "JPEG")
    editor.create({"name": "stones.jpg", "mimeType": "image/jpeg", "buffer": file.getvalue()})
    times = []
    for count, tracing in enumerate(synthetic.rough_tracings(labels, REPEATS // 2), 1):
        start_clock(editor, "overlay", "pointerup", _UP_TO_DATE.format(count), tiles=True)
        editor.draw([(x * enlarged, y * enlarged) for x, y in stroke_of(tracing)])
        times.append(editor.read("window.overlay"))
    report(f"Stroke to proposals on a {photo.width * photo.height / 1e6:.0f}-megapixel photo", times, "")


def time_long_list(editor: Editor) -> None:
    editor.create(name="Many images")
    to_projects = editor.page.get_by_role("link", name="Edgewise").click
    to_projects()  # An open project would list its images again after each upload.
    rng = np.random.default_rng(0)
    for number in range(LISTED):
        file = as_upload(f"{number:04}.tif", rng.integers(256, size=(32, 32), dtype=np.uint8))
        editor.api("POST", f"/projects/{editor.project_id}/images", multipart={"file": file})
    listed = f"store.images.value?.length === {LISTED} && document.querySelector('.image-row')"
    opened = []
    for _ in range(3):
        to_projects()
        start_clock(editor, "listed", "click", listed)
        editor.page.get_by_role("link", name="Open Many images").click()
        opened.append(editor.read("window.listed"))
    report(f"Open a project of {LISTED:,} images", opened, "")

    def scroll() -> None:
        for _ in range(3 * REPEATS):
            editor.page.mouse.wheel(0, 120)

    editor.page.locator(".image-row").first.hover()
    report("Frame while scrolling their list", frame_times(editor, scroll), 17)


@contextmanager
def editor_of(*arguments: str) -> Iterator[Editor]:
    """A tab on the server that these arguments to `edgewise` start."""
    with running.server(*arguments) as server, tab_on(server) as editor:
        yield editor


@contextmanager
def tab_on(server: running.Server) -> Iterator[Editor]:
    """A dark tab of 1280 × 720."""
    with sync_playwright() as playwright:
        token = str(server.session.headers["Authorization"]).removeprefix("Bearer ")
        browser = playwright.chromium.launch(executable_path=system_chromium())
        page = browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme="dark")
        yield Editor(page, f"{server.address}/?token={token}")


def main() -> None:
    with tempfile.TemporaryDirectory() as workspace, editor_of("serve", workspace) as editor:
        tracings = fill_project(editor)
        running.table("In Chromium", "Times", "Median (ms)", "95th percentile (ms)", "Target (ms)")
        time_strokes(editor, tracings)
        time_deletions(editor)
        time_edits(editor, "Accept a proposal", "proposals", "Enter")
        time_classes(editor)
        editor.api("PATCH", f"/projects/{editor.project_id}", {"auto_train": False})
        time_next_image(editor)
        time_photo(editor, 5)
        time_photo(editor, 10)
        time_long_list(editor)


if __name__ == "__main__":
    main()
