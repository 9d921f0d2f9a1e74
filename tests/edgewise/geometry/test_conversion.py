import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from shapely import LineString, Point, Polygon, box

from edgewise.errors import InputError
from edgewise.geometry import are_clean, clean_polygon, rasterize, to_points, to_xy, vectorize


def assert_round_trip(labels, smooth):
    outlines = vectorize(labels, origin=(7, 300), smooth=smooth)
    assert shapely.is_valid(list(outlines.values())).all()
    painted = rasterize(outlines.values(), labels.shape, origin=(7, 300))
    assert np.array_equal(np.array([0, *outlines])[painted], labels)


def test_first_pixel_centre_is_half_a_pixel_from_the_corner():
    assert to_points(LineString([(0.5, 0.5), (3.5, 1.5)])).tolist() == [[0, 0], [1, 3]]
    assert to_xy([[[1, 3]]]).tolist() == [[[3.5, 1.5]]]


@settings(max_examples=60)
@given(
    arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 2)),
    st.booleans(),
)
def test_any_mask_survives_polygons(labels, smooth):
    assert_round_trip(labels, smooth)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("blur", [0, 0.7, 2])
def test_noise_with_holes_islands_and_huge_ids_survives_polygons(blur, smooth):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(90, 120)), blur)
    assert_round_trip(
        np.array([0, 2_000_000_000, 5])[np.digitize(noise, [-noise.std() / 3, noise.std()])], smooth
    )


def test_smooth_outline_of_a_disc_has_its_area_and_perimeter():
    disc = Point(30.2, 29.7).buffer(20, quad_segs=64)
    labels = rasterize([disc], (60, 60))
    smooth, stepped = vectorize(labels, smooth=True)[1], vectorize(labels)[1]
    assert smooth.area == pytest.approx(disc.area, rel=0.01)
    assert smooth.length == pytest.approx(disc.length, rel=0.01)
    assert len(smooth.exterior.coords) < len(stepped.exterior.coords)


def test_pixels_count_by_their_centre_and_later_areas_win():
    rng = np.random.default_rng(1)
    areas = [clean_polygon(rng.uniform(-5, 45, (7, 2)), (50, 50)) for _ in range(4)]
    y, x = np.mgrid[10:40, 5:30] + 0.5
    expected = np.zeros(x.shape)
    for index, area in enumerate(areas):
        expected[shapely.contains_xy(area, x, y)] = index + 1
    assert np.array_equal(rasterize(areas, x.shape, origin=(10, 5)), expected)


def test_lines_and_empty_shapes_paint_nothing():
    assert not rasterize([], (4, 4)).any()
    assert not rasterize([LineString([(0, 0), (4, 4)]), Polygon()], (4, 4)).any()


def test_stroke_that_crosses_itself_keeps_both_lobes():
    assert clean_polygon([(0, 0), (10, 10), (10, 0), (0, 10)], (20, 20)).area == 50


def test_loop_inside_a_stroke_makes_no_hole():
    stroke = [(0, 0), (10, 0), (10, 10), (4, 10), (4, 4), (7, 4), (7, 7), (0, 7)]
    assert clean_polygon(stroke, (20, 20)).contains(Point(5, 5))


def test_valid_area_is_unchanged_and_overhang_is_clipped():
    ring = box(1, 1, 9, 9).difference(box(3, 3, 5, 5))
    assert clean_polygon(ring, (10, 10)) is ring
    assert clean_polygon(ring, (6, 10)).area == 36


def test_areas_are_clean_where_cleaning_leaves_them_alone():
    corners = np.random.default_rng(0).integers(-1, 12, (300, 4, 2))
    areas = shapely.polygons(corners)
    unchanged = [clean_polygon(area, (8, 10)) is area for area in areas]
    assert are_clean(areas, (8, 10)).tolist() == unchanged
    assert 0 < sum(unchanged) < len(areas)


@pytest.mark.parametrize(
    "stroke", [[], [(1, 1), (2, 2)], [(1, 1), (2, 2), (3, 3)], [(1, 1)] * 4, box(10, 0, 20, 5)]
)
def test_stroke_without_area_in_the_image_is_empty(stroke):
    assert clean_polygon(stroke, (10, 10)).is_empty


@pytest.mark.parametrize(
    "tangle",
    [
        np.random.default_rng(0).uniform(0, 100, (1000, 2)),
        np.random.default_rng(0).uniform(0, 100, (50_000, 2)),
        np.tile([(0, 0), (9, 0), (9, 9), (0, 9)], (12_500, 1)),
        [(step % 2 * 50 + step / 1000, step % 2 * 50) for step in range(50_000)],
    ],
    ids=["scribble", "long scribble", "the same loop again and again", "hatching"],
)
def test_tangle_is_refused(tangle):
    with pytest.raises(InputError, match="too many places where a shape crosses itself"):
        clean_polygon(tangle, (100, 100))


def test_a_long_slow_stroke_is_no_tangle():
    turn = np.linspace(0, 6.4, 50_000)
    stroke = np.round(50 + 40 * np.c_[np.cos(turn), np.sin(turn)])
    assert clean_polygon(stroke, (100, 100)).area == pytest.approx(np.pi * 40**2, rel=0.01)


def test_coordinates_must_be_finite():
    with pytest.raises(InputError, match="coordinate"):
        clean_polygon([(0, 0), (np.nan, 1), (4, 4)], (10, 10))
