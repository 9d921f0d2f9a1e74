import numpy as np
import shapely
import tifffile
from click.testing import CliRunner
from playwright.sync_api import expect
from shapely.geometry import shape

from benchmarks.editor import stroke_of
from edgewise import geometry, synthetic
from edgewise.webapp.cli import main


def error(line, truth):
    points = shapely.points(shapely.get_coordinates(line.segmentize(1)))
    return shapely.distance(points, truth.boundary).mean()


def test_from_a_rough_stroke_to_the_same_labels_on_the_command_line(tab, scene, tmp_path):
    page = tab.page
    unseen = synthetic.cells((256, 256), seed=1)[0]
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels[..., 0])
    tifffile.imwrite(tmp_path / "b.tif", unseen)

    page.goto(tab.origin)
    page.get_by_role("button", name="New project").click()
    page.get_by_role("textbox").fill("Nuclei")
    tab.press("Enter")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose images").click()
    chooser.value.set_files([tmp_path / "a.tif", tmp_path / "b.tif"])
    tab.until("store.history.value && store.images.value.length === 2")
    assert tab.read("store.image.value.name") == "a.tif"

    truths = geometry.vectorize(scene.labels, smooth=True)
    tracings = synthetic.rough_tracings(scene.labels, 3, wobble=2, shift=2)
    for tracing in tracings:
        tab.draw(stroke_of(tracing))
    saved = tab.saved()
    for tracing, outline in zip(tracings, saved, strict=True):
        truth = truths[int(tracing.name)]
        assert error(shape(outline["geometry"]), truth) < error(shape(outline["tracing"]), truth)
    expect(page.get_by_text("proposals to review")).to_be_visible()

    page.reload()
    tab.until("store.annotations.value.size === 3 && store.proposals.value.size")
    assert tab.saved() == saved

    model = tab.export("The model For", tmp_path)
    page.get_by_role("link", name="b.tif").click()
    tab.until("store.image.value.name === 'b.tif'")
    in_browser = tifffile.imread(tab.export("Labels, TIFF", tmp_path))
    arguments = ["segment", model, tmp_path / "b.tif", "-o", tmp_path / "out"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    assert in_browser.max() > 5
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "b_labels.tif"), in_browser)
