import csv
import re
from threading import Event

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from benchmarks.editor import PATIENCE, as_upload
from edgewise.annotations import Annotation
from edgewise.webapp.services.measuring import measure


@pytest.fixture
def measuring(tab):
    """The Measure tab on the first of two images, which is a grid of 20-pixel squares cut by every edge."""
    blank = np.zeros((280, 280), np.uint8)
    tab.create(as_upload("steel_1.tif", blank), as_upload("iron_1.tif", blank + 1))
    tab.pause_learning()
    corners = range(-7, 280, 20)
    squares = [
        shapely.box(x, y, x + 20, y + 20) & shapely.box(0, 0, 280, 280) for y in corners for x in corners
    ]
    tab.add(Annotation(square, origin="imported") for square in squares)
    tab.page.get_by_role("tab", name="Measure").click()
    expect(stat(tab.page, "Objects")).to_have_text("225")
    return tab


def stat(page, label):
    return page.locator(".measure .stat", has_text=label).locator("strong")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_a_line_sets_the_scale_and_gives_the_grain_size(measuring):
    page = measuring.page
    measuring.press("x")
    button(page, "From a line").click()
    measuring.press("Escape")
    expect(button(page, "Excluded region")).to_have_attribute("aria-pressed", "true")

    # It is asked for on the other image, and ends over the panel.
    page.get_by_role("link", name="iron_1").click()
    button(page, "From a line").click()
    page.get_by_role("link", name="steel_1").click()
    measuring.draw([(140, 100), (200, 100), (340, 100)])
    enter(page, "Real length", "200")
    measuring.until("store.image.value.pixel_size")
    assert measuring.read("store.image.value.pixel_size.x") == pytest.approx(1, rel=0.005)
    assert len(measuring.saved()) == 225

    expect(page.get_by_role("checkbox", name="ASTM E112")).to_be_checked()
    enter(page, "Pixel width", "2")
    expect(page.get_by_role("row", name="Intercept")).to_contain_text("6.00")
    drawn = "(layer) => layer.getSource().getFeatures()[0].getGeometry().getCoordinates().length"
    lines, hits, left_out = measuring.read(f"map.getLayers().getArray().slice(-3).map({drawn})")
    assert (lines, hits, left_out) == (14, 196, 0)

    page.get_by_label("Pixel width").fill("3")
    button(page, "Apply to all").click()
    measuring.until("store.images.value.every((image) => image.pixel_size?.x === 3)")
    page.locator(".toast").get_by_role("button", name="Undo").click()
    measuring.until("store.images.value.some((image) => !image.pixel_size)")


def test_the_table_sorts_and_is_linked_to_the_image_both_ways(measuring):
    table = measuring.page.get_by_role("group", name="Objects")
    expect(table).to_be_visible()
    assert 10 < table.locator("tbody tr").count() < 30
    table.get_by_role("button", name="Area").click()
    table.get_by_role("cell", name="49.0", exact=True).first.click()
    (selected,) = measuring.read("store.selection.value")
    assert shapely.geometry.shape(selected["geometry"]).bounds == (273, 273, 280, 280)
    measuring.press("ArrowDown")
    expect(table.locator(".selected")).to_have_attribute("aria-rowindex", "3")

    measuring.press("0", "v")
    measuring.click((143, 143))
    expect(table.locator(".selected td").first).to_have_text("113")
    expect(table.locator(".selected td").first).to_be_in_viewport()


def test_shortcuts_come_back_after_a_field_that_was_reached_by_mouse_but_not_by_tab(measuring):
    page = measuring.page
    tool = page.get_by_role("group", name="Tools").get_by_role("button", pressed=True)

    page.get_by_text("Weight by").click()
    measuring.press("v")
    expect(tool).to_have_accessible_name("Select")
    expect(page.get_by_label("Weight by")).to_have_value("Number")

    page.get_by_label("Pixel width").click()
    measuring.press("2", "Enter", "x")
    expect(tool).to_have_accessible_name("Excluded region")
    measuring.until("store.image.value.pixel_size?.x === 2")

    page.get_by_text("Size", exact=True).click()
    measuring.press("Tab", "v")
    expect(page.get_by_label("Weight by")).to_have_value("Volume")
    expect(tool).to_have_accessible_name("Excluded region")


def test_a_measuring_job_is_followed_across_a_change_of_tab(editor, monkeypatch):
    page, go_on, measure_now = editor.page, Event(), measure.measure_annotations

    def measure_later(*arguments, **options):
        go_on.wait(PATIENCE)
        return measure_now(*arguments, **options)

    monkeypatch.setattr(measure, "_QUICK_TO_MEASURE", 0)
    monkeypatch.setattr(measure, "measure_annotations", measure_later)
    editor.add([Annotation(shapely.box(10, 10, 30, 30), origin="imported")])
    page.get_by_role("tab", name="Measure").click()
    button(page, "Measure").click()
    for name in "Layers", "Measure":
        page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("progressbar", name="Measuring")).to_be_visible()
    go_on.set()
    expect(stat(page, "Objects")).to_have_text("1")


def test_rules_are_kept_and_hold_for_downloads(measuring, expected_errors):
    page = measuring.page
    page.get_by_text("Rules and groups").click()
    page.get_by_label("Border objects").select_option(label="Drop")
    expect(page.get_by_text("Removed: 56 on the border")).to_be_visible()
    page.get_by_role("combobox", name="Groups").select_option("By file name")
    expected_errors.append("422")
    enter(page, "Pattern", "steel")
    expect(page.locator(".toast")).to_have_text(re.compile(r"^\s*A pattern for file names needs"))
    expect(page.get_by_label("Pattern")).to_have_value("{group}_*")

    page.reload()
    page.get_by_role("tab", name="Measure").click()
    button(page, "All images").click()
    expect(page.get_by_role("row", name="steel 169 22.6", exact=True)).to_be_visible()
    with measuring.download("Images").path().open(encoding="utf-8-sig") as file:
        assert {row["group"]: row["counted"] for row in csv.DictReader(file)} == {"steel": "169", "iron": "0"}
