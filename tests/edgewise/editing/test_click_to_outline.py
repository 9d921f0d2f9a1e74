import numpy as np
import pytest
from shapely import Point, box

from edgewise import geometry, synthetic
from edgewise.editing.click_to_outline import pick
from edgewise.editing.map_cache import MapCache
from edgewise.errors import InputError
from edgewise.geometry.polygons import overlap
from edgewise.image import as_image


@pytest.fixture(scope="module")
def nuclei(scene):
    return [area for area in geometry.vectorize(scene.labels).values() if area.area > 300]


@pytest.mark.parametrize("learned", [True, False])
def test_a_click_off_centre_outlines_the_object(scene, model, nuclei, learned):
    map_cache = MapCache(scene.image, model if learned else None)
    found = [pick(map_cache, Point(area.centroid.x + 3, area.centroid.y), [], zoom=2) for area in nuclei]
    assert np.median([overlap(*pair) for pair in zip(found, nuclei, strict=True)]) > 0.8


def test_the_outline_keeps_off_reviewed_outlines(scene, model, nuclei):
    middle = nuclei[5].centroid
    taken = box(middle.x + 4, 0, 256, 256)
    found = pick(MapCache(scene.image, model), middle, [taken])
    assert found.intersects(middle) and found.intersection(taken).area < 1e-6


@pytest.mark.parametrize(
    ("point", "message"),
    [((-5, 9), "inside the image"), ((5, 5), "already outlined"), ((60, 60), "No boundary")],
)
def test_a_click_on_nothing_says_why(point, message):
    blank = MapCache(as_image(np.zeros((128, 128))), None)
    with pytest.raises(InputError, match=message):
        pick(blank, Point(point), [box(0, 0, 10, 10)], zoom=2)


def test_a_view_across_tiles_shows_the_models_own_maps(model):
    image = as_image(synthetic.cells((400, 400), seed=1)[0])
    view = MapCache(image, model).view((280, 270), 60)
    expected = MapCache(image, model, model.find(image).prediction).view((280, 270), 60).boundary
    assert np.abs(view.boundary - expected).mean() < 0.005
