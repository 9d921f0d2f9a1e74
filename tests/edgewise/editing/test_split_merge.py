import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, box

from edgewise.editing.redraw import redraw
from edgewise.editing.split_merge import cut_hole, fill_hole, merge, split
from edgewise.errors import InputError
from edgewise.geometry.polygons import holes, same_objects

LEFT, RIGHT = box(0, 0, 40, 40), box(40, 0, 80, 40)
DISC = Point(40, 70).buffer(20)
strokes = st.lists(
    st.tuples(st.integers(-10, 90), st.integers(-10, 100)), min_size=2, max_size=7, unique=True
)


def areas(replacements):
    return {index: [round(shape.area) for shape in shapes] for index, shapes in replacements.items()}


def test_split_cuts_every_object_that_the_stroke_crosses():
    cut = split([LEFT, RIGHT, DISC], LineString([(-5, 10), (85, 10)]))
    assert areas(cut) == {0: [1200, 400], 1: [1200, 400]}


def test_split_forgives_stopping_short_and_overshooting():
    assert areas(split([LEFT, RIGHT], LineString([(5, 10), (52, 10)]))) == {0: [1200, 400]}


@pytest.mark.parametrize("stroke", [[(15, 20), (25, 20)], [(-1, 3), (3, -1)], [(100, 0), (100, 50)]])
def test_a_nick_or_a_miss_splits_nothing(stroke):
    with pytest.raises(InputError, match="right across"):
        split([LEFT], LineString(stroke))


def test_split_separates_the_parts_of_one_object():
    pair = LEFT.union(box(60, 0, 80, 40))
    assert areas(split([pair], LineString([(50, -5), (50, 45)]))) == {0: [1600, 800]}


def test_merge_fills_the_gap_and_keeps_holes():
    ring = LEFT.difference(box(10, 10, 15, 15))
    merged = merge([box(42, 0, 60, 40), ring], LineString([(30, 20), (50, 20)]))
    assert merged[0] == []
    assert merged[1][0].geom_type == "Polygon"
    assert merged[1][0].area == pytest.approx(60 * 40 - 25, abs=3)


def test_merge_keeps_distant_objects_as_parts():
    merged = merge([LEFT, box(100, 0, 120, 40)], LineString([(20, 20), (110, 20)]))
    assert merged[0][0].geom_type == "MultiPolygon"


def test_merge_ignores_an_object_that_is_only_grazed():
    merged = merge([LEFT, RIGHT, box(30, 40, 50, 80)], LineString([(20, 20), (40, 41), (60, 20)]))
    assert areas(merged) == {0: [3200], 1: []}


def test_merge_needs_two_objects():
    with pytest.raises(InputError, match="into another"):
        merge([LEFT, RIGHT], LineString([(5, 5), (30, 30)]))


def test_a_hole_is_cut_and_filled_again():
    [holed] = cut_hole([RIGHT, LEFT], box(10, 10, 20, 20))[1]
    assert [hole.area for hole in holes(holed)] == [100]
    assert fill_hole([holed], Point(15, 15))[0][0].equals(LEFT)


def test_holes_need_an_object_and_must_leave_some_of_it():
    with pytest.raises(InputError, match="inside an object"):
        cut_hole([LEFT], box(50, 50, 60, 60))
    with pytest.raises(InputError, match="nothing of the object"):
        cut_hole([LEFT], box(-5, -5, 60, 60))
    with pytest.raises(InputError, match="no hole here"):
        fill_hole([LEFT], Point(5, 5))


@pytest.mark.parametrize("preferred", [None, 0, 1])
def test_redrawing_a_shared_edge_moves_both_objects(preferred):
    stroke = LineString([(40, 5), (50, 10), (50, 30), (40, 35)])
    changed = redraw([LEFT, RIGHT], stroke, preferred=preferred)
    assert areas(changed) == {0: [1850], 1: [1350]}
    assert changed[0][0].intersection(changed[1][0]).area < 0.01


def test_an_area_given_up_is_shared_among_the_neighbours_along_it():
    shapes = [LEFT, box(41, 0, 80, 20), box(41, 20, 80, 40)]
    changed = redraw(shapes, LineString([(40, 4), (30, 4), (30, 36), (40, 36)]), preferred=0)
    assert changed[0][0].area == pytest.approx(1600 - 320)
    assert [changed[i][0].area for i in (1, 2)] == pytest.approx([780 + 176] * 2, abs=12)
    assert all(changed[i][0].geom_type == "Polygon" for i in (1, 2))


def test_redraw_drops_the_tails_and_keeps_holes():
    ring = LEFT.difference(box(5, 5, 10, 10))
    changed = redraw([ring], LineString([(36, 10), (50, 10), (50, 30), (36, 30)]))
    assert areas(changed) == {0: [1600 - 25 + 200]}


def test_redraw_must_start_and_end_on_an_outline():
    with pytest.raises(InputError, match="same outline"):
        redraw([LEFT], LineString([(40, 10), (90, 10)]))


@settings(max_examples=60)
@given(strokes, st.sampled_from([split, merge, redraw]))
def test_any_stroke_leaves_valid_objects_that_do_not_overlap(points, edit):
    before = [LEFT, RIGHT, DISC]
    try:
        changed = edit(before, LineString(points))
    except InputError:
        return
    after = [shape for index, old in enumerate(before) for shape in changed.get(index, [old])]
    assert shapely.is_valid(after).all() and np.min(shapely.area(after)) > 0
    assert shapely.area(after).sum() == pytest.approx(shapely.union_all(after).area, abs=4)
    if edit is split:
        assert shapely.area(after).sum() == pytest.approx(shapely.area(before).sum())


@pytest.mark.parametrize(("reach", "hole"), [(70, 500), (50, 300)], ids=["widens", "narrows"])
def test_redrawing_a_holes_edge_changes_the_hole_alone(reach, hole):
    ring = box(0, 0, 100, 100).difference(box(40, 40, 60, 60))
    (redrawn,) = redraw([ring], LineString([(60, 40), (reach, 50), (60, 60)]))[0]
    assert redrawn.exterior.equals(ring.exterior)
    assert redrawn.area == pytest.approx(100 * 100 - hole)


def test_an_object_is_the_same_as_its_rough_copy_but_not_as_a_neighbour_or_a_body_within_it():
    cell = box(0, 0, 30, 30)
    others = [box(3, -2, 34, 29), box(18, 0, 48, 30), box(8, 8, 22, 22), box(-20, -20, 50, 50), cell]
    assert same_objects(others, [box(90, 90, 99, 99), cell]) == [(0, 1), (4, 1)]
    assert same_objects([], [cell]) == same_objects([cell], []) == []
