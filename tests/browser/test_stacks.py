"""A time series in the page: scrubbing, links, and measuring all of it."""

import numpy as np
import tifffile
from playwright.sync_api import expect

from benchmarks.editor import as_upload


def test_a_series_is_imported_scrubbed_relinked_measured_and_exported(tab, held, tmp_path):
    page, labels = tab.page, np.zeros((6, 96, 96), np.uint8)
    for t in range(6):
        labels[t, 20:36, 10 + 3 * t : 26 + 3 * t], labels[t, 60:76, 50:66] = 1, 2
    tab.create(as_upload("cells.tif", 100 * labels, metadata=None, photometric="minisblack"))
    tab.pause_learning()
    file = as_upload("cells_labels.tif", labels, metadata=None, photometric="minisblack")
    tab.upload(file, "imports")
    bar = page.get_by_role("group", name="Planes")
    expect(bar).to_contain_text("2 tracks")
    expect(page.get_by_label("Pages are")).to_contain_text("Guessed: time points")
    expect(bar.locator(".marks i")).to_have_count(6)

    tab.until("store.nearPlanes.value.length === 4")
    with held("**/api/images/**"):
        tab.press("ArrowUp", "ArrowUp")
        tab.until("store.image.value.plane === 2 && store.annotations.value.size === 3")

    tab.press("j")
    with page.expect_response("**/sections/earlier*"):
        tab.press("ArrowUp")
    tab.until("store.sections.value && store.history.value")
    tab.click((27, 28))
    expect(bar).to_contain_text("3 tracks")
    tab.press("Control+z")
    expect(bar).to_contain_text("2 tracks")
    tab.press("Control+y")
    expect(bar).to_contain_text("3 tracks")
    tab.draw([(27, 28), (22, 28), (17, 28)])
    expect(bar).to_contain_text("2 tracks")

    page.get_by_role("tab", name="Measure").click()
    page.get_by_label("Time step, s").fill("2")
    tab.press("Enter")
    moving = page.get_by_role("group", name="Tracks").get_by_role("row").nth(1)
    expect(moving).to_contain_text("1.50")
    moving.click()
    tab.until("store.selection.value.length")

    assert np.array_equal(tifffile.imread(tab.export("Labels, TIFF", tmp_path)), labels)
