from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist
from skimage.draw import ellipse
from skimage.measure import regionprops

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.geometry import vectorize
from edgewise.image import PixelSize, as_image
from edgewise.measuring import measurement
from edgewise.measuring.measurement import Measurement, measure_annotations, measure_labels
from edgewise.measuring.study import Study

REGIONPROPS = {
    "object": "label",
    "area": "area",
    "equivalent_diameter": "equivalent_diameter_area",
    "major_axis": "axis_major_length",
    "minor_axis": "axis_minor_length",
    "perimeter": "perimeter_crofton",
    "solidity": "solidity",
    "mean": "intensity_mean",
    "min": "intensity_min",
    "max": "intensity_max",
}

small_labels = arrays(np.int32, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(0, 3))


def noise(shape):
    return np.random.default_rng(0).integers(0, 65536, (*shape, 2), np.uint16)


def shapes_of(labels, pixel_size=None):
    image = replace(as_image(labels), pixel_size=pixel_size)
    return Study([measure_labels(image, labels)]).fields[0].objects


def assert_agrees_with_regionprops(labels):
    pixels = noise(labels.shape)
    objects = measure_labels(pixels, labels).objects
    regions = regionprops(labels, pixels)
    assert len(objects["object"]) == len(regions)
    for index, region in enumerate(regions):
        for ours, theirs in REGIONPROPS.items():
            assert objects[ours][index] == pytest.approx(region[theirs], abs=1e-4), ours
        assert (objects["y"][index] - 0.5, objects["x"][index] - 0.5) == pytest.approx(region.centroid)
        assert objects["total"][index] == pytest.approx(region.intensity_mean * region.area)
        assert objects["max_feret"][index] == pytest.approx(region.feret_diameter_max, abs=1)


def test_nuclei_agree_with_regionprops(scene):
    assert_agrees_with_regionprops(scene.labels)


@settings(max_examples=40)
@given(small_labels)
def test_objects_with_holes_and_parts_agree_with_regionprops(labels):
    assert_agrees_with_regionprops(labels)


def test_a_disc_is_round():
    labels = np.zeros((100, 100), int)
    labels[ellipse(50.3, 49.6, 40, 40)] = 1
    disc = shapes_of(labels)
    for name in "equivalent_diameter", "major_axis", "minor_axis", "min_feret", "max_feret":
        assert disc[name] == pytest.approx([80], rel=0.012), name
    assert disc["circularity"] == pytest.approx([1], abs=0.01)


def test_a_tilted_ellipse_gives_its_axes_and_angle():
    labels = np.zeros((200, 200), int)
    labels[ellipse(100, 100, 30, 80, rotation=np.radians(30))] = 1
    found = shapes_of(labels)
    assert [found[name][0] for name in ("major_axis", "minor_axis")] == pytest.approx([160, 60], rel=0.005)
    assert [found[name][0] for name in ("max_feret", "min_feret")] == pytest.approx([160, 60], abs=1)
    assert found["angle"] == pytest.approx([30], abs=0.2)


def test_feret_diameters_match_brute_force(scene):
    found = shapes_of(scene.labels, PixelSize(2, 3, "µm"))
    angles = np.linspace(0, np.pi, 3600)
    for index, region in enumerate(regionprops(scene.labels)[:5]):
        sides = (region.coords[:, None] + [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]).reshape(-1, 2) * (3, 2)
        widths = np.ptp(sides @ [np.sin(angles), np.cos(angles)], axis=0)
        assert found["min_feret"][index] == pytest.approx(widths.min(), rel=1e-3)
        assert found["max_feret"][index] == pytest.approx(pdist(sides).max())


@pytest.mark.parametrize(("width", "height"), [(0.5, 1.5), (1.0, 0.5)])
def test_a_disc_is_round_on_pixels_that_are_not_square(width, height):
    labels = np.zeros((260, 260), int)
    labels[ellipse(130.3, 130.4, 60 / height, 60 / width)] = 1
    disc = shapes_of(labels, PixelSize(width, height, "µm"))
    assert disc["area"] == pytest.approx([np.pi * 60**2], rel=0.005)
    assert disc["perimeter"] == pytest.approx([np.pi * 120], rel=0.01)
    for name in "major_axis", "minor_axis", "min_feret", "max_feret":
        assert disc[name] == pytest.approx([120], rel=0.015), name


