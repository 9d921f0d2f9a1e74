import json

import numpy as np
import pytest
import shapely
import tifffile
from playwright.sync_api import expect

from benchmarks.editor import as_upload

HOSTILE = '<img src=x onerror="document.title=1">'
BLANK = np.zeros((40, 60), np.uint8)


@pytest.fixture
def deleting(expected_errors):
    """A picture of what is deleted may still be on its way."""
    expected_errors.append("404")


def choose(page, menu, item):
    page.get_by_role("button", name=menu).click()
    page.get_by_role("button", name=item, exact=True).click()


def test_a_folder_brings_its_images_and_annotations_past_a_bad_file(tab, tmp_path, expected_errors):
    expected_errors.append("422")
    page, folder = tab.page, tmp_path / "plate"
    (folder / "control").mkdir(parents=True)
    tifffile.imwrite(folder / "control" / "a.tif", BLANK)
    tifffile.imwrite(folder / "a.tif", BLANK + 1)
    (folder / "broken.png").write_text("no image")
    (folder / ".DS_Store").write_text("litter")
    square = {"type": "Feature", "properties": {}, "geometry": shapely.box(5, 5, 25, 25).__geo_interface__}
    (folder / "control" / "a.geojson").write_text(json.dumps(square))

    tab.create()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").click()
    chooser.value.set_files(folder)
    page.get_by_role("radio", name="Finished outlines").check()
    page.get_by_role("dialog").get_by_role("button", name="Import").click()

    page.get_by_role("link", name="a.tif control").click()
    tab.until("store.annotations.value.size === 1")
    assert [saved["origin"] for saved in tab.saved()] == ["imported"]
    assert tab.read("store.images.value.map((image) => image.folder).sort()") == ["plate", "plate/control"]
    expect(page.get_by_role("list", name="Files left out").get_by_role("listitem")).to_contain_text(
        ["broken.png"]
    )


def test_files_dropped_on_the_project_list_start_a_project(tab):
    tab.page.goto(tab.origin)
    expect(tab.page.get_by_role("button", name="New project")).to_be_visible()
    transfer = tab.page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "dropped.tif"));
            return transfer;
        }""",
        list(as_upload("dropped.tif", BLANK)["buffer"]),
    )
    tab.page.dispatch_event("main", "drop", {"dataTransfer": transfer})
    tab.until("store.image.value?.name === 'dropped.tif'")


@pytest.mark.usefixtures("deleting")
def test_names_stay_text_and_deleting_has_a_way_back(tab):
    page = tab.page
    tab.create(as_upload("a.tif", BLANK), as_upload("b.tif", BLANK + 1), name=f"{HOSTILE} project")
    choose(page, "More for b.tif", "Rename")
    page.get_by_role("dialog").get_by_role("textbox").fill(HOSTILE)
    tab.press("Enter")
    tab.until("store.images.value[0].name.startsWith('<')")
    choose(page, f"More for {HOSTILE}", "Delete")
    expect(page.get_by_text(f"Deleted {HOSTILE}.")).to_be_visible()
    tab.until("store.images.value.length === 1")
    choose(page, "More for images", "Deleted images")
    page.get_by_role("button", name="Restore").click()
    tab.until("store.images.value.length === 2")
    tab.press("Escape")

    page.get_by_role("link", name="Edgewise").click()
    card = page.get_by_role("heading", name=f"{HOSTILE} project")
    choose(page, f"More for {HOSTILE} project", "Delete")
    expect(card).to_have_count(0)
    page.get_by_role("button", name="Undo").last.click()
    expect(card).to_be_visible()
    assert page.locator("img[onerror]").count() == 0


@pytest.mark.usefixtures("deleting")
def test_the_bin_is_emptied_after_a_warning(tab):
    page = tab.page
    tab.create(as_upload("a.tif", BLANK), as_upload("b.tif", BLANK + 1))
    choose(page, "More for b.tif", "Delete")
    tab.until("store.images.value.length === 1")
    choose(page, "More for images", "Deleted images")
    page.get_by_role("button", name="Empty the bin").click()
    page.get_by_role("button", name="Remove 1 image").click()
    expect(page.get_by_text("The bin is empty")).to_be_visible()
    assert tab.api("GET", f"/projects/{tab.project_id}/images?deleted=true") == []


@pytest.mark.usefixtures("deleting")
def test_deleting_the_open_image_opens_the_next(tab):
    tab.create(*(as_upload(f"{name}.tif", BLANK + n) for n, name in enumerate("abc")))
    tab.press("ArrowRight")
    choose(tab.page, "More for b.tif", "Delete")
    tab.until("store.images.value.length === 2")
    assert tab.read("store.image.value.name") == "c.tif"


def test_going_back_closes_a_dialog(tab):
    tab.page.goto(tab.origin)
    tab.create(as_upload("a.tif", BLANK))
    tab.press("e")
    expect(tab.page.get_by_role("dialog")).to_be_visible()
    tab.page.go_back()
    expect(tab.page.get_by_role("dialog")).to_have_count(0)


def test_a_long_list_holds_only_the_rows_in_view_and_can_be_searched(tab):
    tab.create(*(as_upload(f"field-{n:02}.tif", BLANK + n) for n in range(30)))
    rows = tab.page.get_by_role("navigation", name="Images").get_by_role("link")
    assert 8 < rows.count() < 30
    tab.press("ArrowLeft", *["ArrowRight"] * 29)
    expect(rows.filter(has_text="field-29")).to_be_in_viewport()
    tab.page.get_by_role("searchbox").fill("D-07")
    expect(rows).to_contain_text(["field-07.tif"])
    expect(rows).to_have_count(1)
