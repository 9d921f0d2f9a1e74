import io
import time

import numpy as np
import PIL.Image
import pytest
import shapely
from playwright.sync_api import expect

from benchmarks.editor import PATIENCE, as_upload
from edgewise.annotations import Annotation

CLEAR_OF_THE_BARS = {"x": 345, "y": 150, "width": 510, "height": 440}


def picture(editor, clip=CLEAR_OF_THE_BARS):
    shot = editor.page.screenshot(clip=clip)
    return np.asarray(PIL.Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)


def until_picture(editor, condition, clip=CLEAR_OF_THE_BARS):
    deadline = time.monotonic() + PATIENCE
    while not condition(picture(editor, clip)):
        assert time.monotonic() < deadline


def is_all(colour):
    return lambda pixels: np.abs(pixels - colour).max() < 4


def is_coloured(pixels):
    return np.ptp(pixels, axis=2).max() > 30


def test_zoom_pan_and_fit(editor):
    fitted = editor.read("zoom.value")
    assert editor.on_screen([(0, 256)])[0][1] < editor.page.locator(".prompt").bounding_box()["y"]
    (before,) = editor.on_screen([(100, 100)])
    editor.page.mouse.move(*before)
    editor.page.mouse.wheel(0, -300)
    editor.until(f"zoom.value > {fitted} && !map.getView().getInteracting()")
    assert editor.on_screen([(100, 100)])[0] == pytest.approx(before, abs=3)

    editor.page.keyboard.down("Space")
    editor.draw([(100, 100), (105, 100), (110, 100), (130, 100)])
    editor.page.keyboard.up("Space")
    assert editor.on_screen([(100, 100)])[0][0] > before[0] + 30
    assert editor.saved() == []

    editor.press("0")
    assert editor.on_screen([(100, 100)])[0] == pytest.approx(before, abs=1)

    editor.page.set_viewport_size({"width": 1920, "height": 1080})
    editor.until(f"zoom.value > {1.3 * fitted}")


def test_each_layer_draws_and_hides(trained, tracings):
    trained.add(tracings)
    switches = trained.page.locator(".section", has_text="Overlays").get_by_role("switch")
    until_picture(trained, is_coloured)
    trained.press("h")
    until_picture(trained, lambda pixels: not is_coloured(pixels))
    trained.press("h")
    for switch in switches.all():
        if switch.is_checked():
            switch.click()
    assert switches.count() == 8
    for switch in switches.all():
        until_picture(trained, lambda pixels: not is_coloured(pixels))
        switch.click()
        until_picture(trained, lambda pixels: np.ptp(pixels, axis=2).max() > 8)
        switch.click()
    until_picture(trained, lambda pixels: not is_coloured(pixels))
    trained.press("g")
    until_picture(trained, is_coloured)


def test_an_edit_repaints_its_own_patch_as_a_whole_redraw_would(editor):
    editor.add(Annotation(shapely.box(x, 90, x + 20, 130), origin="imported") for x in (70, 90, 110))
    editor.press("f")
    middle = editor.saved()[1]["id"]
    editor.read("new Promise((done) => { map.once('rendercomplete', done); map.render(); })")
    whole = picture(editor)
    editor.read("store.discard([store.annotations.value.get(argument)])", middle)
    until_picture(editor, lambda pixels: np.abs(pixels - whole).max() > 30)
    editor.press("Control+z")
    until_picture(editor, lambda pixels: np.abs(pixels - whole).max() < 30)


def test_a_review_thumbnail_shows_no_seam_where_four_tiles_meet(tab):
    pixels = np.full((600, 600), 255, np.uint8)
    pixels[0] = 0
    tab.create(as_upload("white.tif", pixels))
    tab.page.emulate_media(color_scheme="dark")
    tab.page.evaluate(
        """async (geometry) => {
            const { html, render } = await import("/static/vendor/preact.js");
            const { Thumbnail } = await import("/static/js/panels/review/thumbnail.js");
            const place = document.createElement("div");
            document.querySelector(".tab-panel").prepend(place);
            render(html`<${Thumbnail} geometry=${geometry} color="white" />`, place);
        }""",
        shapely.box(495.3, 490.6, 533, 531).__geo_interface__,
    )
    box = tab.page.locator(".crop").bounding_box()
    until_picture(tab, is_all(255), {"x": box["x"] + 8, "y": box["y"] + 8, "width": 32, "height": 32})


