from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import segmentation

from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Example, Maps
from edgewise.objects.candidate_scorer import CandidateScorer, most_telling
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.objects.non_maximum_suppression import suppress_non_maxima
from edgewise.objects.watershed import watershed


def random_candidates(seed):
    rng = np.random.default_rng(seed)
    boundary = ndimage.gaussian_filter(rng.random((18, 18), np.float32), 1)
    maps = Maps(boundary, 0 * boundary, 1 + 0 * boundary, 0 * boundary)
    return maps, candidates_of(maps, basins_of(maps, True))


def members(candidates):
    parts = {node: {node} for node in range(1, candidates.basins.max() + 1)}
    for first, second, union in (merge for merges in candidates.merges for merge in merges.T):
        parts[union] = parts[first] | parts[second]
    return parts


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_the_choice_is_the_best_of_all_disjoint_choices(seed):
    _, candidates = random_candidates(seed)
    parts = members(candidates)
    gain = np.r_[0, np.random.default_rng(seed).normal(size=len(parts))]
    good = [node for node in parts if gain[node] > 0]
    best = max(
        gain[list(choice)].sum()
        for count in range(len(good) + 1)
        for choice in combinations(good, count)
        if not any(parts[a] & parts[b] for a, b in combinations(choice, 2))
    )
    nodes, labels = candidates.choose(gain)
    assert gain[nodes].sum() == pytest.approx(best)
    assert np.array_equal(np.bincount(labels.ravel(), minlength=1)[1:], candidates.area[nodes])


def test_rounding_errors_do_not_shatter_a_blank_area():
    boundary = 0.1 + 1e-7 * np.random.default_rng(0).random((60, 60), np.float32)
    assert basins_of(Maps(boundary, 0 * boundary, 1 + 0 * boundary, 0 * boundary), True).max() == 1


def test_basins_that_join_one_at_a_time_do_not_go_on_for_ever():
    boundary = np.tile(np.linspace(0, 0.5, 3000, dtype=np.float32), (2, 1))
    maps = Maps(boundary, 0 * boundary, 1 + 0 * boundary, 0 * boundary)
    star = np.vstack([np.ones(3000), np.arange(2, 3002)]).astype(np.int32)
    assert len(candidates_of(maps, star).merges) < star.max() / 2


def test_a_union_is_described_like_the_same_region_on_its_own():
    maps, candidates = random_candidates(3)
    union = candidates.merges[1][2, 0]
    mask = np.isin(candidates.basins, list(members(candidates)[union]))
    alone = candidates_of(maps, mask.astype(np.int32), merge=False)
    assert np.allclose(candidates.features[union, :7], alone.features[1, :7], atol=1e-5)
    assert candidates.overlaps(mask.astype(np.int32))[union, 1] == mask.sum()


@pytest.mark.parametrize(
    ("fills_image", "logit", "size", "count"),
    [(True, -2, 10, 2), (False, -2, 10, 0), (True, -5, 10, 0), (True, -2, 40, 0)],
)
def test_a_filled_image_keeps_large_doubtful_grains_unless_they_are_hopeless(fills_image, logit, size, count):
    boundary = np.tile(np.exp(-0.1 * (np.arange(60, dtype=np.float32) - 30) ** 2), (30, 1))
    maps = Maps(boundary, 0 * boundary, 1 + 0 * boundary, 0 * boundary)
    scorer = CandidateScorer(np.r_[np.zeros(13), logit], size)
    labels, _ = scorer.objects(candidates_of(maps, basins_of(maps, fills_image)), fills_image)
    assert (labels.max(), labels.all()) == (count, count > 0)


def test_the_watershed_is_scikit_images():
    elevation = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(80, 90)), 3) * 2
    seeds = ndimage.label(elevation == ndimage.minimum_filter(elevation, 3))[0]
    ours = watershed(elevation, seeds, np.ones(elevation.shape, bool))
    assert (ours == segmentation.watershed(elevation, seeds)).mean() > 0.97


@pytest.mark.parametrize(("downscale", "column"), [(1, 10), (5, 50)])
def test_non_maximum_suppression_leaves_one_pixel_across_a_ridge(downscale, column):
    ridge = np.tile(np.exp(-0.1 * (np.arange(21) - 9.6) ** 2), (5, 1))
    maps = Maps(ridge, *np.zeros((3, *ridge.shape)))
    strength = suppress_non_maxima(
        maps, ScaledWindow(0, 0, 5, 21, downscale), slice(0, 5 * downscale), slice(4, 21 * downscale)
    )
    assert np.array_equal(np.nonzero(strength)[1] + 4, [column] * 5 * downscale)
    assert 0.95 < strength.max() / 255 < 1


def test_no_number_of_rejections_crowds_the_outlines_out_of_the_scorers_fit():
    blank = np.zeros((100, 100), np.int32)
    outlined = Example(blank, blank + 1, blank, blank, blank, np.ones((50, 2)), np.ones((50, 2)))
    rejected = Example(blank, blank, blank, blank, blank, np.ones((0, 2)), np.ones((0, 2)), blank + 1)
    chosen = most_telling([replace(each) for each in [rejected] * 40 + [outlined] * 20])
    assert [sum(each.labels.any() == wanted for each in chosen) for wanted in (True, False)] == [12, 6]
