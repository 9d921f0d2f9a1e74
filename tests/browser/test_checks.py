import re

import shapely
from playwright.sync_api import expect

from benchmarks.editor import as_upload
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation

CHECK = '(await import("/static/js/review/spot-check.js"))'


def test_checking_frames_corrects_the_count_and_narrows_its_interval(tab, model_path):
    """The model cannot see the objects in the left third of either image."""
    page, uploads, truths = tab.page, [], []
    for seed in 1, 2:
        pixels, labels = synthetic.cells((448, 448), seed=seed)
        pixels[:, :150] = pixels[labels == 0].mean()
        uploads.append(as_upload(f"{seed}.tif", pixels))
        truths.append(list(geometry.vectorize(labels).values()))
    tab.create(*uploads)
    tab.upload(model_path, "models")
    tab.proposals()
    page.get_by_role("tab", name="Measure").click()
    status, prompt = page.locator(".spot-check [role=status]"), page.locator(".prompt")
    expect(status).to_contain_text("Not checked")
    expect(page.locator(".measure")).not_to_contain_text(re.compile("95%|Sampling"))

    def arrive(number):
        expect(prompt).to_contain_text(f"Frame {number} ·")
        expect(prompt.get_by_role("button", name="All correct")).to_be_enabled()
        return tab.read(f"{CHECK}.frame.value")

    def check(number):
        frame = arrive(number)
        box = shapely.box(*frame["box"])
        assert all(0 < x < 1280 and 0 < y < 720 for x, y in tab.on_screen(box.exterior.coords))
        missed = [
            s
            for s in truths[frame["image_id"] - tab.image_id]
            if s.centroid.x < 150 and box.covers(s.centroid)
        ]
        if missed:
            tab.draw(shapely.get_coordinates(missed[0].convex_hull))
            tab.add(Annotation(shape, origin="as_drawn") for shape in missed[1:])
        tab.press("Enter")
        return frame

    def interval(frames):
        expect(status).to_contain_text(f"Checked on {frames} of")
        shown = page.locator(".checked-number", has_text="Objects").locator(".number")
        low, high = shown.inner_text().split(" to ")
        return int(low), int(high)

    tab.press("s")
    page.get_by_role("button", name="Check this result").click()
    expect(prompt).to_contain_text("Fix the objects")
    frames = [check(number) for number in range(1, 9)]
    first = interval(8)
    expect(page.locator(".outlook")).to_contain_text(re.compile(r"about \d+ more frames"))

    arrive(9)
    tab.press("Control+z")
    assert arrive(8) == frames[-1]
    expect(status).to_contain_text("takes 1 more")
    tab.press("Enter")
    for number in range(9, 16):
        check(number)
    low, high = interval(15)
    assert low <= sum(map(len, truths)) <= high and high - low < first[1] - first[0]

    arrive(16)
    tab.press("Escape")
    expect(page.get_by_role("button", name="Check more frames")).to_be_visible()
    page.reload()
    page.get_by_role("tab", name="Model").click()
    expect(page.get_by_role("heading", name="In 15 random frames")).to_be_visible()