def test_channels_contrast_planes_and_raw_values(tab):
    page = tab.page
    stack = np.zeros((3, 2, 64, 64), np.uint16)
    stack[:, 0], stack[:, 1] = np.reshape([1000, 4000, 2000], (3, 1, 1)), 500
    tab.create(as_upload("stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"}))
    page.mouse.move(*tab.on_screen([(10.5, 20.5)])[0])
    expect(page.get_by_role("contentinfo")).to_contain_text("10, 20Value 1000 · 500")

    tab.press("2")
    page.get_by_role("textbox", name="Brightest value of Channel 1").fill("5000")
    tab.press("Enter")
    until_picture(tab, is_all((0, 51, 0)))
    page.get_by_label("Colour of Channel 1").fill("#ff0000")
    page.get_by_role("slider", name="Plane 1 of 3").fill("2")
    page.get_by_role("button", name="One plane").click()
    until_picture(tab, is_all((102, 0, 0)))
    assert tab.api("GET", f"/images/{tab.image_id}")["plane"] == 0
    tab.api("PATCH", f"/images/{tab.image_id}", {"plane": 1})
    expect(page.get_by_text("This stack opens on plane 2")).to_be_visible()
    expect(page.get_by_role("slider", name="Plane 3 of 3")).to_have_value("2")
    page.reload()
    page.get_by_role("tab", name="Layers").click()
    expect(page.get_by_role("slider", name="Plane 3 of 3")).to_have_value("2")
    page.get_by_role("button", name="Maximum projection").click()
    until_picture(tab, is_all((204, 0, 0)))

    page.get_by_role("tab", name="Model").click()
    page.get_by_role("checkbox", name="Channel 2").click()
    tab.until("String(store.project.value.settings.channels) === '0'")


def test_guessed_axes_are_shown_and_can_be_changed(tab, expected_errors):
    expected_errors.append("422")  # Planes that were being read ahead are gone.
    tab.create(
        as_upload("pages.tif", np.zeros((5, 32, 32), np.uint8), metadata=None, photometric="minisblack")
    )
    expect(tab.page.get_by_text("this is a guess")).to_be_visible()
    tab.page.get_by_role("combobox", name="Axes").select_option(label="channels, rows, columns")
    tab.until("store.image.value.channels === 5")


def test_a_stack_opens_where_it_was_first_traced_and_is_listed_as_traced(tab):
    page = tab.page
    tab.create(as_upload("z.tif", np.zeros((3, 64, 64), np.uint8), imagej=True, metadata={"axes": "ZYX"}))
    tab.pause_learning()
    page.get_by_role("button", name="Maximum projection").click()
    tab.until("store.image.value.plane === -1 && store.history.value")
    tab.draw([(10, 10), (40, 10), (40, 40), (10, 40), (10, 12)])
    expect(page.get_by_text("This stack opens on the projection")).to_be_visible()
    page.get_by_role("button", name="One plane").click()
    tab.until("store.image.value.plane === 1 && store.history.value?.outlines === 0")
    expect(page.locator(".image-row")).to_contain_text("1 outline")
    page.get_by_label("Also traced").select_option("Go to the projection")
    tab.until("store.annotations.value.size === 1")


def test_a_name_given_elsewhere_is_shown_and_the_bin_tells_namesakes_apart(editor):
    page, path = editor.page, f"/projects/{editor.project_id}"
    editor.api("PATCH", path, {"name": "Renamed"})
    expect(page).to_have_title("nuclei.tif · Renamed · Edgewise")
    for folder in "day 1", "day 2":
        upload = {"file": as_upload("a.tif", np.eye(9, dtype=np.uint8)), "folder": folder}
        editor.api("DELETE", f"/images/{editor.api('POST', f'{path}/images', multipart=upload)['id']}")
    page.get_by_role("button", name="More for images").click()
    page.get_by_role("button", name="Deleted images").click()
    expect(page.get_by_role("dialog").locator("small")).to_contain_text(["day 1", "day 2"])


def test_a_contrast_for_all_images_spares_other_bit_depths_and_can_be_undone(tab):
    def ranges():
        listed = tab.api("GET", f"/projects/{tab.project_id}/images")
        return [(each["display"][0]["low"], each["display"][0]["high"]) for each in listed]

    tops = {"a.tif": np.uint16(40_000), "b.tif": np.uint16(9000), "c.tif": np.uint8(200)}
    tab.create(*(as_upload(name, top * np.eye(8, dtype=top.dtype)) for name, top in tops.items()))
    before = ranges()
    tab.page.get_by_role("button", name="More for contrast").click()
    tab.page.get_by_role("button", name="Use for all images").click()
    expect(tab.page.get_by_text("1 of another bit depth")).to_be_visible()
    assert ranges() == [(0, 40_000), (0, 40_000), (0, 200)]
    tab.until("store.images.value[1].display[0].high === 40000")
    tab.page.get_by_role("status").get_by_role("button", name="Undo").click()
    tab.until("store.images.value[1].display[0].high === 9000")
    assert ranges() == before
