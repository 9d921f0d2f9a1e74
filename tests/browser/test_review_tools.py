"""Each correcting tool, with the mouse: one gesture, one undo step."""

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect
from shapely.geometry import mapping, shape

from benchmarks.editor import as_upload
from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.geometry.polygons import overlap


@pytest.fixture(scope="module")
def nucleus(scene):
    """The one that lies farthest from the others and from the edge."""
    found = list(geometry.vectorize(scene.labels).values())
    edge = geometry.image_box(scene.labels.shape).exterior
    return max(found, key=lambda area: min(area.distance(o) for o in [edge, *found] if o is not area))


def shapes_once_there_are(editor, count, undo):
    editor.until(f"store.history.value.undo === {undo!r} && store.annotations.value.size === {count}")
    return [shape(annotation["geometry"]) for annotation in editor.saved()]


def add_squares(editor):
    editor.add(Annotation(shapely.box(left, 80, left + 40, 120), origin="imported") for left in (80, 120))


def around(area, count):
    return shapely.get_coordinates(area.exterior.interpolate(np.linspace(0, 1, count + 1), normalized=True))


def test_split_turns_a_proposal_into_two_outlines_and_undo_brings_it_back(trained, nucleus):
    count = len(trained.proposals())
    x, y = nucleus.centroid.coords[0]
    trained.press("s")
    trained.draw([(x, y - 22), (x, y), (x, y + 22)])
    halves = shapes_once_there_are(trained, 2, "Split")
    assert overlap(shapely.union_all(halves), nucleus) > 0.7
    assert len(trained.proposals()) == count - 1

    trained.press("Control+z")
    trained.until(f"store.proposals.value.size === {count}")
    assert trained.saved() == []


def test_merge_joins_what_the_drag_runs_through(trained):
    add_squares(trained)
    trained.press("m")
    trained.draw([(100, 100), (140, 100)])
    assert shapes_once_there_are(trained, 1, "Merge")[0].covers(shapely.box(81, 81, 159, 119))


def test_redraw_moves_the_neighbours_shared_edge(trained):
    add_squares(trained)
    trained.press("r")
    trained.page.keyboard.down("Alt")
    trained.draw([(120, 85), (130, 90), (130, 110), (120, 115)])
    trained.page.keyboard.up("Alt")
    trained.until("store.history.value.undo === 'Redraw'")
    areas = [shape(annotation["geometry"]).area for annotation in trained.saved()[:2]]
    assert areas == pytest.approx([1850, 1350], abs=25)


def test_a_hole_is_drawn_and_a_click_fills_it(trained):
    add_squares(trained)
    trained.press("o")
    trained.draw(around(shapely.Point(100, 100).buffer(9), 12))
    assert len(shapes_once_there_are(trained, 2, "Hole")[0].interiors) == 1
    trained.click((100, 100))
    trained.until("[...store.annotations.value.values()].every((a) => a.geometry.coordinates.length === 1)")


def test_a_stroke_that_misses_says_how_the_tool_is_used(editor):
    editor.press("s")
    editor.draw([(20, 20), (60, 60)])
    expect(editor.page.get_by_text("Nothing was split")).to_be_visible()


def test_a_click_outlines_an_object_and_a_key_more_clicks_and_a_box_change_that(trained, nucleus):
    x, y = nucleus.centroid.coords[0]
    trained.press("c")
    trained.click((x + 3, y))
    [first] = shapes_once_there_are(trained, 1, "Outline")
    assert overlap(first, nucleus) > 0.75

    trained.press("a")
    assert overlap(shapes_once_there_are(trained, 1, "Another outline")[0], first) < 0.85
    trained.press("Control+z")
    shapes_once_there_are(trained, 1, "Outline")
    beside = (nucleus.bounds[2] + 4, y)
    for key, label, is_inside in (("Shift", "Add a part", True), ("Alt", "Take a part away", False)):
        trained.page.keyboard.down(key)
        trained.click(beside)
        trained.page.keyboard.up(key)
        assert shapely.contains_xy(shapes_once_there_are(trained, 1, label)[0], *beside) == is_inside

    trained.press(*["Control+z"] * 3)
    trained.until("!store.history.value.undo")
    trained.draw(np.reshape(nucleus.buffer(1).bounds, (2, 2)))
    assert overlap(shapes_once_there_are(trained, 1, "Outline")[0], nucleus) > 0.75


def test_a_double_click_outlines_an_object_once(trained, nucleus, held):
    trained.press("c")
    with held("**/pick?*"):
        trained.page.mouse.dblclick(*trained.on_screen(nucleus.centroid.coords)[0])
    trained.until("store.annotations.value.size")
    assert len(trained.saved()) == 1


def test_a_correction_is_saved_though_its_image_was_left(editor, held):
    editor.upload(as_upload("other.tif", np.zeros((200, 200), np.uint8)))
    add_squares(editor)
    editor.press("m")
    with held("**/corrections*"):
        editor.draw([(100, 100), (140, 100)])
        editor.page.get_by_role("link", name="other.tif").click()
    assert editor.saved() == []
    assert editor.api("GET", f"/images/{editor.image_id}/annotations")["outlines"] == 1


