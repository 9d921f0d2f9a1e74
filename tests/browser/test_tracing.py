import numpy as np
import pytest
import shapely
from playwright.sync_api import expect
from shapely.geometry import shape

from benchmarks.editor import as_upload, stroke_of
from edgewise.annotations import Annotation

SQUARE = [(100, 100), (160, 100), (160, 160), (100, 160)]


def kinds(editor):
    return [(saved["kind"], saved["origin"]) for saved in editor.saved()]


def middle(annotation):
    return shape(annotation["geometry"]).point_on_surface().coords[0]


def test_a_stroke_is_closed_or_open_by_its_shape_and_alt_keeps_it_as_drawn(editor, tracings):
    editor.draw(stroke_of(tracings[0]))
    editor.draw([(20, 30), (40, 34), (60, 30)])
    editor.draw([(100, -4), (105, 20), (125, 20), (130, -4)])
    editor.page.mouse.click(*editor.on_screen([(-10, 200)])[0])  # A stray click is no part of it.
    expect(editor.page.locator(".prompt")).to_contain_text("Keep clicking")
    editor.draw(SQUARE, release=False)
    editor.page.keyboard.down("Alt")
    editor.page.mouse.up()

    closed, _, cut, kept = editor.saved()
    assert [kind for kind, _ in kinds(editor)] == ["object", "boundary", "object", "object"]
    assert (closed["origin"], kept["origin"]) == ("snapped", "as_drawn")
    assert shape(cut["geometry"]).bounds[1] >= 0
    assert shape(kept["geometry"]).hausdorff_distance(shapely.Polygon(SQUARE)) < 1


def test_cut_objects_reach_the_edge_though_their_strokes_stop_short(editor):
    editor.draw([(100, 5), (100, 20), (115, 30), (130, 20), (130, 5)])
    editor.draw([(40, 4), (36, 22), (22, 36), (3, 40)])
    cut, corner = (shape(each["geometry"]) for each in editor.saved())
    assert cut.contains(shapely.Point(115, 0.5))
    assert corner.contains(shapely.Point(0.5, 0.5))


@pytest.mark.parametrize("tool", ["p", "w"])
def test_the_undo_button_takes_back_a_point_of_the_stroke_under_way(editor, tool):
    editor.add([Annotation(shapely.box(20, 20, 50, 50), origin="as_drawn")])
    editor.press(tool)
    editor.click(*SQUARE, (50, 130))
    editor.page.get_by_role("button", name="Undo").click()
    editor.press("Enter")
    editor.until("store.annotations.value.size === 2")
    assert shape(editor.saved()[1]["geometry"]).bounds[0] > 70


def test_long_straight_edges_can_be_dragged_before_the_last_drag_is_saved(editor, held):
    editor.add([Annotation(shapely.Polygon(SQUARE), origin="imported")])
    editor.press("v")
    editor.click((130, 130))
    with held("**/changes*"):
        editor.draw([(130, 100), (130, 90), (130, 80)])
        editor.draw([(130, 160), (130, 170), (130, 180)], release=False)
    editor.saved()
    editor.page.mouse.up()
    assert shape(editor.saved()[0]["geometry"]).bounds == pytest.approx((100, 80, 160, 180), abs=1)


def test_the_arrow_keys_stay_within_a_search(tab):
    names = [f"{n} {'odd' if n % 2 else 'even'}.tif" for n in range(12)]
    tab.create(*(as_upload(name, np.full((20, 20), n, np.uint8)) for n, name in enumerate(names)))
    tab.page.get_by_label("Find by name").fill("odd")
    tab.page.get_by_label("Find by name").blur()
    tab.press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft")
    assert tab.read("store.image.value.name") == "3 odd.tif"


def test_the_offer_to_snap_again_leaves_next_in_reach_and_a_draft_is_called_one(trained):
    trained.read("(store.listening.value = false, store.status.value = { ...store.status.value, resnap: 4 })")
    expect(trained.page.get_by_role("button", name="Re-snap all")).to_be_visible()
    expect(trained.page.locator(".prompt").get_by_role("button", name="Next")).to_be_visible()
    trained.read("(store.status.value.model.description.pretrained = 'used', store.pending.value = 1)")
    expect(trained.page.locator(".prompt")).to_contain_text("a draft")


def test_tracing_click_by_click(editor):
    editor.click(*SQUARE[:2])
    editor.press("Escape")
    editor.click(*SQUARE, (50, 130))
    editor.press("Backspace")
    editor.click(SQUARE[0])
    editor.press("p")
    editor.click((20, 20), (60, 20), (40, 60), (10, 70))
    editor.press("Control+z", "Enter", "l")
    editor.draw([(200, 200), (230, 200), (230, 230), (201, 203)])

    square, triangle, piece = editor.saved()
    assert shapely.Polygon(square["tracing"]["coordinates"]).hausdorff_distance(shapely.Polygon(SQUARE)) < 1
    assert (triangle["kind"], piece["kind"]) == ("object", "boundary")


