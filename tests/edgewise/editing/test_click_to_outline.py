from contextlib import suppress

import numpy as np
import pytest
from shapely import Point, box

import edgewise
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.editing.click_to_outline import pick
from edgewise.editing.clicking.prompt import Prompt
from edgewise.editing.clicking.surroundings import Scene
from edgewise.editing.map_cache import MapCache
from edgewise.errors import InputError
from edgewise.geometry.polygons import overlap
from edgewise.image import as_image
from edgewise.measuring.accuracy import average_precision, overlaps


@pytest.fixture(scope="module")
def nuclei(scene):
    return [area for area in geometry.vectorize(scene.labels).values() if area.area > 300]


def click(area):
    return Prompt(inside=((area.centroid.x + 3, area.centroid.y),))


@pytest.mark.parametrize("learned", [True, False])
@pytest.mark.parametrize("gesture", [click, lambda area: Prompt(box=area.buffer(1).bounds)])
def test_a_click_off_centre_or_a_box_outlines_the_object(scene, model, nuclei, learned, gesture):
    seen = Scene(MapCache(scene.image, model if learned else None), zoom=2)
    assert np.median([overlap(pick(seen, gesture(area))[0], area) for area in nuclei[:7]]) > 0.8


def test_the_alternatives_differ_and_keep_off_reviewed_outlines(scene, model, nuclei):
    taken = box(nuclei[5].centroid.x + 6, 0, 256, 256)
    first, *others = found = pick(Scene(MapCache(scene.image, model), [taken]), click(nuclei[5]))
    assert others and all(overlap(first, other) < 0.85 for other in others)
    assert all(each.is_valid and each.intersection(taken).area < 1e-6 for each in found)


def test_further_clicks_add_a_part_and_take_it_away():
    rows, cols = np.indices((128, 160))
    pixels = sum(value * (np.hypot(rows - 64, cols - x) < 20) for x, value in ((60, 200), (100, 120)))
    seen, left, right = Scene(MapCache(as_image(pixels), None), zoom=1.5), (60, 64), (100, 64)
    one = pick(seen, Prompt(inside=(left,)))[0]
    both = pick(seen, Prompt(inside=(left, right), outline=one, latest=right))[0]
    again = pick(seen, Prompt(outside=(right,), outline=both, latest=right))[0]
    discs = [Point(xy).buffer(20) for xy in (left, right)]
    assert min(overlap(one, discs[0]), overlap(both, discs[0] | discs[1]), overlap(again, discs[0])) > 0.8


def test_an_object_far_larger_than_expected_is_outlined_whole():
    rows, cols = np.indices((400, 400))
    seen = Scene(MapCache(as_image(200 * (np.hypot(rows - 200, cols - 200) < 110)), None), zoom=2)
    assert overlap(pick(seen, Prompt(inside=((205, 200),)))[0], Point(200, 200).buffer(110)) > 0.9


def test_clicks_alone_teach_a_model(scene, nuclei):
    seen = Scene(MapCache(scene.image, None), zoom=2)
    clicked = [Annotation(pick(seen, click(area))[0], origin="accepted") for area in nuclei[:5]]
    found = edgewise.train([scene.image], [clicked], quick=True).segment(scene.image)
    assert average_precision(overlaps(scene.labels, found).counts())[0] > 0.7


@pytest.mark.parametrize(
    ("point", "message"),
    [((-5, 9), "inside the image"), ((5, 5), "already outlined"), ((60, 60), "No boundary")],
)
def test_a_click_on_nothing_says_why(point, message):
    blank = Scene(MapCache(as_image(np.zeros((128, 128))), None), [box(0, 0, 10, 10)], zoom=2)
    with pytest.raises(InputError, match=message):
        pick(blank, Prompt(inside=(point,)))


def test_a_view_across_tiles_shows_the_models_own_maps(model):
    image = as_image(synthetic.cells((400, 400), seed=1)[0])
    view = MapCache(image, model).view((280, 270), 60)
    expected = MapCache(image, model, model.find(image).prediction).view((280, 270), 60).boundary
    assert np.abs(view.boundary - expected).mean() < 0.005


@pytest.mark.parametrize("size", [(1, 1), (2, 90), (90, 3), (9, 9)])
def test_a_click_on_a_tiny_image_gives_an_outline_or_a_reason(model, size):
    image = as_image(np.random.default_rng(0).integers(0, 255, size, np.uint8))
    for known in (model, None):
        with suppress(InputError):
            assert pick(Scene(MapCache(image, known)), Prompt(inside=((0.5, 0.5),)))[0].is_valid