def test_strips_give_what_the_whole_image_gives(scene, monkeypatch):
    excluded = [shapely.box(40, 63, 90, 120)]
    whole = measure_labels(scene.image, scene.labels, excluded=excluded)
    monkeypatch.setattr(measurement, "_STRIP_PIXELS", 1)
    monkeypatch.setattr(measurement, "_STRIP_ROWS", 7)
    strips = measure_labels(scene.image, scene.labels, excluded=excluded)
    assert strips.field_pixels == whole.field_pixels
    np.testing.assert_array_equal(strips.segments, whole.segments)
    for name, column in whole.objects.items():
        assert strips.objects[name] == pytest.approx(column, abs=1e-5), name


def test_outlines_measure_as_their_labels(scene):
    outlines = [
        Annotation(shape, origin="imported") for shape in vectorize(scene.labels, smooth=True).values()
    ]
    from_outlines = measure_annotations(scene.image, outlines).objects
    from_labels = measure_labels(scene.image, scene.labels, origin="reviewed").objects
    for name in from_labels.keys() - {"object"}:
        np.testing.assert_array_equal(from_outlines[name], from_labels[name])


def test_only_outlines_and_proposals_on_the_plane_are_measured():
    annotations = [
        Annotation(shapely.box(1, 1, 5, 5), origin="snapped", class_name="nucleus"),
        Annotation(shapely.box(1, 1, 9, 9), origin="rejected"),
        Annotation(shapely.box(1, 1, 9, 9), kind="complete"),
        Annotation(shapely.box(4, 1, 9, 5), origin="proposed"),
        Annotation(shapely.box(1, 1, 9, 9), origin="snapped", plane=3),
    ]
    objects = measure_annotations(np.zeros((10, 10)), annotations).objects
    assert objects["area"].tolist() == [12, 20]
    assert objects["class"].tolist() == ["nucleus", ""]
    assert objects["origin"].tolist() == ["reviewed", "model"]


def test_an_excluded_region_hides_objects_and_is_a_border():
    labels = np.zeros((40, 60), int)
    labels[0:5, 2:6], labels[10:15, 2:6], labels[26:34, 10:20], labels[33:36, 40:45] = 1, 2, 3, 4
    measured = measure_labels(labels, labels, excluded=[shapely.box(0, 30, 60, 40)])
    assert measured.objects["area"].tolist() == [20, 20, 40]
    assert measured.objects["on_border"].tolist() == [True, False, True]
    assert measured.field_pixels == 1800
    assert measured.objects["uncut_weight"][1] == pytest.approx(1800 / (25 * 56))


def test_no_speck_is_rounder_than_a_circle():
    assert shapes_of(np.pad([[1]], 2))["circularity"].tolist() == [1]


def test_a_square_has_the_values_that_the_manual_compares_with_imagej():
    square = shapes_of(np.pad(np.ones((30, 30), int), 2))
    found = [square[name][0] for name in ("perimeter", "circularity", "max_feret")]
    assert found == pytest.approx([112.7, 0.891, 41.7], rel=1e-3)


def test_huge_sparse_labels_keep_their_numbers():
    labels = np.array([[4_000_000_000, 0, 7]], np.uint32)
    assert shapes_of(labels)["object"].tolist() == [7, 4_000_000_000]


def test_labels_of_another_size_are_refused():
    with pytest.raises(InputError, match="is 5 × 4 pixels, but its labels are 4 × 4"):
        measure_labels(np.zeros((4, 5)), np.zeros((4, 4), int))


@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_a_threshold_or_a_probability_is_not_measured_as_labels(dtype):
    with pytest.raises(InputError, match=dtype):
        measure_labels(np.zeros((4, 4)), np.eye(4, dtype=dtype))


def test_a_measurement_survives_saving(scene, tmp_path):
    measured = measure_labels(scene.image, scene.labels)
    measured.save(tmp_path / "saved.npz")
    np.testing.assert_equal(vars(Measurement.load(tmp_path / "saved.npz")), vars(measured))
