import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.sets import outline_error
from edgewise.errors import InputError
from edgewise.measuring.accuracy import (
    boundary_distance,
    label_score,
    overlaps,
    pixel_scores,
    score_labels,
)

label_images = arrays(np.int64, (5, 6), elements=st.sampled_from([0, 1, 2, 2**40]))


def row(text):
    return np.array([[0 if letter == "." else int(letter) for letter in text]])


@pytest.mark.parametrize(
    ("truth", "found", "expected"),
    [
        ("11.22", "77.33", 1),
        ("11...", "...11", 0),
        (".....", ".....", 1),
        ("11...", ".....", 0),
        ("1111.", "11...", 2 / 4),
        # Fused: each half has IoU 2/5 with the whole, whichever way it is taken.
        ("11.11", "11111", 2 / 5),
        # One of two missed: 1 from the found side, but only 3 of 4 true pixels are matched.
        ("111.1", "111..", 3 / 4),
        # Cut into 4 and 1 of 6: (4/6)(4/5) + (1/6)(1/5).
        ("111111", "1111.1", 17 / 30),
        # The true side gives (4/4)(3/4); the found side, with a stray of 2, gives (3/5)(3/4).
        ("1111...", ".111.11", 9 / 20),
    ],
)
def test_label_score_matches_cases_worked_by_hand(truth, found, expected):
    assert label_score(row(truth), row(found)) == pytest.approx(expected)


def test_pixel_scores_match_counts():
    scores = pixel_scores(row("1111......"), row(".22233...."))
    assert scores == pytest.approx(
        {"jaccard": 3 / 6, "accuracy": 7 / 10, "precision": 3 / 5, "recall": 3 / 4}
    )


@settings(max_examples=40)
@given(label_images, label_images)
def test_overlaps_equal_counting_every_pair(truth, found):
    pairs = overlaps(truth, found)
    ids = zip(pairs.true_ids[pairs.true_index], pairs.found_ids[pairs.found_index], strict=True)
    expected = {
        (a, b): np.sum((truth == a) & (found == b)) / np.sum((truth == a) | (found == b))
        for a, b in zip(truth.ravel(), found.ravel(), strict=True)
        if a and b
    }
    assert dict(zip(ids, pairs.iou, strict=True)) == pytest.approx(expected)
    assert label_score(truth, found) == pytest.approx(label_score(found, truth))


def test_ap_counts_missed_and_stray_objects_but_not_specks():
    truth, found = np.zeros((2, 40, 60), int)
    truth[:10, :10], truth[20:30, :10], truth[35:37, :2] = 1, 2, 3
    found[:10, :7], found[:10, 30:40], found[35:37, 50:52] = 5, 6, 7
    scores = score_labels([(truth, found)])
    assert overlaps(truth, found).matches().tolist() == [[1, 5]]
    assert (scores["ap50"], scores["ap75"]) == (pytest.approx(1 / 3), 0)
    assert (scores["true_objects"], scores["found_objects"]) == (2, 2)


def test_twenty_thousand_objects_are_all_matched():
    truth = np.kron(np.arange(1, 20_001).reshape(100, 200), np.ones((5, 5), int))
    scores = score_labels([(truth, 20_001 - truth)])
    assert (scores["true_objects"], scores["map"], scores["boundary_distance"]) == (20_000, 1, 0)


def test_boundary_distance_is_the_shift_of_a_straight_edge():
    columns = np.tile(np.arange(20), (8, 1))
    assert boundary_distance(columns < 8, columns < 11) == 3
    assert boundary_distance(columns < 8, columns < 0) is None


def test_outline_error_of_concentric_circles_is_their_gap():
    turn = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = np.c_[np.sin(turn), np.cos(turn)]
    assert outline_error(20 * circle, 22 * circle) == pytest.approx(2, abs=0.02)


def test_unequal_shapes_and_no_images_are_refused():
    with pytest.raises(InputError, match="shape"):
        score_labels([(row("11"), row("111"))])
    with pytest.raises(InputError, match="no label images"):
        score_labels([])
