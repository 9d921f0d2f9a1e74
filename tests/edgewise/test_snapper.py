from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from shapely import LineString, Point, affinity

import edgewise
from edgewise import Annotation, InputError, Settings, geometry, synthetic
from edgewise.snapper import Snapper

DISC = Point(60, 60).buffer(25)


def picture(*shapes, shape=(120, 120), noise=4):
    fine = [shapely.transform(each, lambda xy: 4 * xy) for each in shapes]
    mask = geometry.rasterize(fine, (4 * shape[0], 4 * shape[1])) > 0
    cover = mask.reshape(shape[0], 4, shape[1], 4).mean(axis=(1, 3))
    return 50 + 120 * ndimage.gaussian_filter(cover, 0.7) + np.random.default_rng(0).normal(0, noise, shape)


def error(shape, truth):
    return shape.symmetric_difference(truth).area / truth.length


def snapped(pixels, *drawn):
    return edgewise.snap([pixels], [list(drawn)])[0]


def test_a_lone_tracing_lands_within_a_fraction_of_a_pixel():
    (outline,) = snapped(picture(DISC), Annotation(affinity.translate(DISC, 3, -2)))
    assert outline.origin == "snapped"
    assert error(outline.geometry, DISC) < 0.3
    assert shapely.Polygon(outline.tracing).equals(affinity.translate(DISC, 3, -2))


@pytest.mark.parametrize("short", [2, 5])
@pytest.mark.parametrize("centre", [(60, 8), (115, 60), (10, 110)])
def test_a_loop_just_inside_the_edge_reaches_it_round_a_cut_object(centre, short):
    disc, whole = Point(centre).buffer(25), geometry.image_box((120, 120))
    (outline,) = snapped(picture(disc), Annotation(disc.intersection(whole.buffer(-short))))
    assert outline.geometry.intersection(whole.exterior).length > 25


@pytest.mark.parametrize("near", [Point(60, 28).buffer(25), shapely.box(40, 3, 80, 40)])
def test_a_whole_object_near_the_edge_stays_clear_of_it(near):
    (outline,) = snapped(picture(near), Annotation(near.buffer(1)))
    assert outline.geometry.bounds[1] > 1.5


def test_clear_evidence_overrules_drawing_too_large():
    (outline,) = snapped(picture(DISC), Annotation(DISC.buffer(3)))
    assert outline.geometry.area == pytest.approx(DISC.area, rel=0.03)


def test_grains_keep_to_the_middle_of_their_etched_lines():
    pixels, labels = synthetic.grains()
    outlines = snapped(pixels, *synthetic.rough_tracings(labels, 8))
    true_area = sum((labels == int(outline.name)).sum() for outline in outlines)
    assert sum(outline.geometry.area for outline in outlines) == pytest.approx(true_area, rel=0.04)


def test_careful_work_stays_and_keeps_its_corners():
    square = shapely.box(35, 35, 85, 85)
    (outline,) = snapped(picture(square), Annotation(square))
    assert shapely.hausdorff_distance(outline.geometry, square) < 0.5


def test_with_nothing_to_see_a_tracing_stays_put():
    (outline,) = snapped(np.full((120, 120), 7, np.uint8), Annotation(DISC))
    assert error(outline.geometry, DISC) < 0.2


def test_the_band_grows_with_the_roughness_of_a_large_tracing():
    disc = Point(200, 200).buffer(90)
    pixels = picture(disc, shape=(400, 400))
    (outline,) = snapped(pixels, Annotation(affinity.translate(disc, 14, 0)))
    assert error(outline.geometry, disc) < 1


def test_a_stretch_along_the_image_edge_is_not_moved():
    half = Point(0, 60).buffer(30)
    (outline,) = snapped(picture(half), Annotation(half.buffer(3)))
    assert outline.geometry.bounds[0] == 0
    assert error(outline.geometry, half & geometry.image_box((120, 120))) < 0.5


def test_a_stretch_along_an_excluded_region_is_not_moved():
    excluded, drawn = shapely.box(0, 0, 120, 38), shapely.box(0, 38, 120, 120) & DISC.buffer(2)
    _, outline = snapped(picture(DISC), Annotation(excluded, "excluded", "as_drawn"), Annotation(drawn))
    assert outline.geometry.intersection(LineString([(60, 0), (60, 120)])).bounds[1] == pytest.approx(38)


def test_an_open_tracing_snaps_and_stays_open():
    turn = np.linspace(0, 2, 30)
    arc = LineString(60 + 28 * np.c_[np.cos(turn), np.sin(turn)])
    (piece,) = snapped(picture(DISC), Annotation(arc, "boundary"))
    radii = np.linalg.norm(shapely.get_coordinates(piece.geometry) - 60, axis=1)
    assert not piece.geometry.is_closed
    assert radii.mean() == pytest.approx(25, abs=0.6)


def test_holes_are_snapped_too():
    ring = Point(60, 60).buffer(40) - Point(60, 60).buffer(18)
    (outline,) = snapped(picture(ring), Annotation(affinity.translate(ring, 2, 2)))
    assert len(outline.geometry.interiors) == 1
    assert error(outline.geometry, ring) < 0.4


def test_only_rough_tracings_move_and_the_order_is_kept():
    others = [
        Annotation(DISC.buffer(3), origin="edited"),
        Annotation(LineString([(2, 2), (9, 9)]), "background"),
    ]
    result = snapped(picture(DISC), others[0], Annotation(DISC.buffer(3), name="rough"), others[1])
    assert [result[0], result[2]] == others
    assert (result[1].name, result[1].origin) == ("rough", "snapped")


def test_a_stroke_that_encloses_nothing_is_refused():
    with pytest.raises(InputError, match="encloses nothing"):
        snapped(picture(DISC), Annotation(LineString([(10, 10), (50, 50)])))


def test_a_fitted_snapper_explains_a_new_stroke(scene, tracings):
    snapper = Snapper.fit([scene.image], [tracings[1:]], Settings())
    result = snapper.snap(scene.image, replace(tracings[0], band=5))
    truth = geometry.vectorize(scene.labels, smooth=True)[int(tracings[0].name)]
    assert error(result.outline.geometry, truth) < 0.5 * error(tracings[0].geometry, truth)
    assert result.band == 5
    assert result.grid.shape == result.corrected_grid.shape == (len(result.confidence), 11, 2)
    assert np.allclose(result.corrected_grid[:, 5], result.curve, atol=0.5)
    assert result.homogeneity[-1] >= result.homogeneity[0] - 0.05


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(-30, 150), st.floats(-30, 150)), min_size=3, max_size=9))
def test_any_scribble_gives_a_valid_outline_on_the_image(points):
    drawn = geometry.clean_polygon(points, (120, 120))
    if not drawn.is_empty:
        (outline,) = snapped(picture(DISC), Annotation(drawn))
        assert outline.geometry.is_valid
        assert not outline.geometry.is_empty
        assert geometry.image_box((120, 120)).covers(outline.geometry)