def test_background_strokes_and_regions_are_drawn_undone_and_redone_across_a_reload(editor):
    editor.press("b")
    editor.draw([(10, 10), (30, 20), (50, 10)])
    editor.press("k")
    editor.draw(SQUARE)
    editor.press("x")
    editor.draw([(180, 200), (210, 215), (240, 230)])
    background, _, excluded = editor.saved()
    assert [kind for kind, _ in kinds(editor)] == ["background", "complete", "excluded"]
    assert shape(excluded["geometry"]).area == pytest.approx(60 * 30, rel=0.05)

    editor.page.reload()
    editor.until("store.history.value")
    editor.press("Control+z", "Control+z")
    assert editor.saved() == [background]
    editor.press("Control+Shift+z")
    assert len(editor.saved()) == 2
    editor.press("Control+y")
    assert len(editor.saved()) == 3


def test_select_lasso_reshape_and_delete(editor):
    squares = [shapely.box(x, 100, x + 40, 140) for x in (40, 100, 160)]
    editor.add(Annotation(square, origin="as_drawn") for square in squares)
    editor.press("v")
    editor.click((180, 120))
    editor.draw([(200, 140), (210, 150), (220, 160)])
    moved = editor.saved()[2]
    assert moved["origin"] == "edited"
    np.testing.assert_allclose(shape(moved["geometry"]).bounds, (160, 100, 220, 160), atol=1)

    editor.draw([(30, 90), (150, 90), (150, 150), (30, 150)])
    editor.press("Delete")
    assert editor.saved() == [moved]


def test_a_proposal_ignores_a_shaky_click_and_stays_selected_when_its_edge_is_dragged(trained):
    trained.press("v")
    trained.click(middle(min(trained.proposals(), key=lambda each: abs(middle(each)[1] - 128))))
    x, y = trained.read("store.selection.value[0].geometry.coordinates[0][0]")
    trained.draw([(x, y), (x + 0.5, y)])
    assert trained.saved() == []

    for _ in range(2):
        x, y = trained.read("store.selection.value[0].geometry.coordinates[0][0]")
        trained.draw([(x, y), (x + 1, y - 1), (x + 2, y - 2)])
    (outline,) = trained.saved()
    assert outline["origin"] == "edited"
    assert shape(outline["geometry"]).boundary.distance(shapely.Point(x + 2, y - 2)) < 0.5


def test_proposals_are_accepted_and_rejected_and_the_rest_go_with_marking_complete(trained):
    first, second, *rest = trained.proposals()
    trained.click(middle(first))
    trained.press("Enter")
    trained.click(middle(second))
    trained.page.get_by_role("button", name="Reject", exact=True).first.click()
    accepted, rejected = trained.saved()
    assert (accepted["origin"], rejected["origin"]) == ("accepted", "rejected")
    assert shape(accepted["geometry"]).symmetric_difference(shape(first["geometry"])).area < 1

    trained.press("Control+Enter")
    trained.page.get_by_role("button", name="Accept them all").click()
    assert kinds(trained).count(("object", "accepted")) == 1 + len(rest)
    trained.until("store.isComplete.value && !store.proposals.value.size")
    trained.press("Control+z")
    trained.until(f"!store.isComplete.value && store.proposals.value.size === {len(rest)}")


def test_marking_a_large_image_complete_asks_about_proposals_out_of_view(trained):
    none = {"model_id": trained.read("store.modelId.value"), "pending": 0, "omitted": 0, "proposals": []}
    trained.page.route("**/proposals?*", lambda route: route.fulfill(json=none | {"revision": 0}))
    blank = as_upload("large.tif", np.zeros((2400, 2600), np.uint8), compression="zlib")
    image = trained.upload(blank)
    trained.until("store.images.value.length === 2")
    trained.open(trained.project_id, image["id"])
    trained.until("store.proposedBy.value && !store.segmenting.value && !store.proposals.value.size")
    trained.press("Control+Enter")
    expect(trained.page.get_by_role("button", name="Accept them all")).to_be_visible()


def test_marking_complete_asks_about_proposals_that_have_not_arrived(trained, held):
    with held("**/proposals?*"):
        trained.page.reload()
        trained.until("store.history.value")
        trained.press("Control+Enter")
        expect(trained.page.get_by_role("button", name="Accept them all")).to_be_visible()
