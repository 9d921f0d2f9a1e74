import shutil

import pytest
import shapely
from playwright.sync_api import expect
from shapely.geometry import mapping, shape

from benchmarks.editor import Editor, Server, as_upload, stroke_of
from edgewise.annotations import Annotation


@pytest.fixture
def server(tmp_path):
    """One of its own, to stop."""
    running = Server(tmp_path / "workspace").start()
    yield running
    running.stop()


def test_strokes_outlast_a_stopped_server_and_a_reload(editor, server, tracings, expected_errors):
    expected_errors.append("net::ERR_")
    status = editor.page.get_by_role("status", name="Saving")

    server.stop()
    editor.draw(stroke_of(tracings[0], 8))
    expect(status).to_contain_text("1 unsaved edit")
    server.start()
    expect(status).to_have_text("Saved")

    server.stop()
    editor.draw(stroke_of(tracings[1], 8))
    editor.draw(stroke_of(tracings[2], 8))
    expect(status).to_contain_text("2 unsaved edits")
    editor.page.goto("about:blank")
    server.start()
    editor.open(editor.project_id, editor.image_id)
    assert [saved["origin"] for saved in editor.saved()] == ["snapped"] * 3


def test_what_was_asked_of_a_stopped_server_is_done_when_it_returns(tab, server, scene, expected_errors):
    expected_errors.append("net::ERR_")
    page = tab.page
    tab.create(*(as_upload(f"{n}.tif", scene.image.pixels[n:, :, 0]) for n in range(3)))
    tab.pause_learning()
    last = tab.read("store.images.value[2].id")
    squares = [
        {"geometry": mapping(shapely.box(x, 80, x + 40, 120)), "origin": "imported"} for x in (80, 120)
    ]
    created = [square | {"id": f"square{n}", "kind": "object"} for n, square in enumerate(squares)]
    tab.api("POST", f"/images/{last}/changes", {"id": "squares", "label": "Import", "created": created})

    def is_tile(message):
        return f"/images/{last}/tiles/" in message.url

    server.stop()
    tab.until("!store.online.value")
    with page.expect_event("requestfailed", is_tile):
        tab.press("ArrowRight", "ArrowRight", "m")
    expect(page.get_by_text("This image may have outlines")).to_be_visible()
    with page.expect_event("requestfailed", lambda request: "corrections" in request.url):
        tab.draw([(100, 100), (140, 100)])
    expect(page.get_by_role("status", name="Saving")).to_contain_text("1 unsaved edit")
    page.get_by_role("tab", name="Measure").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("The server does not answer")

    with page.expect_response(is_tile):
        server.start()
    tab.until("store.history.value?.undo === 'Merge'")
    expect(page.get_by_role("tabpanel")).to_contain_text("1 reviewed")


def test_without_the_server_saved_work_stays_on_show_and_cannot_be_undone(
    tab, server, scene, expected_errors
):
    expected_errors += ["net::ERR_", "422"]
    tab.create(*(as_upload(f"{n}.tif", scene.image.pixels[n:, :, 0]) for n in range(2)))
    tab.pause_learning()
    tab.add([Annotation(shapely.box(100, 100, 140, 140), origin="as_drawn")])
    before = tab.saved()

    server.stop()
    tab.draw([(-8, 100), (-7, 120), (-8, 140)])
    tab.press("Control+z", "Control+z")
    expect(tab.page.get_by_text("it takes the server to undo saved work")).to_be_visible()
    tab.press("ArrowRight", "ArrowLeft")
    tab.until("store.annotations.value.size === 1")
    server.start()
    assert tab.saved() == before


def test_quick_undos_and_redos_all_count(editor):
    for left in range(10, 190, 30):
        editor.add([Annotation(shapely.box(left, 10, left + 20, 30), origin="as_drawn")])
    editor.press(*["Control+z"] * 7)
    assert editor.saved() == []
    editor.press(*["Control+y"] * 7)
    assert len(editor.saved()) == 6


def test_a_waiting_stroke_is_saved_when_its_image_is_out_of_the_bin(editor, tracings, held, expected_errors):
    expected_errors += ["404", "has been deleted"]
    with held("**/changes*"):
        editor.draw(stroke_of(tracings[0], 8))
        editor.api("DELETE", f"/images/{editor.image_id}")
    expect(editor.page.get_by_text("Restore it, and they will be saved")).to_be_visible()
    editor.page.reload()
    editor.api("POST", f"/images/{editor.image_id}/restore", {})
    editor.until("store.annotations.value.size")
    assert [saved["origin"] for saved in editor.saved()] == ["snapped"]


def test_an_image_whose_file_is_missing_says_so(tab, server, scene, expected_errors):
    expected_errors.append("422")
    project = tab.api("POST", "/projects", {"name": "Nuclei"})["id"]
    file = as_upload("lost.tif", scene.image.pixels[..., 0])
    image = tab.api("POST", f"/projects/{project}/images", multipart={"file": file})["id"]
    server.stop()
    shutil.rmtree(server.workspace / "images")
    server.start()
    tab.open(project, image)
    expect(tab.page.locator(".toast")).to_contain_text("lost.tif is missing")


def test_two_tabs_see_each_other_and_never_silently_overwrite(editor, server, expected_errors):
    expected_errors.append("409")
    other = Editor(editor.page.context.new_page(), server.link)
    other.open(editor.project_id, editor.image_id)
    editor.add([Annotation(shapely.box(100, 100, 140, 140), origin="as_drawn")])
    other.until("store.annotations.value.size === 1")

    for tab in (editor, other):
        tab.press("v")
        tab.click((120, 120))
    other.draw([(100, 100), (90, 90), (80, 80)], release=False)
    editor.draw([(140, 140), (150, 150), (160, 160)])
    first = editor.saved()
    other.page.mouse.up()

    expect(other.page.get_by_text("changed in another tab")).to_be_visible()
    assert other.saved() == first
    other.until(f"store.history.value.revision === {editor.read('store.history.value.revision')}")
    other.page.get_by_role("button", name="Apply mine anyway").click()
    assert shape(other.saved()[0]["geometry"]).bounds == pytest.approx((80, 80, 140, 140), abs=1)
