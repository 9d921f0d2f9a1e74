"""Linking drawn stacks, whose objects are known, after the mistakes that a segmenter makes."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.generated.series import dividing_cells, flickering
from benchmarks.tracking import tally
from edgewise.annotations import Annotation
from edgewise.geometry import renumbered
from edgewise.image import Image
from edgewise.linking.sections import PlaneObjects
from edgewise.linking.stack import link_stack

ROWS, COLS = np.ogrid[:64, :96]


def disks(*circles):
    """Labels from 1 for each (row, col, radius)."""
    labels = np.zeros((64, 96), np.int32)
    for label, (row, col, radius) in enumerate(circles, 1):
        labels[np.hypot(ROWS - row, COLS - col) < radius] = label
    return labels


def proposed(labels):
    labels = renumbered(labels)
    return PlaneObjects(labels, np.full(labels.max(), 0.8), np.zeros(labels.max(), bool))


def linked(planes, pages=None, time_points=1, **edits):
    planes = [each if isinstance(each, PlaneObjects) else proposed(each) for each in planes]
    pixels = np.zeros((len(planes), *planes[0].labels.shape, 1), np.uint8)
    return link_stack(Image(pixels, axes_guessed=True, time_points=time_points), planes, pages=pages, **edits)


@pytest.fixture
def columns():
    """Two objects that touch, and a third, through nine planes."""
    return np.array([disks((30, 20, 10), (30, 39, 10), (30, 75, 10))] * 9)


def test_neighbouring_planes_mend_a_miss_a_split_a_merge_and_a_speck(columns):
    found = columns.copy()
    found[2][found[2] == 3] = 0
    found[4][(found[4] == 3) & (ROWS > 30)] = 4
    found[6][found[6] == 2] = 1
    found[5, 55:60, 50:55] = 4
    assert np.array_equal(linked(found, "z").to_array(), columns)


def test_balls_on_top_of_each_other_are_two_objects():
    radii = [5, 8, 10, 10, 9, 6, 4, 6, 9, 10, 10, 8, 5]
    assert linked([disks((30, 30, radius)) for radius in radii], "z").to_array().max() == 2


def test_mending_leaves_alone_what_the_user_drew_or_rejected(columns):
    planes = [proposed(each) for each in columns]
    small = Annotation(shapely.box(17, 27, 23, 33), origin="edited", class_name="odd")
    rejected = Annotation(shapely.box(60, 15, 90, 45), origin="rejected")
    planes[4] = PlaneObjects.of_annotations([small], (64, 96), others=[rejected])
    planes[0] = replace(planes[0], classes=np.array(["even", "a", "b"]))
    stack = linked(planes, "z", joined=[((3, 1), (4, 1))])
    assert np.bincount(stack.labels[4].ravel(), minlength=4)[[1, 3]].tolist() == [36, 0]
    assert stack.classes == {1: "odd", 2: "a", 3: "b"}
    assert [each.name for each in stack.annotations(4) if each.geometry == small.geometry] == ["1"]


@pytest.mark.parametrize("pages", ["z", "time"])
@pytest.mark.parametrize("read", [proposed, PlaneObjects.of_labels])
def test_a_cut_parts_an_object_exactly_there_and_changes_no_other(columns, pages, read):
    labels = linked(map(read, columns), pages, cut=[((5, 3), (4, 3))]).to_array()
    assert labels[:, 30, 75].tolist() == [3] * 5 + [4] * 4
    assert np.array_equal(labels[..., :60], columns[..., :60])


@pytest.mark.parametrize("pages", ["z", "time"])
def test_a_join_links_what_is_far_apart(pages):
    planes = [disks((15, 15, 6), (50, 15, 6))] * 4 + [disks((15, 80, 6), (50, 15, 6))] * 4
    assert linked(planes, pages).to_array().max() == 3
    assert linked(planes, pages, joined=[((3, 1), (4, 1))]).to_array().max() == 2


def test_a_poor_match_through_z_is_the_most_doubtful_link(columns):
    columns[5:, :, 60:] = np.roll(columns[5:, :, 60:], 7, axis=1)
    worst = linked(columns, "z").linking.links(0.3)[0]
    assert (worst.earlier, worst.later, worst.kind) == ((4, 3), (5, 3), "z")


def test_a_track_crosses_a_missed_frame_and_divides():
    truth = [disks((55, 85, 6), (30, 12 + 5 * t, 9)) for t in range(7)]
    after = [disks((55, 85, 6), (23 - t, 47 + 5 * t, 6.5), (37 + t, 47 + 5 * t, 6.5)) for t in range(4)]
    stack = linked([*truth[:3], disks((55, 85, 6)), *truth[4:], *after], "time")
    assert stack.parents == {3: 2, 4: 2}
    assert np.array_equal(stack.to_array()[:7], truth)


def test_objects_through_z_are_followed_through_time():
    frames = [[disks((20, 15 + 4 * t, r), (45, 70 - 4 * t, r)) for r in (5, 8, 8, 5)] for t in range(4)]
    stack = linked(np.concatenate(frames), time_points=4)
    assert stack.pages == "both"
    assert np.array_equal(stack.to_array(), frames)


def test_most_links_and_divisions_survive_a_flickering_segmenter():
    _, truth, mothers = dividing_cells(20, (160, 160))
    found = flickering(truth, rate=0.02)
    stack = linked(PlaneObjects(labels, scores, scores < 0) for labels, scores in found)
    counts = tally(truth, mothers, stack.to_array().astype(int), stack.parents)
    assert (stack.pages, stack.guessed) == ("time", True)
    assert counts["links_kept"] > 0.96 * counts["links"]
    assert counts["divisions_kept"] >= 0.6 * counts["divisions"] > 0


def test_pages_look_like_z_where_objects_swell_in_place_and_else_unrelated():
    centres = np.random.default_rng(0).uniform(8, (56, 88), (9, 5, 2))
    radii = 3, 5, 7, 8, 9, 8, 7, 5, 3
    assert linked(disks((20, 20, r), (40, 60, r)) for r in radii).pages == "z"
    assert linked(disks(*np.c_[each, np.full(5, 4)]) for each in centres).pages == "separate"


def test_a_label_stack_keeps_its_values_unless_they_are_counted_anew_on_each_plane(columns):
    own = np.array([0, 70_000, 5, 9])[columns]
    own[3, :, 60:], own[6:, :, 60:] = 0, 12 * (columns[6:, :, 60:] > 0)
    assert np.array_equal(linked(map(PlaneObjects.of_labels, own), "z").to_array(), own)
    shuffled = [np.r_[0, np.roll([1, 2, 3], z)][plane] for z, plane in enumerate(columns)]
    assert np.array_equal(linked(map(PlaneObjects.of_labels, shuffled), "z").to_array(), columns)


def test_a_cut_in_time_renumbers_all_of_a_labelled_volume():
    planes = [PlaneObjects.of_labels(7 * disks((30, 30, 9)))] * 4
    stack = linked(planes, time_points=2, cut=[((1, 1), (3, 1))])
    assert stack.to_array()[..., 30, 30].tolist() == [[7, 7], [8, 8]]


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([None, "z", "time", "separate"]), st.sampled_from([1, 2, 3]))
def test_any_planes_and_links_leave_the_users_outlines_whole(seed, pages, time_points):
    rng, planes = np.random.default_rng(seed), []
    for _ in range(time_points * rng.integers(1, 4) + time_points):
        labels = renumbered(disks(*rng.uniform((20, 20, 2), (40, 50, 12), (rng.integers(4), 3))))
        planes.append(PlaneObjects(labels, rng.random(labels.max()), rng.random(labels.max()) < 0.3))
    places = [(z, n + 1) for z, each in enumerate(planes) for n in range(len(each.scores))]
    pairs = [(places[a], places[b]) for a, b in rng.integers(len(places), size=(4, 2))] if places else []
    stack = linked(planes, pages, time_points, cut=pairs[:2], joined=pairs[2:])
    for z, each in enumerate(planes):
        drawn = np.r_[False, each.fixed][each.labels]
        assert stack.labels[z][drawn].all()
        assert np.array_equal(stack.labels[z][drawn], stack.linking.numbers(z)[each.labels][drawn])