def test_a_click_is_saved_though_its_image_was_left(trained, nucleus, held):
    trained.upload(as_upload("other.tif", np.zeros((200, 200), np.uint8)))
    trained.press("c")
    with held("**/pick?*"):
        trained.click(nucleus.centroid.coords[0])
        trained.page.get_by_role("link", name="other.tif").click()
    trained.until("store.images.value[0].outlines === 1")
    assert trained.saved() == []


def test_a_correction_acts_on_the_highlighted_proposal_of_an_earlier_model(trained, nucleus):
    x, y = nucleus.centroid.coords[0]
    earlier = nucleus.buffer(3)
    proposal = {"id": "gone", "kind": "object", "origin": "proposed", "geometry": mapping(earlier)}
    trained.read("store.select([argument])", proposal)
    trained.press("s")
    trained.draw([(x, y - 22), (x, y), (x, y + 22)])
    assert overlap(shapely.union_all(shapes_once_there_are(trained, 2, "Split")), earlier) > 0.99


def test_the_live_wire_follows_the_boundary_between_three_clicks(trained, nucleus):
    trained.press("w")
    trained.click(*around(nucleus, 3)[:3])
    trained.press("Enter")
    assert overlap(shapes_once_there_are(trained, 1, "Live wire")[0], nucleus) > 0.8


def test_the_live_wire_can_be_dragged_before_there_is_a_model(editor, nucleus):
    editor.press("w")
    editor.draw(around(nucleus, 16))
    assert overlap(shapes_once_there_are(editor, 1, "Live wire")[0], nucleus) > 0.8


def test_n_shows_the_most_doubtful_proposal_and_enter_goes_on(trained):
    places = trained.api("GET", f"/images/{trained.image_id}/places")["places"]
    first = next(index for index, place in enumerate(places) if place["proposal_id"])
    trained.page.get_by_role("tab", name="Review").click()
    expect(trained.page.locator("button.stop").first).to_be_visible()
    trained.page.get_by_role("slider", name="How many proposals").focus()  # It has no use for Enter.
    trained.press(*"n" * (first + 1))
    trained.until(f"store.selection.value[0]?.id === {places[first]['proposal_id']!r}")
    [(x, y)] = trained.on_screen([shape(places[first]["geometry"]).envelope.centroid.coords[0]])
    box = trained.page.locator(".map").bounding_box()
    assert (x, y) == pytest.approx((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), abs=3)

    trained.press("Enter")
    assert [annotation["origin"] for annotation in trained.saved()] == ["accepted"]
    expect(trained.page.locator(".stop.current")).to_be_visible()
    assert trained.read("store.selection.value[0]?.id") != places[first]["proposal_id"]


def test_confident_proposals_are_accepted_in_one_step(trained):
    trained.page.get_by_role("tab", name="Review").click()
    trained.page.get_by_label("Doubt up to").fill("0.5")
    trained.page.get_by_label("Doubt up to").blur()
    confident = sum(proposal["doubt"] <= 0.5 for proposal in trained.proposals())
    trained.press("Shift+A")
    assert len(trained.saved()) == confident > 5
    trained.press("Control+z")
    assert trained.saved() == []


def test_the_inspector_changes_the_band_and_keeps_a_stroke_as_drawn(trained, tracings):
    count = len(trained.proposals())
    trained.add(tracings[:1])
    trained.until(f"store.proposals.value.size < {count}")
    trained.click(tracings[0].geometry.centroid.coords[0])
    expect(trained.page.get_by_role("img", name="Along the snapped outline")).to_be_visible()
    expect(trained.page.get_by_role("img", name="Homogeneity")).to_be_visible()

    trained.page.get_by_label("Band").fill("3")
    assert [(a["origin"], a["band"]) for a in trained.saved()] == [("snapped", 3)]
    trained.page.get_by_role("button", name="Keep as drawn").click()
    assert overlap(shape(trained.saved()[0]["geometry"]), tracings[0].geometry) > 0.999


def test_a_stroke_strikes_out_a_proposal_and_the_slider_thins_the_rest(trained, nucleus):
    count, (x, y) = len(trained.proposals()), nucleus.centroid.coords[0]
    trained.press("b")
    trained.draw([(x - 12, y), (x + 12, y)])
    assert sorted(annotation["origin"] for annotation in trained.saved()) == ["as_drawn", "rejected"]
    assert len(trained.proposals()) == count - 1

    trained.page.get_by_role("tab", name="Review").click()
    trained.page.get_by_role("slider", name="How many proposals").fill("-1")
    trained.until(f"store.proposals.value.size < {count - 1}")
    trained.page.reload()
    trained.page.get_by_role("tab", name="Review").click()
    expect(trained.page.get_by_role("slider", name="How many proposals")).to_have_value("-1")
