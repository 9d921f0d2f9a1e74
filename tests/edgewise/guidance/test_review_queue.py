from dataclasses import replace

import pytest

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.editing.map_cache import MapCache
from edgewise.guidance.review_history import Visit, chances, spot_check_advice
from edgewise.guidance.review_queue import review_queue, search_area


def all_places(map_cache, annotations, proposals):
    return review_queue(map_cache, annotations, proposals, search_area(map_cache, 0, 0))


@pytest.fixture(scope="module")
def proposals(scene):
    return [
        Annotation(area, origin="proposed", doubt=0.05) for area in geometry.vectorize(scene.labels).values()
    ]


def test_the_most_doubtful_proposal_comes_first(scene, model, proposals):
    doubtful = [replace(p, doubt=0.95) if i == 7 else p for i, p in enumerate(proposals)]
    found = all_places(MapCache(scene.image, model), [], doubtful)
    assert found[0].proposal == 7
    assert {place.proposal for place in found} >= set(range(len(proposals)))


def test_a_missed_object_is_pointed_out_until_it_is_dealt_with(scene, model, proposals):
    map_cache = MapCache(scene.image, model)
    missed, *rest = sorted(proposals, key=lambda p: -p.geometry.area)
    first = all_places(map_cache, [], rest)[0]
    assert first.proposal is None and missed.geometry.contains(first.area.centroid)

    for kind in ("object", "excluded", "complete"):
        found = all_places(map_cache, [Annotation(missed.geometry, kind, "as_drawn")], rest)
        assert not any(missed.geometry.contains(place.area.centroid) for place in found)


def test_a_gap_counts_for_more_where_objects_fill_the_image(scene, model, proposals):
    missed, *rest = sorted(proposals, key=lambda p: -p.geometry.area)

    def worth(fills_image):
        found = all_places(MapCache(scene.image, replace(model, fills_image=fills_image)), [], rest)
        return max(place.worth for place in found if missed.geometry.contains(place.area.centroid))

    assert worth(True) > worth(False)


def test_no_empty_spot_is_shown_that_is_almost_surely_nothing(scene, model, proposals):
    found = all_places(MapCache(scene.image, model), [], proposals[::2])
    assert min(place.worth for place in found if place.proposal is None) > 0.3


def test_the_kind_of_place_that_is_passed_over_sinks_and_the_kind_that_pays_rises():
    small, large = (0.5, -1.5), (0.5, 0.3)
    before = chances([small, large], [])
    after = chances([small, large], [Visit(False, small, paid=False), Visit(False, large, paid=True)] * 8)
    assert after[0] < 0.3 < before[0] == before[1] < after[1]


def test_a_spot_check_is_advised_only_where_finishing_is_much_more_work():
    assert spot_check_advice(20, objects=100, images=1) is None
    assert "roughly 600" in spot_check_advice(20, objects=100, images=30)
