import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.editor import as_upload


def test_a_decimal_comma_is_a_decimal_point_and_an_ambiguous_one_is_asked_about(tab):
    page = tab.page
    tab.create(as_upload("steel.tif", np.zeros((280, 280), np.uint8)))
    page.get_by_role("tab", name="Measure").click()
    width = page.get_by_label("Pixel width")
    width.press_sequentially("0,39\n")
    tab.until("store.image.value.pixel_size?.x === 0.39")
    expect(width).to_have_value("0.39")

    for typed, question in ("1,250", "1.250 or 1250"), ("one", "Type a number"), ("-1", "greater than"):
        width.fill(typed)
        width.press("Enter")
        assert question in width.evaluate("(field) => field.validationMessage")
    assert tab.read("store.image.value.pixel_size.x") == 0.39
    width.fill("2")
    width.press("Enter")
    tab.until("store.image.value.pixel_size.x === 2")

    page.get_by_role("button", name="From a line").click()
    tab.draw([(40, 100), (100, 100), (140, 100)])
    page.get_by_label("Real length").press_sequentially("12,5")
    page.keyboard.press("Enter")
    tab.until("store.image.value.pixel_size.x < 1")
    assert tab.read("store.image.value.pixel_size.x") == pytest.approx(0.125, rel=0.02)
