"""The Export dialog's files for other learning tools."""

import zipfile

from playwright.sync_api import expect
from shapely import box
from shapely.geometry import shape

from edgewise.annotations import Annotation


def test_a_training_set_and_the_models_maps_are_downloaded(trained):
    page = trained.page

    def downloaded():
        file = trained.download()
        return file.suggested_filename, zipfile.ZipFile(file.path())

    trained.add(Annotation(box(left, 9, left + 20, 29), origin="as_drawn") for left in (10, 100, 200))
    trained.saved()
    trained.press("e")
    page.get_by_role("radio", name="Training set").check()
    page.get_by_role("button", name="YOLO").click()
    page.get_by_label("Validation").fill("50")
    page.get_by_role("button", name="Download").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("complete")
    trained.api("POST", f"/images/{trained.image_id}/complete", {"id": "complete"})
    name, files = downloaded()
    assert name.endswith("for yolo.zip")
    assert files.read("labels/val/nuclei_0002.txt").startswith(b"0 ")
    assert sum(files.read(each).count(b"\n") for each in files.namelist() if "labels/" in each) == 3
    expect(page.get_by_text("complete a second image")).to_be_visible()

    trained.press("e")
    page.get_by_role("radio", name="BioImage.IO").check()
    page.get_by_role("button", name="BioImage.IO").click()
    expect(page.get_by_text("It does not find objects")).to_be_visible()
    name, files = downloaded()
    assert name == "cells.bioimageio.zip" and "weights.onnx" in files.namelist()


def test_a_complete_region_asks_before_its_proposals_become_background(trained):
    proposals = [shape(each["geometry"]) for each in trained.proposals()]
    trained.press("k")
    trained.draw([(40, 40), (100, 100), (160, 160)])
    trained.page.get_by_role("button", name="Accept them all").click()
    *accepted, region = trained.saved()
    assert region["kind"] == "complete" and {each["origin"] for each in accepted} == {"accepted"}
    assert len(accepted) == sum(shape(region["geometry"]).intersects(proposals)) < len(proposals)
    trained.press("Control+z")
    assert trained.saved() == []
