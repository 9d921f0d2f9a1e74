"""How quickly the correcting tools answer in Chromium: with a model, and among thousands of outlines."""

import tempfile

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from benchmarks import running
from benchmarks.browser import REPEATS, SIDE, editor_of, frame_times, report, start_clock, time_edits
from benchmarks.editor import Editor, as_upload
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation


def time_wire(editor: Editor, area: BaseGeometry) -> None:
    """The wire is redrawn within the move's own handler, so the next frame shows it."""
    rim = shapely.get_coordinates(
        area.exterior.interpolate(np.linspace(0, 0.6, REPEATS + 1), normalized=True)
    )
    editor.press("w")
    with editor.page.expect_response("**/wire?*"):
        editor.click(rim[0])
    times = []
    for x, y in editor.on_screen(rim[1:]):
        start_clock(editor, "moved", "pointermove", "true")
        editor.page.mouse.move(x, y)
        times.append(editor.read("window.moved"))
    editor.press("Escape")
    report("Live wire, from a move", times, 30)


def time_strokes(editor: Editor, what: str, key: str, strokes: list[np.ndarray]) -> None:
    editor.press(key)
    times = []
    for stroke in strokes:
        changed = f"store.annotations.value.size !== {len(editor.saved())}"
        start_clock(editor, "shown", "pointerup", changed)
        editor.draw(stroke)
        times.append(editor.read("window.shown"))
    report(what, times, 100)


def time_crowd(editor: Editor, count: int) -> None:
    """`count` outlines of 48 vertices, all in view."""
    across = int(np.ceil(np.sqrt(count)))
    side = 24 * across
    editor.create(as_upload("crowd.tif", np.full((side, side), 60, np.uint8)))
    editor.api("PATCH", f"/projects/{editor.project_id}", {"auto_train": False})
    centres = shapely.points(24 * np.transpose(np.divmod(np.arange(count), across)) + 12)
    discs = shapely.set_precision(shapely.buffer(centres, 9, quad_segs=12), 0.01)
    editor.add(Annotation(disc, origin="imported") for disc in discs)

    angles = np.linspace(0, 2 * np.pi, 90)
    circle = side * (0.5 + 0.08 * np.transpose([np.cos(angles), np.sin(angles)]))
    for gesture, key in (("panning", "Space"), ("drawing", "Alt")):
        editor.page.keyboard.down(key)
        times = frame_times(editor, lambda: editor.draw(circle, release=False))
        editor.page.mouse.up()
        editor.page.keyboard.up(key)
        report(f"Frame while {gesture}, {count:,} outlines in view", times, 17 if count <= 5000 else "")
    time_edits(editor, f"Delete, {count:,} outlines in view", "annotations", "Delete")


def main() -> None:
    pixels, labels = synthetic.cells((SIDE, SIDE), cover=0.1)
    found = list(geometry.vectorize(labels).values())
    alone = [area for area in found if area.dwithin(found, 12).sum() == 1 and area.area > 400][:REPEATS]
    middles = shapely.get_coordinates(shapely.centroid(alone))[:, None]
    with tempfile.TemporaryDirectory() as workspace, editor_of("serve", workspace) as editor:
        editor.create(as_upload("nuclei.tif", pixels))
        editor.add(synthetic.rough_tracings(np.where(geometry.rasterize(alone, labels.shape), 0, labels)))
        editor.proposals()
        running.table("In Chromium", "Times", "Median (ms)", "95th percentile (ms)", "Target (ms)")
        time_wire(editor, alone[0])
        time_strokes(editor, "Click to outline", "c", list(middles))
        time_strokes(editor, "Split", "s", list(middles + np.array([[0, -22], [0, 0], [0, 22]])))
        time_strokes(editor, "Merge", "m", list(middles + np.array([[-9, 0], [9, 0]])))
        for count in (5000, 20_000):
            time_crowd(editor, count)


if __name__ == "__main__":
    main()
