from hypothesis import given
from hypothesis import strategies as st
from shapely import box

from edgewise.annotations import Annotation
from edgewise.editing.remaining_proposals import remaining

boxes = st.builds(lambda x, y, w, h: box(x, y, x + w, y + h), *[st.integers(1, 20)] * 4)


def proposed(*shapes):
    return {str(index): Annotation(shape, origin="proposed") for index, shape in enumerate(shapes)}


@given(st.lists(boxes, max_size=6), st.lists(boxes, max_size=4))
def test_what_remains_is_most_of_a_proposal_and_overlaps_no_outline(shapes, outlines):
    left = remaining(proposed(*shapes), [Annotation(each, origin="edited") for each in outlines])
    for index, shape in enumerate(shapes):
        if rest := left.get(str(index)):
            assert shape.covers(rest.geometry)
            assert rest.geometry.area >= shape.area / 2
            assert not any(rest.geometry.intersection(each).area for each in outlines)
        else:
            assert any(shape.intersects(each) for each in outlines)


def test_a_rejected_shape_stays_away_but_its_halves_may_return():
    rejected = [Annotation(box(0, 0, 20, 10), origin="rejected")]
    assert remaining(proposed(box(1, 0, 21, 10)), rejected) == {}
    assert len(remaining(proposed(box(0, 0, 10, 10), box(10, 0, 20, 10)), rejected)) == 2


def test_complete_and_excluded_regions_have_no_proposals():
    regions = [
        Annotation(box(0, 0, 10, 10), "complete", "as_drawn"),
        Annotation(box(10, 0, 20, 10), "excluded", "as_drawn"),
    ]
    assert list(remaining(proposed(box(2, 2, 8, 8), box(12, 2, 18, 8), box(22, 2, 28, 8)), regions)) == ["2"]


def test_a_proposal_that_was_cut_back_can_be_rejected():
    proposals, outline = proposed(box(0, 0, 20, 10)), Annotation(box(11, 0, 20, 10), origin="edited")
    shown = remaining(proposals, [outline])["0"].geometry
    assert remaining(proposals, [outline, Annotation(shown, origin="rejected")]) == {}
