from dataclasses import replace

import pytest
import shapely

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.guidance import held_out, score_wording
from edgewise.guidance.held_out import Score, held_out_score


@pytest.fixture(scope="module")
def outlines(scene):
    return [Annotation(area, origin="imported") for area in geometry.vectorize(scene.labels).values()]


def test_no_object_is_looked_for_by_a_model_that_saw_it(scene, model, outlines, monkeypatch):
    taught = []
    monkeypatch.setattr(held_out, "train", lambda images, known, **options: taught.append(known[0]) or model)
    complete = Annotation(geometry.image_box(scene.image.shape), "complete", "as_drawn")
    result = held_out_score([scene.image], [[*outlines, complete]])

    assert result.tested == len(outlines) and result.checked > 15
    assert result.false_objects <= 0.3 * result.checked
    for outline in outlines:
        unseen = [known for known in taught[::2] if outline not in known]
        assert len(unseen) == 1
        regions = shapely.union_all([a.geometry for a in unseen[0] if a.kind == "complete"])
        assert not regions.intersects(outline.geometry), "a hidden object was taught as background"


def test_easy_objects_are_found_and_false_ones_are_not_counted_outside_complete_regions(
    scene, outlines, tracings
):
    strokes = [a for a in tracings if a.kind == "background"]
    result = held_out_score([scene.image], [[*outlines[::2], *strokes]])
    assert result.share > 0.7 and result.overlap > 0.7
    assert result.checked is None and result.false_objects is None


def test_accepted_proposals_are_no_truth(scene, outlines):
    accepted = [replace(a, origin="accepted") for a in outlines[3:]]
    assert held_out_score([scene.image], [[*outlines[:3], *accepted]]) is None


def test_the_interval_is_wilsons():
    assert Score(10, 10, 8, 8, 0.8, None, None).interval == pytest.approx((0.490, 0.943), abs=1e-3)


@pytest.mark.parametrize(
    ("result", "traced", "word"),
    [
        (None, 2, "too_few"),
        (None, 9, "pending"),
        (Score(6, 6, 6, 6, 0.9, None, None), 6, "helps"),
        (Score(40, 40, 30, 22, 0.8, None, None), 40, "helps"),
        (Score(40, 40, 30, 30, 0.8, None, None), 40, "levelled"),
        (Score(40, 40, 38, 30, 0.8, 50, 2), 40, "good"),
        (Score(40, 40, 38, 30, 0.8, 50, 12), 40, "helps"),
    ],
)
def test_the_verdict_follows_the_evidence(result, traced, word):
    assert score_wording.advise(result, traced)[0] == word
