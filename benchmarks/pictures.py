"""Make the manual's screenshot and animation from the demo: python -m benchmarks.pictures docs/images."""

import io
import sys
import tempfile
from pathlib import Path

import PIL.Image
import shapely

from benchmarks.browser import editor_of
from benchmarks.editor import Editor, stroke_of
from edgewise import synthetic

ANIMATION = (960, 540)
FILMED = 3


class Film:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.frames: list[PIL.Image.Image] = []
        self.milliseconds: list[int] = []

    def shoot(self, milliseconds: int) -> None:
        frame = PIL.Image.open(io.BytesIO(self.editor.page.screenshot(animations="disabled")))
        self.frames.append(frame.convert("RGB").resize(ANIMATION, PIL.Image.Resampling.LANCZOS))
        self.milliseconds.append(milliseconds)

    def save(self, path: Path) -> None:
        """With one palette and no dithering, each frame holds only what changed."""
        palette = self.frames[-1].quantize(255, PIL.Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (
            frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in self.frames
        )
        first.save(path, save_all=True, append_images=rest, duration=self.milliseconds, loop=0)


def await_model(editor: Editor, *, full: bool = False) -> None:
    outlines = sum(saved["kind"] == "object" for saved in editor.saved())
    model = "store.status.value.model"
    editor.until(
        f"{model}?.outlines === {outlines} && store.proposedBy.value === {model}.id"
        f" && {model}.revision === store.status.value.revision"
        + (f" && !{model}.quick && {model}.scores" if full else "")
    )
    editor.page.wait_for_timeout(500)


def film_loop(editor: Editor) -> Film:
    """Trace the demo's first image of pebbles with simulated strokes."""
    project = next(each for each in editor.api("GET", "/projects") if each["name"].startswith("Pebbles"))
    editor.open(project["id"], project["hint"]["image_id"])
    _, labels = synthetic.pebbles(
        editor.read("[store.image.value.height, store.image.value.width]"), diameter=42
    )
    hint = shapely.Polygon(project["hint"]["points"]).centroid
    tracings = synthetic.rough_tracings(labels, 20, wobble=3, shift=3)
    tracings.sort(key=lambda tracing: (not tracing.geometry.contains(hint), -tracing.geometry.area))

    film = Film(editor)
    editor.page.wait_for_timeout(1000)
    film.shoot(900)
    for tracing in tracings[:FILMED]:
        start, *points = stroke_of(tracing, 24)
        editor.draw([start], release=False)
        for number, (x, y) in enumerate(editor.on_screen(points), 1):
            editor.page.mouse.move(x, y)
            if number % 4 == 0:
                film.shoot(90)
        editor.page.mouse.up()
        editor.saved()
        film.shoot(500)
        await_model(editor)
        film.shoot(1000)

    editor.add(tracings[FILMED::2])
    editor.api("POST", f"/projects/{editor.project_id}/resnap")
    editor.until("!store.status.value.jobs.length && store.history.value.undo !== 'Trace'")
    await_model(editor, full=True)
    film.shoot(2500)
    return film


def draw(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as workspace, editor_of("demo", f"--workspace={workspace}") as editor:
        page = editor.page
        film_loop(editor).save(folder / "loop.gif")
        page.get_by_role("tab", name="Model").click()
        page.wait_for_timeout(1000)
        page.screenshot(path=folder / "screenshot.png", animations="disabled")


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
