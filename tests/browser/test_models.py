from hashlib import sha256

import numpy as np
from playwright.sync_api import expect

import edgewise
from benchmarks.editor import as_upload
from edgewise.webapp.services.learning import training


def test_versions_are_named_compared_restored_and_downloaded(trained, tracings, model, monkeypatch):
    monkeypatch.setattr(training, "PAUSE_SECONDS", 3600)  # The preview stays in use.
    page = trained.page
    uploaded = trained.read("store.modelId.value")

    def choose(item):
        page.get_by_role("listitem").filter(has_text="Keeper").get_by_role("button").first.click()
        page.get_by_role("button", name=item, exact=True).click()

    page.get_by_role("tab", name="Model").click()
    page.get_by_role("tabpanel").get_by_role("button", name="More for").click()
    page.get_by_role("button", name="Name and keep").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("Keeper")
    trained.press("Enter")
    trained.add(tracings[:3])
    page.get_by_role("button", name="Resume learning").click()
    trained.until(f"store.modelId.value !== {uploaded}")
    page.get_by_role("tab", name="Measure").click()
    expect(page.get_by_text("from a preview of the model")).to_be_visible()
    page.get_by_role("tab", name="Model").click()

    choose("Compare with the one in use")
    expect(page.get_by_role("row", name="Outlines learned from").get_by_role("cell")).to_have_text(
        ["8", "11"]
    )
    trained.press("Escape")
    choose("Restore")
    expect(page.get_by_text("Learning is paused")).to_be_visible()
    with page.expect_download() as download:
        choose("Download")
    assert edgewise.load_model(download.value.path()).fingerprint == model.fingerprint

    page.get_by_role("button", name="Start afresh").click()
    page.get_by_role("dialog").get_by_role("button", name="Start afresh").click()
    expect(page.get_by_text("Learned from 3 outlines")).to_be_visible()
    choose("Restore")
    expect(page.get_by_text("What you trace will refine this model")).to_be_visible()


def test_channels_that_are_unticked_before_the_server_answers_all_stay_out(tab, held):
    tab.create(as_upload("a.tif", np.zeros((3, 64, 64), np.uint16), imagej=True, metadata={"axes": "CYX"}))
    tab.page.get_by_role("tab", name="Model").click()
    with held(f"**/api/projects/{tab.project_id}"):
        for name in "Channel 1", "Channel 3":
            tab.page.get_by_role("checkbox", name=name).click()
    tab.until("String(store.project.value.settings.channels) === '1'")


def test_segment_all_reports_its_end_when_it_began_on_a_preview(editor, tracings, monkeypatch):
    monkeypatch.setattr(training, "PAUSE_SECONDS", 3600)
    editor.add(tracings[:2])
    editor.page.get_by_role("tab", name="Model").click()
    editor.page.get_by_role("button", name="Resume learning").click()
    editor.page.get_by_role("button", name="Segment all images").click()
    expect(editor.page.get_by_text("Segmented 1 image")).to_be_visible()


def test_segment_all_and_resnap_run_to_their_end(trained, tracings):
    page = trained.page
    trained.add(tracings[:2])
    page.get_by_role("tab", name="Model").click()
    page.get_by_role("button", name="Segment all images").click()
    expect(page.get_by_text("Segmented 1 image")).to_have_text("Segmented 1 image.")
    trained.upload(as_upload("later.tif", np.zeros((40, 60), np.uint8)))
    trained.until("store.images.value.length === 2")
    expect(page.get_by_text("Segmented")).to_have_count(0)
    page.get_by_role("tabpanel").get_by_role("button", name="Re-snap all").click()
    expect(page.get_by_text("snapped again")).to_be_visible()


def test_segment_all_names_the_images_that_failed(trained, server, expected_errors):
    expected_errors.append("422")  # Its tiles.
    lost = as_upload("lost.tif", np.full((41, 61), 7, np.uint8))
    trained.upload(lost)
    trained.until("store.images.value.length === 2")
    (server.workspace / "images" / sha256(lost["buffer"]).hexdigest()).unlink()
    trained.page.get_by_role("tab", name="Model").click()
    trained.page.get_by_role("button", name="Segment all images").click()
    expect(trained.page.get_by_text("Segmented 1 of 2 images")).to_be_visible()
    expect(trained.page.get_by_role("tabpanel").get_by_role("button", name="lost.tif")).to_be_visible()


def test_a_named_version_stays_listed_and_in_its_panel_without_outlines(editor, tracings, monkeypatch):
    monkeypatch.setattr(training, "PAUSE_SECONDS", 3600)
    page, name = editor.page, "Keeper" * 30
    editor.add(tracings[:2])
    page.get_by_role("tab", name="Model").click()
    page.get_by_role("button", name="Resume learning").click()
    editor.until("store.modelId.value")
    editor.api("PATCH", f"/models/{editor.read('store.modelId.value')}", {"name": name})
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    assert page.get_by_role("tabpanel").evaluate("panel => panel.scrollWidth <= panel.clientWidth")
    editor.api("POST", f"/images/{editor.image_id}/undo", {"id": "back"})
    expect(page.get_by_text("No model yet").first).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text=name)).to_be_visible()
