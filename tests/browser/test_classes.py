"""Classes from the first one to the table, with another tab at work on them."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from benchmarks.editor import as_upload
from edgewise.annotations import Annotation
from edgewise.class_training import with_classes

AWKWARD = "<img src=x onerror=alert(1)>"
SHOWN = "[...store.annotations.value.values()].map((shape) => store.classOf(shape)?.name ?? null)"


def test_classes_are_picked_given_changed_elsewhere_and_counted(tab, held):
    pixels = np.full((100, 200, 2), 20, np.uint8)
    for index in range(4):
        pixels[30:60, 10 + 45 * index : 40 + 45 * index] = 200, 60 * index
    tab.create(as_upload("cells.tif", pixels.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}))
    page, classes = tab.page, f"/projects/{tab.project_id}/classes"
    tab.pause_learning()
    tab.add(Annotation(shapely.box(x, 30, x + 30, 60), origin="as_drawn") for x in (10, 55, 100))
    bar = page.get_by_role("group", name="Classes")
    expect(bar).to_be_hidden()

    def add(name):
        page.get_by_role("button", name="Add a class").first.click()
        page.get_by_role("dialog").get_by_role("textbox").fill(name)
        tab.press("Enter")
        expect(bar.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")

    def shows(*names):
        tab.until(f"JSON.stringify({SHOWN}) === JSON.stringify({list(names)})".replace("None", "null"))

    add("live")
    add(AWKWARD)
    tab.press("v")
    tab.draw([(2, 20), (92, 20), (92, 70), (2, 70), (2, 22)])
    tab.press("1")
    shows("live", "live", None)
    tab.press("Control+z")
    shows(None, None, None)
    tab.press("Control+y", "Escape", "Escape", "2", "2", "Shift+Digit2")
    tab.until("!store.image.value.display[1].visible")

    expect(bar.get_by_role("button", name=AWKWARD)).to_have_attribute("aria-pressed", "true")

    with held("**/changes*"):
        tab.draw([(145, 30), (175, 30), (175, 60), (145, 60), (145, 31)])
        shows("live", "live", None, AWKWARD)
        tab.api("PATCH", f"{classes}/2", {"name": "dead"})
        tab.api("POST", classes, {"name": AWKWARD})
        shows("live", "live", None, "dead")
    assert [each["class_name"] for each in tab.saved()] == ["live", "live", None, "dead"]

    page.locator(".class-row", has_text="dead").get_by_role("button").click()
    page.get_by_label("Merge into").select_option("live")
    shows("live", "live", None, "live")
    page.get_by_role("status").get_by_role("button", name="Undo").click()
    shows("live", "live", None, "dead")

    page.locator(".class-row", has_text=AWKWARD).get_by_role("button").click()
    page.get_by_role("button", name="Threshold").click()
    page.get_by_label("Measure", exact=False).and_(page.locator("select")).select_option("Mean of channel 2")
    shows("live", "live", AWKWARD, AWKWARD)
    chart = page.get_by_role("slider", name="Threshold").bounding_box()
    page.mouse.move(chart["x"] + chart["width"] / 2, y := chart["y"] + 30)
    page.mouse.down()
    page.mouse.move(chart["x"] + chart["width"] / 5, y)
    shows("live", AWKWARD, AWKWARD, AWKWARD)
    page.mouse.up()
    tab.until("store.classes.value[2].threshold.value < 60")

    page.get_by_role("tab", name="Measure").click()
    rows = page.locator(".class-numbers table").first.locator("tbody tr")
    expect(rows).to_contain_text(["live125.0", "dead00.0", f"{AWKWARD}375.0"])


@pytest.mark.parametrize(("key", "is_mistake"), [("1", False), ("2", True)])
def test_review_counts_a_changed_class_as_a_mistake_and_a_confirmed_one_as_none(
    editor, model, scene, tracings, tmp_path, key, is_mistake
):
    examples = [replace(each, class_name="live") for each in tracings[:2]]
    with_classes(model, [scene.image], [examples]).save(tmp_path / "live.edgewise")
    editor.upload(tmp_path / "live.edgewise", "models")
    editor.api("POST", f"/projects/{editor.project_id}/classes", {"name": "dead"})
    editor.proposals()
    editor.until("store.classes.value.length === 2")
    editor.page.get_by_role("tab", name="Review").click()
    editor.page.locator(".stops button").filter(has_not_text="Nothing is outlined").first.click()
    with editor.page.expect_request(lambda sent: "/visits" in sent.url) as visit:
        editor.press(key)
    assert visit.value.post_data_json["paid"] == is_mistake
